package policy

import (
	"cmp"
	"slices"

	"memtrack/internal/model"
)

// maxOverrunSites is how many sites an overrun names.
const maxOverrunSites = 5

// Overruns returns the budgets that a process exceeds, even if the process is not the user's.
// They name sites if the process has a profile.
func (p *Policy) Overruns(process *model.Process) (overruns []model.Overrun) {
	check := func(budget model.Budget, limit *uint64, actual uint64) {
		if limit != nil && actual > *limit {
			overruns = append(overruns, model.Overrun{
				Process: process.ID, PID: process.PID, Budget: budget, Limit: *limit, Actual: actual,
				Sites: largestShares(process.Profile, budget),
			})
		}
	}
	check(model.PeakBudget, p.config.MaxPeak, process.PeakBytes)
	check(model.AllocationsBudget, p.config.MaxAllocations, process.Allocations)
	return overruns
}

func (p *Policy) addOverruns(run *model.Run) {
	for i := range run.Processes {
		if process := &run.Processes[i]; process.Own && !process.Swept && process.Fault == "" {
			run.Overruns = append(run.Overruns, p.Overruns(process)...)
		}
	}
}

// largestShares returns the fingerprints that used the most of a budget. The result is never nil, for JSON's sake.
func largestShares(profile *model.Profile, budget model.Budget) []model.Share {
	shares := []model.Share{}
	if profile == nil {
		return shares
	}
	amount := func(s *model.Site) model.Amount { return s.Peak }
	used := func(s *model.Site) uint64 { return s.Peak.Bytes }
	if budget == model.AllocationsBudget {
		amount = func(s *model.Site) model.Amount { return s.Allocated }
		used = func(s *model.Site) uint64 { return s.Allocated.Blocks }
	}
	sums := model.SumSites(profile.Sites,
		func(s *model.Site) (string, bool) { return s.Fingerprint, s.Space == "" && used(s) > 0 },
		func(a, b *model.Site) bool { return used(a) > used(b) })
	slices.SortFunc(sums, func(a, b model.SiteSum[string]) int {
		return cmp.Or(cmp.Compare(used(&b.Site), used(&a.Site)), cmp.Compare(a.Key, b.Key))
	})
	for _, sum := range sums[:min(maxOverrunSites, len(sums))] {
		total := amount(&sum.Site)
		stack, _ := profile.Stack(sum.Example.Call)
		shares = append(shares, model.Share{Bytes: total.Bytes, Blocks: total.Blocks, Fingerprint: sum.Key, Stack: stack})
	}
	return shares
}
