package report

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func stoppedSweep() *model.Run {
	run := sample.CleanSweep()
	run.Verdict, run.Sweep.Tried, run.Sweep.Stopped = model.Incomplete, 40, "it was interrupted"
	return run
}

func TestTheSummaryOfASweep(t *testing.T) {
	assert.Equal(t, `memtrack: PASS  no leaks on error paths  (./mailq --selftest)
sweep: 412 of 412 stacks tried, 3 not reached again, in 9.1 s
heap in the plain run: 900 allocations (40 KiB), 900 frees, peak 2,048 B, 0 B left
`, rendered(t, Text, sample.CleanSweep(), inSample))

	assert.Contains(t, rendered(t, Text, stoppedSweep(), inSample), "INCOMPLETE  the sweep of error paths stopped early "+
		"because it was interrupted, leaks may have been missed  (./mailq --selftest)\nsweep: 40 of 412 stacks tried,")

	narrowed := sample.CleanSweep()
	narrowed.Sweep.Narrowed = true
	assert.Contains(t, rendered(t, Text, narrowed, inSample), " in 9.1 s; only those that --function or --file chose\n")

	failed := sample.Sweep()
	failed.Sweep.Stopped = "it was interrupted"
	assert.Contains(t, rendered(t, Text, failed, inSample), "; stopped early because it was interrupted\n")
}

func TestAbandonedBlocksAreListedOnlyOnRequest(t *testing.T) {
	run, o := sample.Sweep(), inSample
	run.Verdict, run.Defects, run.Leaks = model.Clean, nil, run.Leaks[len(run.Leaks)-1:]
	hidden := rendered(t, Text, run, o)
	assert.Contains(t, hidden, "PASS  no leaks on error paths  (")
	assert.Equal(t, 1, strings.Count(hidden, "not counted"))
	assert.NotContains(t, hidden, "test_parse")

	o.ShowAbandoned = true
	shown := rendered(t, Text, run, o)
	assert.Contains(t, shown, "[1] 40 B in 1 block, definitely lost (abandoned by a test)")
	assert.NotContains(t, shown, "--show abandoned")
	assert.NotContains(t, shown, "Next:")
}

func TestTheRunsOfAnEntryAreNotOverstated(t *testing.T) {
	type stack struct {
		firstRun uint64
		runs     int
	}
	for want, stacks := range map[string][]stack{
		"seen in 1 run;":           {{7, 1}, {7, 1}},
		"seen in 5 runs;":          {{7, 5}},
		"seen in 3 runs;":          {{7, 1}, {8, 1}, {9, 1}},
		"seen in at least 4 runs;": {{7, 4}, {8, 4}},
		"seen in at least 3 runs;": {{7, 2}, {8, 1}, {9, 1}},
	} {
		run := sample.CleanSweep()
		run.Verdict = model.Leaks
		for i, s := range stacks {
			leak := sample.Gating("f", 8, 1, sample.Hook("malloc"), sample.Own("open", "a.c", 3), sample.Own("main", "a.c", 20+i))
			leak.Process, leak.Injected = sample.AddSweptRun(run, s.firstRun, s.runs)
			run.Leaks = append(run.Leaks, leak)
		}
		assert.Contains(t, rendered(t, Text, run, inSample), want)
	}
}

func TestASweepNamesTheProgramOnlyIfSeveralRan(t *testing.T) {
	run := sample.Sweep()
	run.Processes = append(run.Processes, sample.Exited(50, "/src/mailq", "./mailq", "--selftest"))
	assert.NotContains(t, rendered(t, Text, run, inSample), "    in ./mailq")
	run.Processes = append(run.Processes, sample.Exited(51, "/src/other", "./other"))
	assert.Equal(t, 3, strings.Count(rendered(t, Text, run, inSample), "\n    in ./mailq --selftest\n"))
}

func TestGeneratedSuppressionsCoverEveryStackOfASweep(t *testing.T) {
	o := inSample
	o.MaxEntries, o.GenSuppressions = 1, func(f model.Finding) string { return "for " + f.Common().Fingerprint + "\n" }
	got := rendered(t, Text, sample.Sweep(), o)
	for _, id := range []string{"52d4f6e0a1b2c3d0", "52d4f6e0a1b2c3d1", "c1000000000000c0", "c1000000000000c1"} {
		assert.Contains(t, got, "\nfor "+id+"\n")
	}
}

