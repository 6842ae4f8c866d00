package diff

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

// A use is a site of a function, whose name is also its fingerprint.
type use struct {
	function, space string
	peak, leaked    uint64
}

func processOf(id int, uses ...use) model.Process {
	process := model.Process{ID: id, Own: true, End: model.Exited, Profile: &model.Profile{}}
	var tree model.Tree
	for _, u := range uses {
		process.Profile.Sites = append(process.Profile.Sites, model.Site{
			Call: tree.Add([]model.Frame{{Function: u.function, Line: int(u.peak)}}, false), Fingerprint: u.function, Space: u.space,
			Peak: model.Amount{Bytes: u.peak}, Leaked: model.Amount{Bytes: u.leaked},
		})
		if u.space == "" {
			process.PeakBytes += u.peak
		}
	}
	process.Profile.Frames, process.Profile.Calls = tree.Frames, tree.Calls
	return process
}

func runOf(processes ...model.Process) *model.Run {
	return &model.Run{SampleInterval: 1, Processes: processes}
}

func TestSitesAreJoinedByFingerprint(t *testing.T) {
	system := processOf(3, use{function: "make", peak: 1 << 30})
	system.Own = false
	before := runOf(processOf(1, use{"same", "", 10, 0}, use{"grows", "", 100, 0}, use{"goes", "", 40, 0}))
	after := runOf(
		processOf(1, use{"grows", "", 90, 0}, use{"same", "", 10, 0}, use{"grows", "pool", 7, 7}),
		processOf(2, use{"grows", "", 60, 5}), system)
	c := Compare(before, after)
	require.Equal(t, Figures{Peak: Change{150, 160, 10}, Leaked: Change{0, 5, 5}}, c.Totals, "without the pool and the system program")
	require.Equal(t, []Site{
		{Fingerprint: "grows", Figures: Figures{Peak: Change{100, 150, 50}, Leaked: Change{0, 5, 5}}, Stack: []model.Frame{{Function: "grows", Line: 90}}},
		{Fingerprint: "grows", Space: "pool", Figures: Figures{Peak: Change{0, 7, 7}, Leaked: Change{0, 7, 7}}, Stack: []model.Frame{{Function: "grows", Line: 7}}},
		{Fingerprint: "goes", Figures: Figures{Peak: Change{40, 0, -40}}, Stack: []model.Frame{{Function: "goes", Line: 40}}},
	}, c.Sites)
	require.Equal(t, []string{"the figures are sums over processes, whose number went from 1 to 2"}, c.Warnings)
}

func TestJudge(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after uint64
		limit         float64
		doubts        []string
		want          Verdict
	}{
		"at the limit":       {1000, 1070, 7, nil, Within},
		"a byte over":        {1000, 1071, 7, nil, Grown},
		"none allowed":       {1000, 1001, 0, nil, Grown},
		"shrunk":             {1000, 0, 0, nil, Within},
		"nothing, twice":     {0, 0, 0, nil, Within},
		"from nothing":       {0, 1, 1e9, nil, Grown},
		"beyond 63 bits":     {1, 1<<64 - 1, 10, nil, Grown},
		"a side is in doubt": {1000, 500, 7, []string{"cut"}, Error},
	} {
		t.Run(name, func(t *testing.T) {
			c := Compare(runOf(processOf(1, use{peak: tc.before})), runOf(processOf(1, use{peak: tc.after})))
			c.Judge(tc.limit, tc.doubts)
			require.Equal(t, tc.want, c.Verdict)
		})
	}
}

func TestAReportWithoutAProfileIsComparedByLeaks(t *testing.T) {
	leak := func(kind model.Kind, bytes uint64) model.Leak {
		return model.Leak{Process: 1, Kind: kind, Bytes: bytes, Fingerprint: string(kind), Stack: []model.Frame{{Function: "lose"}}}
	}
	before, after := runOf(processOf(1, use{"load", "", 100, 0})), runOf(processOf(1, use{"load", "", 300, 0}))
	before.Processes[0].Profile = nil
	before.Leaks = []model.Leak{leak(model.Definite, 8)}
	after.Leaks = []model.Leak{leak(model.Definite, 24), leak(model.Reachable, 99)}
	c := Compare(before, after)
	require.True(t, c.LeaksOnly)
	require.Equal(t, Change{100, 300, 200}, c.Totals.Peak)
	require.Len(t, c.Sites, 1)
	require.Equal(t, Figures{Live: Change{8, 24, 16}, Leaked: Change{8, 24, 16}}, c.Sites[0].Figures)
	require.NotNil(t, after.Processes[0].Profile)
	require.Len(t, after.Leaks, 2)
}

func TestASampledSideIsWarnedOf(t *testing.T) {
	sampled := runOf(processOf(1, use{peak: 1100}))
	sampled.SampleInterval = 64
	sampled.Processes[0].Intervals = &model.ProcessIntervals{PeakBytes: model.Interval{Low: 950, High: 1250}}
	require.Equal(t, []string{"the figures of a sampled run are estimates, so a small change may be chance: for the peak, up to about 15.0%"},
		Compare(runOf(processOf(1, use{peak: 1000})), sampled).Warnings)
}
