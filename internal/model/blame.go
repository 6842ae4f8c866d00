package model

import "slices"

// A Rank says how much a frame tells the user about an allocation. Higher is better.
type Rank uint8

// The ranks.
const (
	RankHook       Rank = iota // memtrack's allocation function.
	RankWrapper                // Code that allocates only for its callers, such as xmalloc or std::vector.
	RankForeign                // Any other code that is not the user's.
	RankExecutable             // The executable, where that is not the user's.
	RankOwn                    // The user's code.
	RankOwnLine                // The user's code, with a source line.
	RankRepository             // The user's code, with a source line in the repository.
)

// Blame is the rule by which every command and format picks the one frame that stands for a stack. It passes over the
// functions that only hand the block on, and takes the innermost frame of the highest rank among the rest.
//
// [Frame.ActsFor] says which functions hand the block on. In a stack that lacks it, their names must tell.
// Fingerprints do not depend on this rule, so changing it invalidates no baseline.
type Blame struct {
	// Whose ranks the frames of a stack whose Own fields are not set yet. It may be nil.
	Whose func(*Frame) Rank
	// InRepository reports whether a CI service can annotate a source file. It may be nil.
	InRepository func(file string) bool
}

// owner ranks a frame by whose code it is, and by what is known of its source.
func (b Blame) owner(f *Frame) Rank {
	rank := RankForeign
	switch {
	case b.Whose != nil:
		rank = b.Whose(f)
	case f.Own:
		rank = RankOwn
	case f.IsHook():
		rank = RankHook
	}
	switch {
	case rank != RankOwn || !f.HasLine():
		return rank
	case b.InRepository != nil && b.InRepository(f.File):
		return RankRepository
	}
	return RankOwnLine
}

// Rank returns the rank of one frame. If byName is set, a function with the name of a wrapper counts as one.
func (b Blame) Rank(f *Frame, byName bool) Rank {
	rank := b.owner(f)
	// A source line of the user's settles whose code it is, even in a namespace such as core.
	if rank > RankWrapper && (rank < RankOwnLine && f.IsRuntime() || byName && f.HasWrapperName()) {
		return RankWrapper
	}
	return rank
}

// Frame returns the index of the frame to blame, or -1 for an empty stack.
func (b Blame) Frame(stack []Frame) int {
	if len(stack) == 0 {
		return -1
	}
	top := RankOwnLine
	if b.InRepository != nil {
		top = RankRepository
	}
	return pickFrame(len(stack), stack[0].ActsFor, top, func(i int, toBeat Rank) Rank {
		if b.owner(&stack[i]) <= toBeat { // This spares parsing the frame's name.
			return RankHook
		}
		return b.Rank(&stack[i], stack[0].ActsFor == 0)
	})
}

// pickFrame is the rule itself, for a stack of that length. rank may give any low rank to a frame that is no better
// than toBeat.
func pickFrame(length, actsFor int, top Rank, rank func(i int, toBeat Rank) Rank) int {
	keeper := max(0, min(actsFor, length))
	best, bestRank := min(keeper, length-1), RankHook
	for i := keeper; i < length && bestRank < top; i++ {
		if r := rank(i, bestRank); r > bestRank {
			best, bestRank = i, r
		}
	}
	// A callback may hand the block to a library, with no code of the user's further out. It is then the last of theirs
	// that had the block.
	for i := keeper - 1; i >= 0 && bestRank < RankOwn; i-- {
		if r := rank(i, bestRank); r > bestRank {
			best, bestRank = i, r
		}
	}
	return best
}

// AllocatingFrame returns the index of the user's innermost frame, wrapper or not, or -1 for an empty stack. Code hosts
// store identities that are made from it, so its result must never change.
func (b Blame) AllocatingFrame(stack []Frame) int {
	best, bestRank := min(1, len(stack)-1), RankExecutable
	for i := range stack {
		if rank := b.owner(&stack[i]); rank > bestRank {
			best, bestRank = i, rank
		}
	}
	return best
}

// Blamed returns the index in Stack of the frame that reports mark, or -1 if the place is not known. That is the
// user's innermost frame, other than a mere wrapper of free. inRepository is as in [Blame], and may be nil.
func (l *Loss) Blamed(inRepository func(file string) bool) int {
	if !l.IsPlaced() {
		return -1
	}
	return Blame{InRepository: inRepository}.Call(l.Stack)
}

// Call is [Blame.Frame] for a stack that does not allocate. Names say nothing there, since a function such as
// pool_alloc can lose or misuse a pointer like any other.
func (b Blame) Call(stack []Frame) int {
	if len(stack) == 0 {
		return -1
	}
	rank := func(i int, _ Rank) Rank { return b.Rank(&stack[i], false) }
	return pickFrame(len(stack), stack[0].ActsFor, RankRepository, rank)
}

// A CallBlamer applies [Blame] to the calls of one profile. It ranks each frame once, however many stacks share it.
// The profile may grow between uses. The zero value is ready to use.
type CallBlamer struct {
	// ranks and ranksByName hold each frame's rank plus one, or 0 until that is needed.
	ranks, ranksByName []Rank
	stack              []int32
}

// Call returns the call to blame for the stack that starts at call. It is negative for an empty stack.
func (c *CallBlamer) Call(p *Profile, call int32) int32 {
	if call < 0 {
		return call
	}
	actsFor, ranks := p.Frames[p.Calls[call].Frame].ActsFor, &c.ranks
	if actsFor == 0 {
		ranks = &c.ranksByName
	}
	if missing := len(p.Frames) - len(*ranks); missing > 0 {
		*ranks = slices.Grow(*ranks, missing)[:len(p.Frames)]
	}
	for c.stack = c.stack[:0]; call >= 0; call = p.Calls[call].Caller {
		c.stack = append(c.stack, call)
	}
	return c.stack[pickFrame(len(c.stack), actsFor, RankOwnLine, func(i int, _ Rank) Rank {
		frame := p.Calls[c.stack[i]].Frame
		if (*ranks)[frame] == 0 {
			(*ranks)[frame] = 1 + Blame{}.Rank(&p.Frames[frame], actsFor == 0)
		}
		return (*ranks)[frame] - 1
	})]
}