func TestOneFailedAllocationIsNamedOnce(t *testing.T) {
	injected := &model.Injection{Thread: 1, Allocation: 7, Stack: []model.Frame{sample.Hook("realloc"), sample.Own("grow", "a.c", 5)}}
	leaky := sample.OneLeak()
	leaky.Leaks[0].Injected = injected
	for _, run := range []*model.Run{leaky, sample.RunOf(model.Clean)} {
		run.Processes[0].Injected = injected
		got := rendered(t, Text, run, inSample)
		assert.Contains(t, got, ")\nmade to fail: allocation 7 of thread 1, realloc in grow (a.c:5)\n")
		assert.Equal(t, 1, strings.Count(got, "allocation 7"))
	}
	assert.Contains(t, rendered(t, GitLab, leaky, inSample), "memtrack had failed allocation 7 of thread 1, realloc in grow")
}

func TestTheBlocksOfACrashedProcessAreListedOnlyIfItWasScanned(t *testing.T) {
	run := sample.Killed()
	run.Verdict, run.Defects = model.Leaks, sample.Sweep().Defects[:1]
	run.Defects[0].Process = 1
	assert.NotContains(t, rendered(t, Text, run, inSample), "new_node")
	run.Processes[0].Scanned, run.Leaks[0].Kind = true, model.Definite
	assert.Contains(t, rendered(t, Text, run, inSample), "new_node")
}

