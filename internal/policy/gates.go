package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/ledger/trend"
	"memtrack/internal/model"
	"memtrack/internal/policy/fingerprint"
)

// blamedSites is how many an overrun names.
const blamedSites = 5

var nothingLooped = fmt.Sprintf("no process of yours ended %d iterations of a loop, so --fail-on growth checked nothing; "+
	"mark the loop with memtrack_iteration_begin and memtrack_iteration_end, from memtrack.h", trend.MinPoints)

// judgeGrowth marks growth as it would a leak with the same stack.
func (p *Policy) judgeGrowth(run *model.Run, owners *owners) {
	for i := range run.Growth {
		growth := &run.Growth[i]
		growth.Own = owners.markStack(growth.Process, growth.Stack)
		growth.Fingerprint = fingerprint.Of(fingerprint.Names(owners.calls(growth.Process, growth.Stack)))
		growth.Gating = p.config.FailOnGrowth && growth.Own && growth.SuppressedBy == ""
	}
	slices.SortStableFunc(run.Growth, func(a, b model.Growth) int {
		return cmp.Or(cmp.Compare(b.BytesPerIteration, a.BytesPerIteration), cmp.Compare(a.Fingerprint, b.Fingerprint), cmp.Compare(a.Process, b.Process))
	})
}

func hasJudgedLoop(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(process model.Process) bool {
		return process.Own && slices.ContainsFunc(process.Loops, func(loop model.Loop) bool { return loop.Iterations >= trend.MinPoints })
	})
}

// Overruns returns the budgets that a process exceeds, whoever's it is. They name sites if it has a profile.
func (p *Policy) Overruns(process *model.Process) (overruns []model.Overrun) {
	check := func(budget model.Budget, limit *uint64, actual uint64) {
		if limit != nil && actual > *limit {
			overruns = append(overruns, model.Overrun{Process: process.ID, PID: process.PID, Budget: budget, Limit: *limit, Actual: actual})
		}
	}
	check(model.PeakBudget, p.config.MaxPeak, process.PeakBytes)
	check(model.AllocationsBudget, p.config.MaxAllocations, process.Allocations)
	for i := range overruns {
		overruns[i].Sites = blame(process.Profile, overruns[i].Budget)
	}
	return overruns
}

func (p *Policy) judgeBudgets(run *model.Run) {
	run.Overruns = nil
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Own && process.Fault == "" {
			run.Overruns = append(run.Overruns, p.Overruns(process)...)
		}
	}
}

// blame returns the fingerprints that used the most of a budget.
func blame(profile *model.Profile, budget model.Budget) []model.Share {
	shares := []model.Share{}
	if profile == nil {
		return shares
	}
	weight := func(a model.Amount) uint64 { return a.Bytes }
	if budget == model.AllocationsBudget {
		weight = func(a model.Amount) uint64 { return a.Blocks }
	}
	type sum struct {
		total, most model.Amount
		call        int32
	}
	sums := map[string]sum{}
	for _, site := range profile.Sites {
		amount := site.Peak
		if budget == model.AllocationsBudget {
			amount = site.Allocated
		}
		if s := sums[site.Fingerprint]; site.Space == "" && weight(amount) > 0 {
			if s.total.Add(amount); weight(amount) > weight(s.most) {
				s.most, s.call = amount, site.Call
			}
			sums[site.Fingerprint] = s
		}
	}
	ranked := slices.SortedFunc(maps.Keys(sums), func(a, b string) int {
		return cmp.Or(cmp.Compare(weight(sums[b].total), weight(sums[a].total)), cmp.Compare(a, b))
	})
	for _, id := range ranked[:min(blamedSites, len(ranked))] {
		stack, _ := profile.Stack(sums[id].call)
		shares = append(shares, model.Share{Bytes: sums[id].total.Bytes, Blocks: sums[id].total.Blocks, Fingerprint: id, Stack: stack})
	}
	return shares
}
