package symbol

import (
	"iter"

	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/flow"
)

// Keeper returns the index of the first function that keeps or drops the blocks of an allocation stack. It counts the
// inlined functions too, and from 0 for the caller of the allocation function, whose linkage name is allocator.
// ok is false if no code could be read.
func Keeper(allocator string, calls iter.Seq[Call]) (index int, ok bool) {
	s := search{got: flow.AsResult(), incidental: -1, storer: -1, dropper: -1}
	if allocator == "posix_memalign" {
		s.got = flow.ThroughArgument(1)
	}
	inner, inLibrary := Call{}, false
	for call := range calls {
		if call.Object != nil && libc.IsLibrary(call.Object.key.path) {
			if inner != (Call{}) { // A callback or a thread has returned the block.
				break
			}
			frames := call.Object.Frames(call.Address)
			s.passed, inLibrary = s.passed+len(frames), true
			s.got = libraryHandover(frames[len(frames)-1].Function)
			continue
		}
		// The function that was called may have jumped on to one that has no name.
		if inLibrary && s.got.IsNone() && call.Object != nil {
			s.got = libraryHandover(call.importedCallee())
		}
		inLibrary = false
		if s.got.IsNone() {
			return s.passed, true
		}
		c := call.custody(inner, s.got, s.pointee)
		ok = ok || c.isRead
		if c.keeper < c.functions {
			return s.settle(c), ok
		}
		s.pass(c)
		inner = call
	}
	return s.settle(&custody{}), ok
}

// A search follows a block outward through a stack. Some functions may or may not have handed it on, and only what
// their callers do with it settles that. It remembers the index of each such function, or -1.
type search struct {
	got     flow.Handover
	pointee *ctype.Type
	// passed counts the functions so far.
	passed int
	// incidental is the keeper if a function has left the block in the result register only by chance.
	incidental int
	// storer has both stored the block and returned it.
	storer   int
	inStatic bool
	// dropper returns the block on one path and drops it on another.
	dropper int
	isRare  bool
}

// pass goes over a call whose functions all can hand the block on.
func (s *search) pass(c *custody) {
	first, outermost := s.passed, s.passed+c.functions-1
	ifVoid := *c
	ifVoid.keeper, ifVoid.Outcomes = c.functions-1, c.Outcomes&^flow.Returned|flow.Dropped
	keeperIfVoid := s.settle(&ifVoid)
	s.passed, s.got, s.pointee = outermost+1, c.Handover, c.pointee
	if !c.isRead {
		s.got = flow.AsResult()
	}
	if c.Used {
		s.incidental = -1
	}
	// Where the code leaves a doubt, a name such as xmalloc settles it.
	if c.hasWrapperName || c.isStandard {
		return
	}
	if c.Incidental && s.incidental < 0 {
		s.incidental = keeperIfVoid
	}
	if c.AlsoStored && s.storer < 0 {
		s.storer, s.inStatic = outermost, c.InStatic
	}
	if c.LeakAt != 0 && (s.dropper < 0 || s.isRare && !c.LeakIsRare) {
		s.dropper, s.isRare = first+c.dropper, c.LeakIsRare
	}
}

// settle returns the keeper, given the first call that does not hand the block on.
func (s *search) settle(c *custody) int {
	ignores := c.isRead && !c.Used
	switch {
	case s.incidental >= 0 && ignores:
		return s.incidental
	case s.dropper >= 0 && s.isDropperLikelier(c):
		return s.dropper
	case s.storer >= 0 && (ignores || s.inStatic && c.Outcomes&(flow.Stored|flow.Freed) == 0):
		return s.storer
	}
	return s.passed + c.keeper
}

// isDropperLikelier weighs a path that can only leak against the caller that would have got the block otherwise.
func (s *search) isDropperLikelier(caller *custody) bool {
	if s.isRare { // Allocations seldom fail, so the caller must be beyond suspicion.
		return caller.Outcomes&^flow.Given == flow.Freed
	}
	// A caller that wants nothing of the block expects the call to fail, as a test of bad input does.
	return caller.Outcomes&flow.Dropped == 0 || caller.Outcomes == flow.Dropped && !caller.Accessed
}
