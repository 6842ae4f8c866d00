package symbol

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
)

// This file recognises the functions that allocate or free memory of any type, and so cannot know what a block is.

// SkipAllocators returns the index of the first frame of an allocation stack that knows what the block is, as a
// constructor does. Those before it take a size and hand on a void pointer. objectOf returns a frame's module, or nil.
func SkipAllocators(stack []model.Frame, objectOf func(module string) *Object) int {
	isNumber := func(t *ctype.Type) bool { return t != nil && t.Kind == ctype.Scalar }
	at := 0
	for ; at < min(stack[0].ActsFor, len(stack)-1); at++ {
		if frame := &stack[at]; !frame.IsHook() && !isStandardCode(frame) {
			p := declarations{objectOf(frame.Module)}.of(frame)
			if !isVoidPointer(p.Result) || !slices.ContainsFunc(p.Parameters, isNumber) {
				break
			}
		}
	}
	return at
}

// NoteReleaser sets ActsFor in the stack of a call of free, so that it passes over the program's own wrappers of free.
// Such a function takes a void pointer and does not look inside, so it cannot know what the block holds. objectOf
// returns a frame's module, or nil.
func NoteReleaser(stack []model.Frame, objectOf func(module string) *Object) {
	at := 0
	for at < len(stack)-1 && (stack[at].IsHook() || isStandardCode(&stack[at]) ||
		wrapsFree(objectOf(stack[at].Module), &stack[at])) {
		at++
	}
	if len(stack) > 0 {
		stack[0].ActsFor = at
	}
}

func wrapsFree(o *Object, frame *model.Frame) (wraps bool) {
	address, p := uint64(frame.Address), declarations{o}.of(frame)
	candidates := argumentsThat(p, isVoidPointer)
	if frame.Inlined && candidates != 0 {
		// The arguments of an inlined function cannot be followed. One that has a result does more than free.
		isObject := func(t *ctype.Type) bool { return t.Pointee() != nil && t.Pointee().Size > arch.WordSize }
		return (p.Result == nil || isVoidPointer(p.Result)) && !declarations{o}.hasVariable(frame, isObject)
	}
	if candidates != 0 {
		o.custodies.use(o, func(cache *custodies) { wraps = cache.tracer.OnlyPassesOn(address, candidates) })
	}
	return wraps
}
