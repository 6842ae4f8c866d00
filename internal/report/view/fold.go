package view

import (
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// A folding divides a run's leaks into those that stand on their own, and those that go under their holders.
type folding struct {
	standing []*model.Leak
	// under has, for a definite leak, the parts of indirect leaks that are listed under it.
	under map[*model.Leak][]*model.Leak
	// held has all that a definite leak holds, whether or not it is listed.
	held    map[*model.Leak]model.Amount
	holders holders
	same    *mistakes
}

// canFold reports whether an indirect leak may be listed under its holder. One that fails the run may not hide under
// one that does not, such as a holder that is suppressed, in the baseline or not the user's.
func canFold(leak, holder *model.Leak) bool {
	return (holder.Gating || !leak.Gating) && (holder.SuppressedBy == "" || leak.SuppressedBy != "")
}

func fold(run *model.Run, keep func(*model.Leak) bool) *folding {
	f := &folding{under: map[*model.Leak][]*model.Leak{}, held: map[*model.Leak]model.Amount{}}
	f.holders = holdersOf(run)
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		kept, rest := keep(leak), model.Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		isFolded := false
		for holder, amount := range f.holders.of(leak) {
			// A saved report may have been edited, so its portions may not add up.
			if amount.Bytes > rest.Bytes || amount.Blocks > rest.Blocks {
				continue
			}
			held := f.held[holder]
			held.Add(amount)
			f.held[holder] = held
			if kept && keep(holder) && canFold(leak, holder) {
				f.under[holder] = append(f.under[holder], partOf(leak, amount))
				rest.Bytes, rest.Blocks, isFolded = rest.Bytes-amount.Bytes, rest.Blocks-amount.Blocks, true
			}
		}
		if kept && (!isFolded || rest != model.Amount{}) {
			f.standing = append(f.standing, partOf(leak, rest))
		}
	}
	if run.Sweep != nil {
		// An entry shows the run of its first leak, and one that knows the place of loss tells the most.
		placed, others := lists.Partition(f.standing, func(leak *model.Leak) bool { return leak.LostAt.IsPlaced() })
		f.standing = testsLast(append(placed, others...))
	}
	f.same = newMistakes(f.standing)
	return f
}

// partOf returns the leak itself if amount is all of it, and else a copy of that size.
func partOf(leak *model.Leak, amount model.Amount) *model.Leak {
	if amount.Bytes == leak.Bytes && amount.Blocks == leak.Blocks {
		return leak
	}
	part := *leak
	part.Bytes, part.Blocks = amount.Bytes, amount.Blocks
	return &part
}

// entries groups some of the standing leaks, with what they hold.
func (f *folding) entries(leaks []*model.Leak, key func(*model.Leak) string) []*Entry {
	entries := Group(leaks, key)
	for _, e := range entries {
		f.attach(e)
	}
	sortEntries(entries, func(e *Entry) uint64 { return e.Bytes + e.IndirectBytes })
	return entries
}

// attach gives an entry what its leaks hold.
func (f *folding) attach(e *Entry) {
	e.folding = f
	var under []*model.Leak
	var held model.Amount
	for _, leak := range e.Leaks {
		if isSameRun(e.Common(), leak.Common()) {
			under = append(under, f.under[leak]...)
			held.Add(f.held[leak])
		}
	}
	if held.Blocks > 0 {
		e.IndirectBytes, e.IndirectBlocks = held.Bytes, held.Blocks
	}
	if under != nil {
		e.Holds = Group(under, f.same.heldKey)
	}
}

// excuse says why the holder of an indirect leak that fails the run does not fail it too. It is empty for other leaks.
func (f *folding) excuse(leak *model.Leak) string {
	for holder := range f.holders.of(leak) {
		switch {
		case canFold(leak, holder):
		case holder.SuppressedBy == model.InBaseline:
			return "is in the baseline"
		case holder.SuppressedBy != "":
			return "is suppressed"
		case !holder.Own:
			return "is not yours"
		default:
			return "is allowed by --fail-on"
		}
	}
	return ""
}
