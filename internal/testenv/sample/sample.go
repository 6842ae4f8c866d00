// Package sample has judged runs for the tests of the report formats.
package sample

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

const (
	// Root is the directory of the sources.
	Root = "/nonexistent/mailq"
	exe  = Root + "/build/mailq"
	libc = "/usr/lib/libc.so.6"
)

// Hook returns a frame of memtrack's library.
func Hook(function string) model.Frame {
	return model.Frame{Function: function, Module: "/opt/lib/libmemtrack.so", Address: 0x1a40}
}

// Own returns a frame of the user's. A relative file lies in Root.
func Own(function, file string, line int) model.Frame {
	if !filepath.IsAbs(file) {
		file = Root + "/" + file
	}
	address := model.Address(0x1000 + line)
	return model.Frame{Function: function, File: file, Line: line, Module: exe, Address: address, Own: true}
}

// Exited returns a process that was scanned at its exit. All but the first are its children.
func Exited(id int, exe string, argv ...string) model.Process {
	p := model.Process{
		ID: id, PID: 411 + id, Exe: exe, Argv: argv, Own: true, End: model.Exited, Status: new(0), Scanned: true,
	}
	if id > 1 {
		p.Parent = new(1)
	}
	return p
}

// Gating returns a definite leak of the first process that fails the run.
func Gating(fingerprint string, bytes, blocks uint64, stack ...model.Frame) model.Leak {
	return model.Leak{
		Process: 1, PID: 412, Kind: model.Definite, Bytes: bytes, Blocks: blocks, Gating: true, Own: true,
		FirstAllocation: 1, Fingerprint: fingerprint, Stack: stack,
	}
}

// Allowed turns a leak into one that does not fail the run.
func Allowed(kind model.Kind, suppressedBy string, leak model.Leak) model.Leak {
	leak.Kind, leak.Gating, leak.SuppressedBy = kind, false, suppressedBy
	return leak
}

// RunOf returns an exact run of one process.
func RunOf(verdict model.Verdict, leaks ...model.Leak) *model.Run {
	return &model.Run{
		Version: 1, Verdict: verdict, SampleInterval: 1, Leaks: leaks,
		Processes: []model.Process{Exited(1, exe, "./mailq", "--selftest")},
	}
}

// OneLeak fails on 96 B in 3 blocks.
func OneLeak() *model.Run {
	return RunOf(model.Leaks, Gating("9f2c41d07be3a655", 96, 3,
		Hook("malloc"), Own("new_node", "src/list.c", 12), Own("main", "src/main.c", 30)))
}

// Rich has something of everything that an exact run can hold.
func Rich() *model.Run {
	main := func(line int) model.Frame { return Own("main", "src/main.c", line) }
	strdup := model.Frame{Function: "strdup", Module: libc, Address: 0x9e0c9}
	peer := Gating("52d4f6e0a1b2c3d4", 96, 2, Hook("calloc"), Own("peer_new", "src/peer.c", 19), main(29))
	peer.IndirectBytes = 64
	name := Gating("52d4f6e0a1b2c3d4", 64, 2, Hook("malloc"), Own("peer_new", "src/peer.c", 20), main(29))
	name.Kind = model.Indirect
	inShell := model.Frame{Module: "/usr/bin/dash", Address: 0x77}
	shell := Allowed(model.Definite, "", Gating("00000000000000aa", 32, 1, Hook("malloc"), inShell))
	shell.Own, shell.Process, shell.PID = false, 2, 413

	run := RunOf(model.Leaks,
		Gating("7c1e09ab55aa0102", 1_228_800, 1200, Hook("malloc"), strdup,
			Own("parse_subject", "src/header.c", 88), Own("read_message", "src/spool.c", 141), main(37)),
		Allowed(model.Definite, model.InBaseline,
			Gating("0a0a0a0a0a0a0a0a", 512, 1, Hook("malloc"), Own("old_leak", "src/old.c", 5), main(20))),
		peer, name,
		Allowed(model.Possible, "",
			Gating("0b0b0b0b0b0b0b0b", 40, 1, Hook("malloc"), Own("ring_new", "src/ring.c", 8), main(21))),
		shell,
		Allowed(model.Definite, "tls cache",
			Gating("0c0c0c0c0c0c0c0c", 16, 1, Hook("malloc"), Own("tls_init", "src/tls.c", 3), main(22))),
	)
	root := &run.Processes[0]
	root.Allocations, root.Frees, root.AllocatedBytes, root.PeakBytes = 5219, 4000, 9_000_000, 2_100_000
	root.LiveBytes, root.LiveBlocks, root.ReachableBytes, root.ReachableBlocks = 1_327_832, 1219, 98_304, 12
	dash := Exited(2, "/usr/bin/dash", "sh", "-c", "true")
	dash.Own = false
	run.Processes = append(run.Processes, dash)
	run.UnmetBaseline = []model.BaselineRef{
		{Fingerprint: "0d0d0d0d0d0d0d0d", Functions: []string{"queue::grow(int)", "main"}},
	}
	run.UnusedSuppressions = []model.SuppressionRef{
		{Name: "old resolver", File: Root + "/test/leaks.supp", Line: 14},
	}
	return run
}

