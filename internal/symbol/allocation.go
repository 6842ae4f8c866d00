package symbol

import (
	"slices"
	"strings"

	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/flow"
)

// maxWrappers bounds how many functions a block is followed out of.
const maxWrappers = 8

// A Call is a frame of a stack.
type Call struct {
	// Object is nil for generated code.
	Object *Object
	// Address is an ELF virtual address inside the call instruction, as arch.CallSite gives.
	Address uint64
}

// An Allocation is the evidence about the type of a site's blocks, taken from the code around the allocating call.
type Allocation struct {
	function string
	clues    []flow.Clue
	// element is the T of std::allocator<T>, and class is the class whose vtable pointer is stored in the block.
	element, class *ctype.Type
	// disguised is set if the clues may be about only a part of the block.
	disguised bool
	size      flow.Size
}

// Allocated studies an allocation stack. function is the linkage name of the allocation function, and the stack starts
// with its caller.
func Allocated(function string, stack []Call) *Allocation {
	a := &Allocation{function: function, size: flow.Size{Stride: 1, Argument: sizeArgument(function)}}
	for depth, call := range stack[:min(len(stack), maxWrappers)] {
		found := call.study(depth == 0 && function == "posix_memalign")
		if found == nil {
			break
		}
		if a.size.Argument > 0 {
			a.size = found.Arguments[a.size.Argument-1]
		}
		a.clues = append(a.clues, found.Clues...)
		a.element = found.Element
		if found.Virtual {
			a.class, a.disguised = found.Class, found.Class == nil
		}
		// A wrapper that returns only an inner address has kept a header, so its caller's type is not the block's.
		a.disguised = a.disguised || found.Inside && !found.Returned && !a.isNewArray()
		if !found.Returned || a.element != nil || a.class != nil {
			break
		}
	}
	return a
}

// sizeArgument returns which argument is the size, counting from 1, or 0 if the size is a product of two.
func sizeArgument(function string) int {
	switch function {
	case "calloc", "reallocarray":
		return 0
	case "realloc", "rallocx", "aligned_alloc", "memalign":
		return 2
	case "posix_memalign":
		return 3
	}
	return 1
}

func (a *Allocation) isNewArray() bool { return strings.HasPrefix(a.function, "_Zna") }

// Type returns the type of a whole block of that size, which may be an array, or nil.
func (a *Allocation) Type(size uint64) *ctype.Type {
	switch {
	case a.element != nil && a.element.Size > 0 && size > a.element.Size && size%a.element.Size == 0:
		return ctype.ArrayOf(a.element, size/a.element.Size)
	case a.element != nil:
		return a.element.Fill(size)
	case a.disguised:
		return nil
	case a.class != nil && a.class.Size == size:
		return a.class
	}
	t, declared := a.pointeeAt(0)
	if t == nil && a.isNewArray() {
		return a.countedArray(size)
	}
	whole := t.Fill(size)
	switch {
	case whole == nil, a.class != nil && !ctype.Same(a.class, t):
		return nil
	case whole == t && (declared || t.Kind != ctype.Scalar), a.isNewArray() && (declared || t.Kind == ctype.Struct):
		return whole
	case !declared || !a.mayBeArrayOf(t):
		return nil
	}
	return whole
}

// Head returns the type of the object at the start of a block that is no array, or nil. Other data may follow it.
func (a *Allocation) Head(size uint64) *ctype.Type {
	t := a.Type(size)
	if t == nil && !a.disguised && a.element == nil {
		t, _ = a.pointeeAt(0)
	}
	if t == nil || t.Kind != ctype.Struct || t.Size > size {
		return nil
	}
	return t
}

// mayBeArrayOf rules out a block that is one t followed by other data, and only by chance a multiple of t's size.
func (a *Allocation) mayBeArrayOf(t *ctype.Type) bool {
	if strings.HasPrefix(a.function, "_Znw") {
		return false
	}
	if t.Kind == ctype.Struct && a.size.Offset != 0 && a.size.Stride%t.Size != 0 {
		return false
	}
	return !slices.ContainsFunc(a.clues, func(c flow.Clue) bool {
		return c.Offset >= t.Size && !c.Type.IsByte() && !t.Holds(c.Type, c.Offset%t.Size)
	})
}

// pointeeAt returns the type that explains every clue about an offset, or nil. declared is false if only parameters
// have that type, which is weaker evidence.
func (a *Allocation) pointeeAt(offset uint64) (t *ctype.Type, declared bool) {
	clues := slices.DeleteFunc(slices.Clone(a.clues), func(c flow.Clue) bool { return c.Offset != offset })
	for _, c := range clues {
		if t == nil || t.IsByte() && !c.Type.IsByte() || c.Type.Holds(t, 0) {
			t = c.Type
		}
	}
	for _, c := range clues {
		if !explains(t, c.Type) {
			return nil, false
		}
		declared = declared || !c.Passed && explains(c.Type, t)
	}
	return t, declared
}

// explains reports whether a pointer to whole can also be used as one to part.
func explains(whole, part *ctype.Type) bool {
	areLikeScalars := whole.Kind == ctype.Scalar && part.Kind == ctype.Scalar && whole.Size == part.Size
	return whole.Holds(part, 0) || part.IsByte() || areLikeScalars
}

// countedArray returns the type of a block in which new[] has put the count before elements that have destructors.
func (a *Allocation) countedArray(size uint64) *ctype.Type {
	const minCookie, maxCookie = 8, 64
	for cookie := uint64(minCookie); cookie <= maxCookie && cookie < size; cookie *= 2 {
		t, declared := a.pointeeAt(cookie)
		if declared && t.Kind == ctype.Struct && t.Size > 0 && (size-cookie)%t.Size == 0 {
			whole := ctype.ArrayOf(t, (size-cookie)/t.Size)
			whole.Cookie, whole.Size = cookie, size
			return whole
		}
	}
	return nil
}
