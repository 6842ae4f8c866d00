package view

import (
	"memtrack/internal/model"
)

// A folding divides a run's leaks into those that stand on their own, and those that go under their holders.
type folding struct {
	standing []*model.Leak
	// under has, for a definite leak, the parts of indirect leaks that are listed under it.
	under map[*model.Leak][]*model.Leak
	// held has all that a definite leak holds, whether or not it is listed.
	held map[*model.Leak]model.Amount
}

type holderRef struct{ process, id int }

// holdersOf indexes the definite leaks that hold others.
func holdersOf(run *model.Run) map[holderRef]*model.Leak {
	holders := map[holderRef]*model.Leak{}
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.HolderID != 0 && leak.Kind == model.Definite {
			holders[holderRef{leak.Process, leak.HolderID}] = leak
		}
	}
	return holders
}

// canFold reports whether an indirect leak may be listed under its holder. One that fails the run may not hide under
// one that does not, such as a holder that is suppressed, in the baseline or not the user's.
func canFold(leak, holder *model.Leak) bool {
	return (holder.Gating || !leak.Gating) && (holder.SuppressedBy == "" || leak.SuppressedBy != "")
}

func fold(run *model.Run, keep func(*model.Leak) bool) *folding {
	f := &folding{under: map[*model.Leak][]*model.Leak{}, held: map[*model.Leak]model.Amount{}}
	holders := holdersOf(run)
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		kept, rest := keep(leak), model.Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		for _, portion := range leak.LostWith {
			holder := holders[holderRef{leak.Process, portion.HolderID}]
			// A saved report may have been edited, so its portions may not add up.
			if holder == nil || leak.Kind != model.Indirect || portion.Bytes > rest.Bytes || portion.Blocks > rest.Blocks {
				continue
			}
			amount, held := model.Amount{Bytes: portion.Bytes, Blocks: portion.Blocks}, f.held[holder]
			held.Add(amount)
			f.held[holder] = held
			if kept && keep(holder) && canFold(leak, holder) {
				f.under[holder] = append(f.under[holder], partOf(leak, amount))
				rest.Bytes, rest.Blocks = rest.Bytes-portion.Bytes, rest.Blocks-portion.Blocks
			}
		}
		if kept && (rest.Blocks > 0 || rest.Bytes > 0 || leak.LostWith == nil) {
			f.standing = append(f.standing, partOf(leak, rest))
		}
	}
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

// attach gives an entry what its leaks hold.
func (f *folding) attach(e *Entry, same *mistakes) {
	var under []*model.Leak
	var held model.Amount
	for _, leak := range e.Leaks {
		under = append(under, f.under[leak]...)
		held.Add(f.held[leak])
	}
	if held.Blocks > 0 {
		e.IndirectBytes, e.IndirectBlocks = held.Bytes, held.Blocks
	}
	if under != nil {
		e.Holds = Group(under, same.heldKey)
	}
}
