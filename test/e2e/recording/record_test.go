package recording

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/recording"
	"memtrack/test/e2e/rig"
)

func blocks(count, size uint64) model.Amount { return model.Amount{Bytes: count * size, Blocks: count} }

// requireKnownHeap checks a run of known.c without arguments.
func requireKnownHeap(t testing.TB, process model.Process) {
	t.Helper()
	var none model.Amount
	require.Equal(t, uint64(104_120), process.PeakBytes)
	require.Equal(t, map[string]usage{
		"churn":       {blocks(50, 100), none, none, blocks(50, 100), none},
		"lose":        {blocks(1, 24), blocks(1, 24), blocks(1, 24), none, blocks(1, 24)},
		"load_rows":   {blocks(100, 1000), blocks(100, 1000), none, none, none},
		"build_index": {blocks(1, 4096), blocks(1, 4096), none, blocks(1, 4096), none},
		"fill_cache":  {blocks(1, 300), none, blocks(1, 300), none, none},
	}, usageByFunction(process.Profile))
	sizes := map[uint64]model.Amount{}
	for i, amount := range process.Profile.Sizes {
		if amount != none {
			sizes[1<<i] = amount
		}
	}
	require.Equal(t, map[uint64]model.Amount{
		32: blocks(1, 24), 128: blocks(50, 100), 512: blocks(1, 300), 1024: blocks(100, 1000), 4096: blocks(1, 4096),
	}, sizes)
	highest := uint64(0)
	for _, moment := range process.Profile.Timeline {
		highest = max(highest, moment.Highest)
	}
	require.Equal(t, process.PeakBytes, highest)
}

// requireKnownEvents checks the lines of the same run.
func requireKnownEvents(t testing.TB, lines string) {
	t.Helper()
	type step struct {
		op, function  string
		ordinal, size uint64
	}
	var want, got []step
	for i := range uint64(50) {
		want = append(want, step{"alloc", "churn", 1 + i, 100}, step{"free", "churn", 1 + i, 100})
	}
	want = append(want, step{"alloc", "lose", 51, 24})
	for _, op := range []string{"alloc", "free"} {
		for i := range uint64(100) {
			want = append(want, step{op, "load_rows", 52 + i, 1000})
		}
		want = append(want, step{op, "build_index", 152, 4096})
	}
	want = append(want, step{"alloc", "fill_cache", 153, 300})
	addresses := map[uint64]model.Address{}
	for _, e := range parseEvents(t, lines) {
		got = append(got, step{e.Op, rig.OwnFunction(e.Stack), e.Ordinal, e.Size})
		if e.Op == "alloc" {
			addresses[e.Ordinal] = e.Address
		}
		require.NotZero(t, e.Address)
		require.Equal(t, addresses[e.Ordinal], e.Address)
		require.Equal(t, []int{1, 1}, []int{e.Process, int(e.Thread)})
	}
	require.Equal(t, want, got)
}

func TestAKnownHeapWithTheBinaryGone(t *testing.T) {
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		w := newWorkplace(t)
		command := way(t, w.path("known")).With("MEMTRACK_RECORD="+w.path("a.mtrk"), "MEMTRACK_RECORD_EVENTS=1")
		command.Run(t).Expect(t, 23, "definite 24 1 in lose")
		require.NoError(t, os.Remove(w.path("known")))

		r := w.open("a.mtrk")
		require.False(t, r.Cut)
		requireKnownHeap(t, r.Run.Processes[0])
		requireKnownEvents(t, w.collect(0, "report a.mtrk --events").Stdout)
		saved, err := os.ReadFile(command.Report)
		require.NoError(t, err)
		require.Equal(t, string(saved), w.collect(0, "report a.mtrk --report json").Stdout)
		require.Contains(t, w.collect(23, "merge a.mtrk "+command.Report).Stdout, "48 B in 2 blocks")
	})
}

// The file was made by `collect run --record version1.mtrk --record-events ./known`. Never make it again.
func TestVersion1StaysReadable(t *testing.T) {
	w := workplace{t, rig.Repository("test", "e2e", "recording", "testdata")}
	requireKnownHeap(t, w.open("version1.mtrk").Run.Processes[0])
	requireKnownEvents(t, w.collect(0, "report version1.mtrk --events").Stdout)
	require.Regexp(t, `FAIL  1 leak, 24 B in 1 block(?s:.*)> lose +\S*known.c:\d+`, w.collect(0, "report version1.mtrk").Stdout)
}

func TestAPipe(t *testing.T) {
	w := newWorkplace(t)
	piped := w.command("report - --events")
	piped.Stdin = w.collect(23, "run --record /dev/stdout --record-events ./known").Stdout
	requireKnownEvents(t, piped.Run(t).Stdout)
}

