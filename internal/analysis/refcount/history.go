package refcount

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/elffile"
)

const (
	// kept is how many of the last changes are reported.
	kept = 8
	// maxStores bounds the cost of a history, since each store stops the program.
	maxStores = 10_000
)

// A History follows the count of one block.
type History struct {
	Counter
	// Address is that of the count.
	Address uint64

	memory  proc.Reader
	count   int64
	changes []change
	stores  int
	// isIrregular is set once the count has changed by more than one.
	isIrregular bool
}

type change struct {
	from, to int64
	stack    frames.Stack
}

// NewHistory starts the history of the counter of the object at an address.
func NewHistory(c Counter, object uint64, memory proc.Reader) *History {
	h := &History{Counter: c, Address: object + c.Offset, memory: memory}
	h.count = h.read()
	return h
}

// read returns 0 if the process has gone.
func (h *History) read() int64 {
	var word [8]byte
	if h.memory.Read(word[:h.Size], h.Address) != nil {
		return 0
	}
	return int64(elffile.SignExtend(binary.LittleEndian.Uint64(word[:]), 8*h.Size)) + h.bias
}

// Stored takes note of a store to the count, whose stack it asks for only if the count has changed.
func (h *History) Stored(stack func() frames.Stack) {
	const maxFrames = 64
	h.stores++
	from, to := h.count, h.read()
	if from == to {
		return
	}
	h.count, h.isIrregular = to, h.isIrregular || max(to-from, from-to) != 1
	calls := stack()
	h.changes = append(h.changes, change{from, to, slices.Clone(calls[:min(len(calls), maxFrames)])})
	h.changes = h.changes[max(len(h.changes)-kept, 0):]
}

// IsSpent reports whether the history has cost all that it may, or has shown a guess to be wrong.
func (h *History) IsSpent() bool { return h.stores >= maxStores || h.IsGuess && h.isIrregular }

// IsPromising reports whether a history that has been cut short is worth another run.
func (h *History) IsPromising() bool {
	const maxLikely = 16
	left := h.read()
	isLikely := slices.Contains([]string{"", "ref", "rc"}, plainName(h.Member)) && left <= maxLikely
	return left > 0 && (!h.IsGuess || isLikely)
}

// References returns the count as it is now, or nil if it does not look like that of a leaked block. isWhole says that
// every store has been seen. Without that the last changes are not known, and none is given.
func (h *History) References(isWhole bool, symbolize func(frames.Stack) []model.Frame) *model.References {
	r := &model.References{Member: h.Member, Left: h.read(), Changes: []model.CountChange{}}
	isTold := false
	for _, c := range h.changes {
		if isWhole {
			stack := symbolize(c.stack)
			r.Changes = append(r.Changes, model.CountChange{From: c.from, To: c.to, Stack: stack})
			isTold = isTold || len(stack) > 0 && countsReferences(&stack[0])
		}
	}
	// A guess from a library's layout has no name to mislead, and regular changes are enough to bear it out.
	isBorneOut := !h.isIrregular && (isTold || h.Member == "" && len(r.Changes) > 0)
	if r.Left <= 0 || h.IsGuess && !isBorneOut {
		return nil
	}
	return r
}
