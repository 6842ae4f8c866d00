package view

import (
	"cmp"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

// An Entry is the leaks that a reader sees as one, such as the same leak in each process of a test suite.
type Entry struct {
	// Leak is a copy of the largest of the leaks, with the sums of all their figures. See [isSameRun] for a sweep.
	model.Leak
	// Leaks are the ones that were summed, in the run's order. They point into the run.
	Leaks []*model.Leak
	// Processes holds their distinct process ids. Leak's is the first.
	Processes []int
	// Tests holds the distinct test cases that allocated them.
	Tests []string
	// Holds has the indirect leaks that are listed under this entry and not on their own, largest first.
	Holds []*Entry
	// IndirectBlocks goes with IndirectBytes. It is 0 for a saved report that does not have it.
	IndirectBlocks uint64

	bytes, blocks Estimate
	// folding is set by [Entries].
	folding *folding
}

// Entries returns one entry for each mistake among the leaks for which keep returns true. Every format and every count
// of leaks goes by it. Failing entries come first, then the largest with all that they hold.
//
// [mistakes] says which leaks are the same. An indirect leak is listed under the definite one that holds it, unless
// that would hide it: see [canFold].
func Entries(run *model.Run, keep func(*model.Leak) bool) []*Entry {
	folding := fold(run, keep)
	return folding.entries(folding.standing, folding.same.key)
}

// Split divides one of the results of [Entries] by a key, such as the test.
func (e *Entry) Split(key func(*model.Leak) string) []*Entry { return e.folding.entries(e.Leaks, key) }

// OtherStacks divides the leaks whose stacks differ from the entry's in more than the depth of a recursion.
func (e *Entry) OtherStacks() []*Entry {
	if len(e.Leaks) == 1 {
		return nil
	}
	return slices.DeleteFunc(Group(e.Leaks, callsKey), func(part *Entry) bool { return part.Leaks[0] == e.Leaks[0] })
}

// HasOtherStacks reports whether [Entry.OtherStacks] would return any.
func (e *Entry) HasOtherStacks() bool {
	first := callsKey(e.Leaks[0])
	return slices.ContainsFunc(e.Leaks[1:], func(leak *model.Leak) bool { return callsKey(leak) != first })
}

// Group joins the leaks that have the same kind, judgement and key. Failing entries come first, then the largest.
func Group(leaks []*model.Leak, key func(*model.Leak) string) []*Entry {
	type identity struct {
		kind              model.Kind
		gating            bool
		suppressedBy, key string
	}
	var entries []*Entry
	index := make(map[identity]*Entry)
	for _, leak := range leaks {
		id := identity{leak.Kind, leak.Gating, leak.SuppressedBy, key(leak)}
		e := index[id]
		if e == nil {
			e = &Entry{Leak: *leak}
			index[id] = e
			entries = append(entries, e)
		} else if isSameRun(e.Common(), leak.Common()) {
			e.IndirectBytes += leak.IndirectBytes
		}
		e.add(leak)
	}
	for _, e := range entries {
		e.Bytes, e.BytesInterval = e.bytes.Value, e.bytes.Interval()
		e.Blocks, e.BlocksInterval = e.blocks.Value, e.blocks.Interval()
		e.Processes, e.Tests = lists.Distinct(e.Processes), lists.Distinct(e.Tests)
	}
	sortEntries(entries, func(e *Entry) uint64 { return e.Bytes })
	return entries
}

func (e *Entry) add(leak *model.Leak) {
	if isSameRun(e.Common(), leak.Common()) {
		e.bytes.Add(leak.Bytes, leak.BytesInterval)
		e.blocks.Add(leak.Blocks, leak.BlocksInterval)
	}
	e.Leaks = append(e.Leaks, leak)
	if last := len(e.Processes) - 1; last < 0 || e.Processes[last] != leak.Process {
		e.Processes = append(e.Processes, leak.Process)
	}
	if leak.Test != "" {
		e.Tests = append(e.Tests, leak.Test)
	}
	e.NewRoute = e.NewRoute || leak.NewRoute
	if e.LostAt == nil || !e.LostAt.IsPlaced() && leak.LostAt.IsPlaced() {
		e.LostAt = leak.LostAt
	}
}

func sortEntries(entries []*Entry, size func(*Entry) uint64) {
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		switch {
		case a.Gating == b.Gating && a.Injected.IsInTest() == b.Injected.IsInTest():
			return cmp.Compare(size(b), size(a))
		case a.Gating && !b.Gating, a.Gating == b.Gating && b.Injected.IsInTest():
			return -1
		}
		return 1
	})
}

// Total returns the entry's own blocks plus those of the entries under it.
func (e *Entry) Total() model.Amount {
	total := model.Amount{Bytes: e.Bytes, Blocks: e.Blocks}
	for _, held := range e.Holds {
		total.Add(held.Total())
	}
	return total
}

// Leaks returns the run's leaks for which keep returns true.
func Leaks(run *model.Run, keep func(*model.Leak) bool) (kept []*model.Leak) {
	for i := range run.Leaks {
		if keep(&run.Leaks[i]) {
			kept = append(kept, &run.Leaks[i])
		}
	}
	return kept
}

// Total gives the sum of some entries, as in "96 B in 3 blocks".
func Total(entries []*Entry, mark units.Mark) string {
	var total model.Amount
	for _, e := range entries {
		total.Add(e.Total())
	}
	return mark.Blocks(total.Bytes, total.Blocks)
}
