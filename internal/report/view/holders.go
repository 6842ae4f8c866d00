package view

import (
	"iter"

	"memtrack/internal/model"
)

// holders finds the definite leaks that hold an indirect one.
type holders struct {
	numbered map[holderRef]*model.Leak
	// unnumbered is for a report that was saved without HolderID. It has a holder under the key of each of its frames,
	// or nil where several have that frame.
	unnumbered map[frameRef]*model.Leak
}

type holderRef struct{ process, id int }

type frameRef struct {
	process int
	line    string
}

func holdersOf(run *model.Run) holders {
	h := holders{map[holderRef]*model.Leak{}, map[frameRef]*model.Leak{}}
	for _, leak := range Leaks(run, func(leak *model.Leak) bool { return leak.Kind == model.Definite }) {
		if leak.HolderID != 0 {
			h.numbered[holderRef{leak.Process, leak.HolderID}] = leak
			continue
		}
		for i := 0; leak.IndirectBytes > 0 && i < len(leak.Stack); i++ {
			ref := frameRef{leak.Process, leak.Stack[i].LineKey()}
			if other, taken := h.unnumbered[ref]; taken && other != leak {
				h.unnumbered[ref] = nil
			} else {
				h.unnumbered[ref] = leak
			}
		}
	}
	return h
}

// of yields each holder of a leak, with the part of the leak that it holds.
func (h holders) of(leak *model.Leak) iter.Seq2[*model.Leak, model.Amount] {
	return func(yield func(*model.Leak, model.Amount) bool) {
		if leak.Kind != model.Indirect {
			return
		}
		if holder := h.byChain(leak); holder != nil {
			yield(holder, model.Amount{Bytes: leak.Bytes, Blocks: leak.Blocks})
			return
		}
		for _, portion := range leak.LostWith {
			holder := h.numbered[holderRef{leak.Process, portion.HolderID}]
			if holder != nil && !yield(holder, model.Amount{Bytes: portion.Bytes, Blocks: portion.Blocks}) {
				return
			}
		}
	}
}

// byChain returns the holder of a leak that was saved without LostWith, if its chain leaves no doubt: the chain must
// lead to all of the blocks, from a line that only one holder has.
func (h holders) byChain(leak *model.Leak) *model.Leak {
	chain := leak.HeldBy
	if leak.LostWith != nil || len(chain) == 0 || chain[0].Frame == nil || chain[len(chain)-1].Count != leak.Blocks {
		return nil
	}
	return h.unnumbered[frameRef{leak.Process, chain[0].Frame.LineKey()}]
}
