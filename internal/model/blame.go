package model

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

// A Purpose says what a blamed frame is shown as, which decides the ranks that apply.
type Purpose uint8

// The purposes.
const (
	// ForFinding is the line that a report marks. It prefers a frame with a source line, and skips no wrappers.
	ForFinding Purpose = iota
	// ForSite is the name of a profile's site. It skips wrappers and the standard libraries.
	ForSite
	// ForBlock is the name of a block in a chain of pointers. It skips wrappers.
	ForBlock
)

// Blame is the rule by which every command and format picks the one frame that stands for a stack: the innermost
// frame of the highest rank. The zero value picks the frame that a report marks.
//
// Fingerprints do not depend on this rule, so changing it invalidates no baseline.
type Blame struct {
	For Purpose
	// Whose ranks the frames of a stack whose Own fields are not set yet. It may be nil.
	Whose func(*Frame) Rank
	// InRepository reports whether a CI service can annotate a source file. It may be nil.
	InRepository func(file string) bool
	// Wrappers remembers which functions are wrappers, so that each name is parsed once. It may be nil.
	Wrappers map[string]bool
}

func (b Blame) isWrapper(f *Frame) bool {
	is, known := b.Wrappers[f.Function]
	if !known {
		is = f.isWrapper()
		if b.Wrappers != nil {
			b.Wrappers[f.Function] = is
		}
	}
	return is
}

// Rank returns the rank of one frame.
func (b Blame) Rank(f *Frame) Rank {
	rank := RankForeign
	switch {
	case b.Whose != nil:
		rank = b.Whose(f)
	case f.Own && b.For == ForFinding:
		rank = RankOwn
	case f.IsHook():
		rank = RankHook
	case f.Own:
		rank = RankOwn
	}
	switch {
	case rank == RankHook:
		return rank
	case b.For == ForSite && f.isRuntime(), b.For != ForFinding && b.isWrapper(f):
		return RankWrapper
	case b.For != ForFinding || rank != RankOwn || !f.HasLine():
		return rank
	case b.InRepository != nil && b.InRepository(f.File):
		return RankRepository
	}
	return RankOwnLine
}

// topRank is the highest that Rank can return. A search stops there, because ranking a frame parses its name.
func (b Blame) topRank() Rank {
	if b.For == ForFinding {
		return RankRepository
	}
	return RankOwn
}

// Frame returns the index of the frame to blame, or -1 for an empty stack.
func (b Blame) Frame(stack []Frame) int {
	best, bestRank := -1, RankHook
	for i := 0; i < len(stack) && bestRank < b.topRank(); i++ {
		if rank := b.Rank(&stack[i]); best < 0 || rank > bestRank {
			best, bestRank = i, rank
		}
	}
	switch {
	case b.For == ForFinding && bestRank < RankOwn:
		return min(1, len(stack)-1) // The caller of the allocation function.
	case b.For == ForBlock && bestRank <= RankWrapper:
		return len(stack) - 1
	}
	return best
}

// A CallBlamer applies [Blame], with [ForSite], to the calls of one profile. It ranks each frame once, however many
// stacks share it. The profile may grow between uses. The zero value is ready to use.
type CallBlamer struct{ ranks []Rank }

// Call returns the call to blame for the stack that starts at call. It is negative for an empty stack.
func (c *CallBlamer) Call(p *Profile, call int32) int32 {
	blame := Blame{For: ForSite}
	for i := len(c.ranks); i < len(p.Frames); i++ {
		c.ranks = append(c.ranks, blame.Rank(&p.Frames[i]))
	}
	best := call
	for ; call >= 0 && c.ranks[p.Calls[best].Frame] < blame.topRank(); call = p.Calls[call].Caller {
		if c.ranks[p.Calls[call].Frame] > c.ranks[p.Calls[best].Frame] {
			best = call
		}
	}
	return best
}
