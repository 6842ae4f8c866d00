package inject

import (
	"cmp"
	"slices"
	"sync"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
)

// nearCalls is how many of a stack's innermost calls say which code handles its failure first.
const nearCalls = 4

// A Stack stands for all that differ from it only in the depth of a recursion. It has the first allocation of the
// first process that had one of them.
type Stack struct {
	ID StackID
	// Process is the number of a tracee.
	Process uint64
	Thread  uint32
	Ordinal uint64
	// InOwnModule is set if a module of the user's asked for the block.
	InOwnModule bool
	// Near is equal for stacks that start with the same few calls.
	Near uint64

	isWanted bool
}

// A Survey lists the distinct stacks of a run. It is safe for concurrent use.
type Survey struct {
	// Wants reports whether a stack is to be listed. If it is nil, none is.
	Wants func(stack []model.Frame) bool

	mu     sync.Mutex // Guards stacks.
	stacks map[uint64]Stack
}

// A Process is what a survey needs of one that has ended.
type Process struct {
	Number     uint64
	Executable string
	Stacks     *stacks.Tree
	Offers     []ledger.Offer
	// Describe returns an offer's frames, and its [Stack.InOwnModule].
	Describe func(ledger.Offer) (stack []model.Frame, inOwnModule bool)
}

// Add takes the stacks of a process.
func (s *Survey) Add(p Process) {
	if s.Wants == nil {
		return
	}
	for _, offer := range p.Offers {
		frames, _ := p.Stacks.Stack(offer.Stack)
		calls := withoutRecursion(frames)
		key := hashFrames(p.Stacks, calls, p.Executable)
		if !s.put(key, p.Number, nil) {
			continue
		}
		described, inOwnModule := p.Describe(offer)
		s.put(key, p.Number, &Stack{
			ID: IDOf(p.Stacks, offer.Stack, p.Executable), Process: p.Number, Thread: offer.Thread, Ordinal: offer.Ordinal,
			Near:        hashFrames(p.Stacks, calls[:min(len(calls), nearCalls)], p.Executable),
			InOwnModule: inOwnModule, isWanted: s.Wants(described),
		})
	}
}

// put reports whether a process is the first to have a stack so far. If so, it keeps the stack, unless that is nil.
func (s *Survey) put(key, process uint64, stack *Stack) (isFirst bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known, found := s.stacks[key]; found && known.Process <= process {
		return false
	}
	if s.stacks == nil {
		s.stacks = map[uint64]Stack{}
	}
	if stack != nil {
		s.stacks[key] = *stack
	}
	return true
}

// Stacks returns the wanted stacks, by process, thread and ordinal.
func (s *Survey) Stacks() (wanted []Stack) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stack := range s.stacks {
		if stack.isWanted {
			wanted = append(wanted, stack)
		}
	}
	slices.SortFunc(wanted, func(a, b Stack) int {
		return cmp.Or(cmp.Compare(a.Process, b.Process), cmp.Compare(a.Thread, b.Thread),
			cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.ID, b.ID))
	})
	return wanted
}