// Sampled passes, with one estimated leak.
func Sampled() *model.Run {
	leak := Allowed(model.Definite, "",
		Gating("9f2c41d07be3a655", 4<<20, 4096, Hook("malloc"), Own("new_node", "src/list.c", 12)))
	leak.BytesInterval = &model.Interval{Low: 2 << 20, High: 7 << 20}
	leak.BlocksInterval = &model.Interval{Low: 2048, High: 7168}
	run := RunOf(model.Clean, leak)
	run.SampleInterval = 512 << 10
	p := &run.Processes[0]
	p.Allocations, p.Frees, p.AllocatedBytes, p.PeakBytes, p.LiveBytes = 90_000, 85_904, 88<<20, 9<<20, 4<<20
	p.DroppedEvents = 3
	p.Intervals = &model.ProcessIntervals{
		Allocations: model.Interval{Low: 77_000, High: 104_000}, Frees: model.Interval{Low: 73_000, High: 99_000},
		AllocatedBytes: model.Interval{Low: 75 << 20, High: 101 << 20},
		PeakBytes:      model.Interval{Low: 5 << 20, High: 14 << 20},
		LiveBytes:      *leak.BytesInterval, LiveBlocks: *leak.BlocksInterval,
	}
	return run
}

// Killed is incomplete, with unfreed blocks.
func Killed() *model.Run {
	run := RunOf(model.Incomplete, Allowed(model.Unfreed, "", OneLeak().Leaks[0]))
	p := &run.Processes[0]
	p.End, p.Status, p.Signal, p.Scanned, p.LiveBytes, p.LiveBlocks = model.Signaled, nil, 9, false, 96, 3
	p.Allocations, p.Frees, p.AllocatedBytes, p.PeakBytes = 9, 6, 1400, 1200
	run.Warnings = []string{"mailq (pid 412) was killed by SIGKILL, so it was not scanned"}
	return run
}

// Failed has an error and no process.
func Failed() *model.Run {
	errors := []string{"./mailq is statically linked; link it dynamically"}
	return &model.Run{Version: 1, Verdict: model.Error, SampleInterval: 1, Errors: errors}
}

// ManyLeaks fails on that many different leaks.
func ManyLeaks(count int) *model.Run {
	run := RunOf(model.Leaks)
	for i := range count {
		frame := Own(fmt.Sprintf("f%d", i), "a.c", i+1)
		run.Leaks = append(run.Leaks, Gating(fmt.Sprintf("%016x", i), 10, 1, Hook("malloc"), frame))
	}
	return run
}

// ForkingSuite has the same leak in that many children.
func ForkingSuite(children int) *model.Run {
	run := RunOf(model.Leaks)
	for id := 2; id < 2+children; id++ {
		leak := OneLeak().Leaks[0]
		leak.Process = id
		run.Leaks, run.Processes = append(run.Leaks, leak), append(run.Processes, Exited(id, exe, "./mailq"))
	}
	return run
}

// Render returns what a format's renderer writes.
func Render[W io.Writer, O any](t testing.TB, render func(W, *model.Run, O) error, run *model.Run, options O) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, render(any(&out).(W), run, options))
	return out.String()
}

// IgnoreCI keeps the CI service that runs the tests from steering them, and their leaks out of its step summary.
func IgnoreCI() {
	for _, variable := range []string{"GITHUB_WORKSPACE", "CI_PROJECT_DIR", "GITHUB_STEP_SUMMARY", "NO_COLOR"} {
		if err := os.Unsetenv(variable); err != nil {
			panic(err)
		}
	}
}

// WriteFile creates a file and its directories, and returns its path.
func WriteFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