func TestForks(t *testing.T) {
	w := newWorkplace(t)
	w.collect(23, "run --record a.mtrk --record-events ./known 100 fork")
	processes := w.open("a.mtrk").Run.Processes
	require.Len(t, processes, 2)
	requireKnownHeap(t, processes[0])
	lost := blocks(1, 77)
	require.Equal(t, map[string]usage{"lose": {lost, lost, lost, {}, lost}}, usageByFunction(processes[1].Profile))
	events := slices.DeleteFunc(parseEvents(t, w.collect(0, "report a.mtrk --events").Stdout), func(e event) bool { return e.Process == 1 })
	require.Len(t, events, 1)
	require.Equal(t, []int{2, processes[1].PID, 77}, []int{events[0].Process, events[0].PID, int(events[0].Size)})
}

func TestSampled(t *testing.T) {
	w := newWorkplace(t)
	w.collect(0, "run --record a.mtrk --sample 16K --seed 1 ./known 50000")
	run := w.open("a.mtrk").Run
	require.Equal(t, uint64(16<<10), run.SampleInterval)
	require.InEpsilon(t, 50_000_000, usageByFunction(run.Processes[0].Profile)["load_rows"][1].Bytes, 0.15)
}

func TestAKilledCollectorLeavesWhatItKnew(t *testing.T) {
	w := newWorkplace(t)
	collector := w.command("run --record a.mtrk ./known 100 wait").Start(t)
	collector.Stdout.Await(t, "ready")
	require.Eventually(t, func() bool {
		data, _ := os.ReadFile(w.path("a.mtrk"))
		r, err := recording.Read(bytes.NewReader(data))
		return err == nil && len(r.Run.Processes) == 1 && r.Run.Processes[0].PeakBytes == 104_120
	}, rig.Timeout, 20*time.Millisecond)
	require.Contains(t, w.collect(125, "run --record a.mtrk ./known").Stderr, "another memtrack is writing to it")
	require.NoError(t, syscall.Kill(-collector.PID, syscall.SIGKILL))
	collector.Wait(t)

	result := w.collect(0, "report a.mtrk --report folded")
	require.Contains(t, result.Stdout, "main;load_rows;malloc 100000\n")
	require.Regexp(t, `INCOMPLETE.*\nwarning: the recording is cut short`, result.Stderr)
	w.collect(125, "merge a.mtrk")
}

func TestNoRoomForTheRecording(t *testing.T) {
	w := newWorkplace(t)
	require.Contains(t, w.collect(125, "run --fail-on none --record /dev/full ./known").Stderr, "no space left on device")

	// The limit is in blocks of 512 bytes.
	limited := rig.Command{Dir: w.directory, Argv: []string{
		"sh", "-c", `ulimit -f 1; exec "$0" run --fail-on none --record a.mtrk ./known`, rig.Product("collect"),
	}}
	result := limited.Run(t)
	require.Equal(t, 125, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, "file too large")
	require.True(t, w.open("a.mtrk").Cut)
}

func TestBadInputLosesNothing(t *testing.T) {
	w := newWorkplace(t)
	w.collect(23, "run --record a.mtrk --report json=a.json ./known")
	whole := w.read("a.mtrk")
	w.write("damaged", slices.Concat(whole[:100], []byte{^whole[100]}, whole[101:]))
	w.write("newer", slices.Concat(whole[:8], []byte{2}, whole[9:]))
	require.Contains(t, w.collect(127, "run --record a.mtrk ./absent").Stderr, "absent")
	for line, words := range map[string]string{
		"run --record absent/a.mtrk ./known":      "create its directory",
		"report damaged":                          "fails its checksum",
		"report newer":                            "upgrade memtrack",
		"report known":                            "or a recording with --record FILE",
		"report /dev/zero":                        "or a recording with --record FILE",
		"report a.mtrk --report pprof=a.mtrk":     "would replace",
		"report a.mtrk --events":                  "again with --record-events",
		"report a.json --events":                  "a JSON report has no events",
		"report a.mtrk --events --report json":    "leave out --report",
		"diff a.mtrk":                             "give two",
		"diff - -":                                "only one of OLD and NEW",
		"diff a.mtrk damaged":                     "fails its checksum",
		"diff a.mtrk a.json --report sarif":       "use text, json, folded or html",
		"diff a.mtrk a.json --report json=a.mtrk": "would replace",
	} {
		result := w.collect(125, line)
		require.Contains(t, result.Stderr, words, line)
		require.Equal(t, 1, strings.Count(result.Stderr, "\n"), result.Stderr)
		require.Empty(t, result.Stdout, line)
	}
	require.Equal(t, whole, w.read("a.mtrk"))
}