func TestSARIFRelatesTheFailedAllocation(t *testing.T) {
	var log struct {
		Runs []struct {
			Results []struct {
				RuleID           string
				RelatedLocations []struct {
					PhysicalLocation struct{ Region struct{ StartLine int } }
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(rendered(t, SARIF, sample.Sweep(), inSample)), &log))
	lines := map[string]int{}
	for _, result := range log.Runs[0].Results {
		require.Len(t, result.RelatedLocations, 1)
		lines[result.RuleID] += result.RelatedLocations[0].PhysicalLocation.Region.StartLine
	}
	assert.Equal(t, map[string]int{"crash": 51, "hang": 8, "leak-definite": 24}, lines)
}

func TestASavedSweepReadsTheSame(t *testing.T) {
	saved, err := model.Read(strings.NewReader(rendered(t, JSON, sample.Sweep(), inSample)))
	require.NoError(t, err)
	for _, f := range verdictFormats() {
		assert.Equal(t, rendered(t, f, sample.Sweep(), inSample), rendered(t, f, saved, inSample), f)
	}
}

func TestTheSweepsOfShardsAddUp(t *testing.T) {
	merged, err := model.Merge([]*model.Run{sample.CleanSweep(), sample.RunOf(model.Clean), stoppedSweep()})
	require.NoError(t, err)
	assert.Equal(t, model.Incomplete, merged.Verdict)
	assert.Equal(t, &model.Sweep{Stacks: 824, Tried: 452, Unreached: 6, Seconds: 18.24, Stopped: "it was interrupted"}, merged.Sweep)

	merged, err = model.Merge([]*model.Run{sample.Sweep(), sample.Sweep()})
	require.NoError(t, err)
	assert.Equal(t, model.Abandoned{Runs: 24, Bytes: 2400, Blocks: 60}, merged.Sweep.Abandoned)
	assert.Contains(t, rendered(t, Text, merged, inSample), "1 leak, 128 B in 2 blocks on error paths  (./mailq --selftest and 1 other run)")

	merged, err = model.Merge([]*model.Run{sample.CleanSweep(), sample.OneLeak()})
	require.NoError(t, err)
	assert.NotContains(t, rendered(t, Text, merged, inSample), "on error paths")
}

func TestMarkupInAHeadlineStaysText(t *testing.T) {
	run := stoppedSweep()
	run.Sweep.Stopped = "<b>[x](y)"
	assert.Contains(t, stepSummary(t, run, inSample), `because \<b\>\[x\](y),`)
}

// A loss has the stacks of a lost block and of the allocation that failed, without main.
type loss struct{ block, failed []model.Frame }

// sweepLosing has a run for each loss.
func sweepLosing(losses ...loss) *model.Run {
	run := sample.CleanSweep()
	run.Verdict = model.Leaks
	main := sample.Own("main", "main.c", 5)
	for i, l := range losses {
		leak := sample.Gating("f", uint64(100-i), 1, append(slices.Clip(l.block), main)...)
		leak.Process, leak.Injected = sample.AddSweptRun(run, uint64(i+1), 1, append(slices.Clip(l.failed), main)...)
		run.Leaks = append(run.Leaks, leak)
	}
	return run
}

func TestBlocksThatTakeEachOthersPlaceAreOneEntry(t *testing.T) {
	inPrint := func(hook string, line int) []model.Frame {
		return []model.Frame{sample.Hook(hook), sample.Own("print", "json.c", line)}
	}
	grownBy := func(function string) []model.Frame {
		return []model.Frame{sample.Hook("realloc"), sample.Own(function, "json.c", 70), sample.Own("print", "json.c", 12)}
	}
	fails, failsElsewhere := inPrint("malloc", 15), inPrint("malloc", 18)
	first := loss{inPrint("malloc", 10), fails}
	together := sweepLosing(first, loss{inPrint("malloc", 11), fails})
	together.Leaks[1].Process = together.Leaks[0].Process
	for run, want := range map[*model.Run]string{
		together: "2 leaks, 199 B",
		sweepLosing(first, loss{grownBy("add_name"), fails}, loss{grownBy("add_value"), fails}): "1 leak, 100 B",
		sweepLosing(first, loss{inPrint("malloc", 11), fails}):                                  "1 leak, 100 B",
		sweepLosing(first, loss{grownBy("add_name"), failsElsewhere}):                           "2 leaks, 199 B",
	} {
		assert.Contains(t, rendered(t, Text, run, inSample), "FAIL  "+want)
	}
}

func TestAnEntryRepeatsTheRunWhosePlaceOfLossItShows(t *testing.T) {
	stack := []model.Frame{sample.Hook("malloc"), sample.Own("open", "a.c", 3)}
	run := sweepLosing(loss{stack, stack}, loss{stack, stack})
	run.Leaks[1].LostAt = &model.Loss{How: model.OutOfScope, Stack: []model.Frame{sample.Own("open", "a.c", 9)}}
	assert.Regexp(t, `(?s)FAIL  1 leak, 99 B.*a\.c:9.*--fail-allocation 1:2 `, rendered(t, Text, run, inSample))
}

func TestWhatGoesWrongInTheTestsThemselvesComesLast(t *testing.T) {
	run := sample.Sweep()
	run.Defects = run.Defects[:2]
	for _, d := range run.Defects {
		d.Injected.InTest = true
	}
	careless := sample.Gating("ca00000000000000", 5000, 1, sample.Hook("malloc"), sample.Own("test_copy", "test/queue.c", 70))
	careless.Process, careless.Injected = sample.AddSweptRun(run, 500, 1)
	careless.Injected.InTest = true
	run.Leaks = append([]model.Leak{careless}, run.Leaks...)
	// The entry of peer_open has another run, in which the test is not at fault.
	run.Leaks[1].Injected.InTest = true

	text := rendered(t, Text, run, inSample)
	assert.Contains(t, text, "\nafter the failure had returned to a test: 1 crash, 1 leak of these, listed last\n")
	assert.Regexp(t, `(?s)\[1\] 96 B.*fail-allocation 1:107 .*\[crash\].*\[2\] 5,000 B.*Next: free what peer.c:19`, text)
	assert.Equal(t, 2, strings.Count(text, "had already returned to a test"))
	assert.Regexp(t, `(?s)Leak in peer_open.*Crash in peer_copy.*Leak in test_copy`, rendered(t, GitHub, run, inSample))

	run.Leaks = nil
	assert.Contains(t, rendered(t, Text, run, inSample), "Next: check the result of the allocation at peer.c:51")
}
