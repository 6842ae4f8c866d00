package report

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

const (
	sampleRoot = "/nonexistent/mailq"
	sampleExe  = sampleRoot + "/build/mailq"
	libc       = "/usr/lib/libc.so.6"
)

var inSample = Options{SourceRoot: sampleRoot}

// TestMain keeps the CI service that runs the tests from steering them, and its step summary free of their leaks.
func TestMain(m *testing.M) {
	for _, variable := range []string{"GITHUB_WORKSPACE", "CI_PROJECT_DIR", stepSummaryVariable, "NO_COLOR"} {
		if err := os.Unsetenv(variable); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func hook(function string) model.Frame {
	return model.Frame{Function: function, Module: "/opt/lib/libmemtrack.so", Address: 0x1a40}
}

func own(function, file string, line int) model.Frame {
	if !filepath.IsAbs(file) {
		file = sampleRoot + "/" + file
	}
	return model.Frame{Function: function, File: file, Line: line, Module: sampleExe, Address: model.Address(0x1000 + line), Own: true}
}

func exited(id int, exe string, argv ...string) model.Process {
	p := model.Process{ID: id, PID: 411 + id, Exe: exe, Argv: argv, Own: true, End: model.Exited, Status: new(0), Scanned: true}
	if id > 1 {
		p.Parent = new(1)
	}
	return p
}

func gating(fingerprint string, bytes, blocks uint64, stack ...model.Frame) model.Leak {
	return model.Leak{
		Process: 1, PID: 412, Kind: model.Definite, Bytes: bytes, Blocks: blocks, Gating: true, Own: true,
		FirstAllocation: 1, Fingerprint: fingerprint, Stack: stack,
	}
}

func allowed(kind model.Kind, suppressedBy string, leak model.Leak) model.Leak {
	leak.Kind, leak.Gating, leak.SuppressedBy = kind, false, suppressedBy
	return leak
}

func runOf(verdict model.Verdict, leaks ...model.Leak) *model.Run {
	return &model.Run{
		Version: 1, Verdict: verdict, SampleInterval: 1, Leaks: leaks,
		Processes: []model.Process{exited(1, sampleExe, "./mailq", "--selftest")},
	}
}

func oneLeak() *model.Run {
	return runOf(model.Leaks, gating("9f2c41d07be3a655", 96, 3, hook("malloc"), own("new_node", "src/list.c", 12), own("main", "src/main.c", 30)))
}

// sampleRun has something of everything that an exact run can hold.
func sampleRun() *model.Run {
	main := func(line int) model.Frame { return own("main", "src/main.c", line) }
	strdup := model.Frame{Function: "strdup", Module: libc, Address: 0x9e0c9}
	peer := gating("52d4f6e0a1b2c3d4", 96, 2, hook("calloc"), own("peer_new", "src/peer.c", 19), main(29))
	peer.IndirectBytes = 64
	name := gating("52d4f6e0a1b2c3d4", 64, 2, hook("malloc"), own("peer_new", "src/peer.c", 20), main(29))
	name.Kind = model.Indirect
	shell := allowed(model.Definite, "", gating("00000000000000aa", 32, 1, hook("malloc"), model.Frame{Module: "/usr/bin/dash", Address: 0x77}))
	shell.Own, shell.Process, shell.PID = false, 2, 413

	run := runOf(model.Leaks,
		gating("7c1e09ab55aa0102", 1_228_800, 1200, hook("malloc"), strdup,
			own("parse_subject", "src/header.c", 88), own("read_message", "src/spool.c", 141), main(37)),
		allowed(model.Definite, model.InBaseline, gating("0a0a0a0a0a0a0a0a", 512, 1, hook("malloc"), own("old_leak", "src/old.c", 5), main(20))),
		peer, name,
		allowed(model.Possible, "", gating("0b0b0b0b0b0b0b0b", 40, 1, hook("malloc"), own("ring_new", "src/ring.c", 8), main(21))),
		shell,
		allowed(model.Definite, "tls cache", gating("0c0c0c0c0c0c0c0c", 16, 1, hook("malloc"), own("tls_init", "src/tls.c", 3), main(22))),
	)
	root := &run.Processes[0]
	root.Allocations, root.Frees, root.AllocatedBytes, root.PeakBytes = 5219, 4000, 9_000_000, 2_100_000
	root.LiveBytes, root.LiveBlocks, root.ReachableBytes, root.ReachableBlocks = 1_327_832, 1219, 98_304, 12
	dash := exited(2, "/usr/bin/dash", "sh", "-c", "true")
	dash.Own = false
	run.Processes = append(run.Processes, dash)
	run.UnmetBaseline = []model.BaselineRef{{Fingerprint: "0d0d0d0d0d0d0d0d", Functions: []string{"queue::grow(int)", "main"}}}
	run.UnusedSuppressions = []model.SuppressionRef{{Name: "old resolver", File: sampleRoot + "/test/leaks.supp", Line: 14}}
	return run
}

func sampledRun() *model.Run {
	leak := allowed(model.Definite, "", gating("9f2c41d07be3a655", 4<<20, 4096, hook("malloc"), own("new_node", "src/list.c", 12)))
	leak.BytesInterval, leak.BlocksInterval = &model.Interval{Low: 2 << 20, High: 7 << 20}, &model.Interval{Low: 2048, High: 7168}
	run := runOf(model.Clean, leak)
	run.SampleInterval = 512 << 10
	p := &run.Processes[0]
	p.Allocations, p.Frees, p.AllocatedBytes, p.PeakBytes, p.LiveBytes, p.DroppedEvents = 90_000, 85_904, 88<<20, 9<<20, 4<<20, 3
	p.Intervals = &model.ProcessIntervals{
		Allocations: model.Interval{Low: 77_000, High: 104_000}, Frees: model.Interval{Low: 73_000, High: 99_000},
		AllocatedBytes: model.Interval{Low: 75 << 20, High: 101 << 20}, PeakBytes: model.Interval{Low: 5 << 20, High: 14 << 20},
		LiveBytes: *leak.BytesInterval, LiveBlocks: *leak.BlocksInterval,
	}
	return run
}

func killedRun() *model.Run {
	run := runOf(model.Incomplete, allowed(model.Unfreed, "", oneLeak().Leaks[0]))
	p := &run.Processes[0]
	p.End, p.Status, p.Signal, p.Scanned, p.LiveBytes, p.LiveBlocks = model.Signaled, nil, 9, false, 96, 3
	p.Allocations, p.Frees, p.AllocatedBytes, p.PeakBytes = 9, 6, 1400, 1200
	run.Warnings = []string{"mailq (pid 412) was killed by SIGKILL, so it was not scanned"}
	return run
}

func errorRun() *model.Run {
	return &model.Run{Version: 1, Verdict: model.Error, SampleInterval: 1, Errors: []string{"./mailq is statically linked; link it dynamically"}}
}

func rendered(t testing.TB, f Format, run *model.Run, o Options) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, Write(&out, f, run, o))
	return out.String()
}

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}
