package view

import (
	"iter"
	"maps"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// holders finds the definite leaks that hold an indirect one.
type holders struct {
	numbered map[holderRef]*model.Leak
	// guessed is for a report that was saved without LostWith. See [guessHolders].
	guessed map[*model.Leak]*model.Leak
}

type holderRef struct{ process, id int }

func holdersOf(run *model.Run) holders {
	h := holders{map[holderRef]*model.Leak{}, guessHolders(run)}
	isHolder := func(leak *model.Leak) bool { return leak.Kind == model.Definite && leak.HolderID != 0 }
	for _, leak := range Leaks(run, isHolder) {
		h.numbered[holderRef{leak.Process, leak.HolderID}] = leak
	}
	return h
}

// of yields each holder of a leak, with the part of the leak that it holds.
func (h holders) of(leak *model.Leak) iter.Seq2[*model.Leak, model.Amount] {
	return func(yield func(*model.Leak, model.Amount) bool) {
		if leak.Kind != model.Indirect {
			return
		}
		if holder := h.guessed[leak]; holder != nil {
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

// guessHolders finds the holders of indirect leaks by their chains, where those leave no doubt: a chain must start at a
// line that only one holder has, and the leaks that a holder gets must add up to its IndirectBytes.
func guessHolders(run *model.Run) map[*model.Leak]*model.Leak {
	type line struct {
		process int
		key     string
	}
	candidates := map[line][]*model.Leak{}
	for _, leak := range Leaks(run, func(leak *model.Leak) bool { return leak.IndirectBytes > 0 && leak.HolderID == 0 }) {
		for _, key := range lists.Distinct(lists.Map(leak.Stack, func(f model.Frame) string { return f.LineKey() })) {
			candidates[line{leak.Process, key}] = append(candidates[line{leak.Process, key}], leak)
		}
	}
	guessed, bytes := map[*model.Leak]*model.Leak{}, map[*model.Leak]uint64{}
	hasOnlyChain := func(leak *model.Leak) bool {
		return leak.Kind == model.Indirect && leak.LostWith == nil && len(leak.HeldBy) > 0 && leak.HeldBy[0].Frame != nil
	}
	for _, leak := range Leaks(run, hasOnlyChain) {
		if found := candidates[line{leak.Process, leak.HeldBy[0].Frame.LineKey()}]; len(found) == 1 {
			guessed[leak] = found[0]
			bytes[found[0]] += leak.Bytes
		}
	}
	maps.DeleteFunc(guessed, func(_, holder *model.Leak) bool {
		return holder.Kind != model.Definite || bytes[holder] != holder.IndirectBytes
	})
	return guessed
}
