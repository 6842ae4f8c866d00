package page

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/view"
	"memtrack/internal/testenv"
)

func documentOf(t *testing.T, page string) *document {
	t.Helper()
	_, data, _ := strings.Cut(page, `type="application/json">`)
	data, _, _ = strings.Cut(data, "</script>")
	var d document
	require.NoError(t, json.Unmarshal([]byte(data), &d))
	return &d
}

func written(t *testing.T, run *model.Run) *document {
	t.Helper()
	var page strings.Builder
	require.NoError(t, Write(&page, run, view.Options{}))
	return documentOf(t, page.String())
}

// runOf has a process for each count, with that many sites. Site i allocates i+1 bytes in the function f<i>.
func runOf(counts ...int) *model.Run {
	run := &model.Run{Verdict: model.Clean, SampleInterval: 1}
	var stacks model.Tree
	sites := make([]model.Site, slices.Max(counts))
	for i := range sites {
		amount := model.Amount{Bytes: uint64(i + 1), Blocks: 1}
		sites[i] = model.Site{Call: stacks.Add([]model.Frame{{Function: fmt.Sprint("f", i)}}, false), Allocated: amount, Peak: amount}
	}
	for i, count := range counts {
		profile := &model.Profile{Frames: stacks.Frames, Calls: stacks.Calls, Sites: slices.Clone(sites[:count])}
		run.Processes = append(run.Processes, model.Process{ID: i + 1, Own: true, Scanned: true, Profile: profile})
	}
	return run
}

func (d *document) functionOf(frame int32) string {
	return d.Stacks.Functions[d.Stacks.Frames[frame].Function].Name
}

func TestFoldingKeepsTheSumsAndWhatMattersToAnyMeasure(t *testing.T) {
	testenv.Slow(t)
	const many = maxSites + 500
	run := runOf(many, 10)
	sites := run.Processes[0].Profile.Sites
	sites[0].Leaked, sites[1].Growth, sites[2].Space = sites[0].Peak, 1, "pool"

	d := written(t, run)
	require.Len(t, d.Processes[1].Profile.Sites.Call, 10, "a small process loses nothing to a large one")
	require.Empty(t, d.Processes[1].Profile.Notes)
	folded := d.Processes[0].Profile
	require.Equal(t, []string{"To keep the page small, (smaller sites) stands for 510 sites."}, folded.Notes)
	require.Len(t, folded.Sites.Call, maxSites-10+1)

	var heap model.Amount
	kept := make(map[string]bool)
	for i, culprit := range folded.Sites.Culprit {
		kept[d.functionOf(culprit)] = true
		if folded.Sites.Space[i] == 0 {
			heap.Add(model.Amount{Bytes: folded.Sites.Amounts["peak"].Bytes[i], Blocks: folded.Sites.Amounts["peak"].Blocks[i]})
		}
	}
	require.Equal(t, model.Amount{Bytes: many*(many+1)/2 - 3, Blocks: many - 1}, heap)
	for _, name := range []string{"f0", "f1", "f2", fmt.Sprint("f", many-1), "(smaller sites)"} {
		require.True(t, kept[name], name)
	}
}

func TestStacksThatAreCutOrEmptyHaveAFrameThatSaysSo(t *testing.T) {
	run := runOf(2)
	profile := run.Processes[0].Profile
	profile.Calls[0].Caller, profile.Sites[1].Call = model.CutOff, model.Outermost
	d := written(t, run)
	var stacks []string
	for _, call := range d.Processes[0].Profile.Sites.Call {
		stack := d.functionOf(d.Stacks.CallFrame[call])
		for d.Stacks.CallerDistance[call] > 0 {
			call -= d.Stacks.CallerDistance[call]
			stack += " < " + d.functionOf(d.Stacks.CallFrame[call])
		}
		stacks = append(stacks, stack)
	}
	require.ElementsMatch(t, []string{"f0 < (outer frames not recorded)", "(no stack)"}, stacks)
}

func TestFairShare(t *testing.T) {
	for name, tc := range map[string]struct {
		counts       []int
		budget, want int
	}{
		"all fit":                       {[]int{3, 7}, 10, 7},
		"the large ones share the rest": {[]int{2, 50, 90}, 12, 5},
		"more counts than budget":       {[]int{4, 4, 4}, 2, 1},
		"none":                          {nil, 2, 1},
	} {
		require.Equal(t, tc.want, fairShare(tc.counts, tc.budget), name)
	}
}

func TestThinningKeepsTheHighsAndTheEnd(t *testing.T) {
	moments := []model.Moment{{Time: 1, Heap: 5, Highest: 90}, {Time: 2, Heap: 7, Highest: 7, Resident: 40}, {Time: 3, Heap: 2, Highest: 7}}
	require.Equal(t, moments, thin(moments, 3))
	require.Equal(t, []model.Moment{{Time: 2, Heap: 7, Highest: 90, Resident: 40}, moments[2]}, thin(moments, 2))
}

func TestDuration(t *testing.T) {
	for want, d := range map[string]time.Duration{
		"0.04 ms": 41 * time.Microsecond, "998 ms": 998 * time.Millisecond, "1 s": 999700 * time.Microsecond,
		"12.5 min": 750 * time.Second, "2400.0 h": 2400 * time.Hour,
	} {
		require.Equal(t, want, duration(d))
	}
}

func TestAComparisonShowsItsVerdict(t *testing.T) {
	before, after := runOf(1), runOf(1)
	before.Processes[0].PeakBytes, after.Processes[0].PeakBytes = 100, 120
	for limit, word := range map[float64][2]string{10: {"FAIL", "over"}, 25: {"PASS", "within"}} {
		compared := diff.Compare(before, after)
		compared.Judge(limit, nil)
		var page strings.Builder
		require.NoError(t, Comparison(&page, compared, view.Options{}))
		require.Contains(t, page.String(), fmt.Sprintf(`>%s</span> <span id="headline">peak +20 B (+20.0%%), %s --max-growth %g%%<`, word[0], word[1], limit))
	}
}
