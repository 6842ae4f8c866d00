package frames

import (
	"slices"

	"memtrack/wire"
)

// A callFinder turns the frames that are on a stack into the calls that the program's source has made.
type callFinder struct{ in *Inspector }

// find returns a stack without memtrack's frames and libc's start-up code, but with its tail calls. If the
// thread is inside a hook, that is returned too.
func (c callFinder) find(whole Stack) (stack Stack, hook *Frame) {
	whole = whole[:c.withoutStart(whole)]
	whole = whole[:min(len(whole), 2*maxShown)]
	first := 0
	for i := 0; i < len(whole) && (whole[i].IsHook() || whole[i].inLibc()); i++ {
		if whole[i].IsHook() {
			first, hook = i+1, new(whole[i])
		}
	}
	for i := first; i < len(whole); i++ {
		if whole[i].IsHook() {
			continue
		}
		if i > 0 {
			elided, entry := c.tailCalls(&whole[i], &whole[i-1])
			stack = append(stack, elided...)
			// A hook may itself have ended with a tail call, so it goes by the function that the program called.
			if i == first && entry != 0 {
				hook.PC, hook.IsInterrupted, hook.justRan = entry, true, false
			}
		}
		stack = append(stack, whole[i])
	}
	return stack, hook
}

// withoutStart returns how many frames there are up to main, or up to a thread's start function.
func (c callFinder) withoutStart(stack Stack) int {
	inLibc := slices.IndexFunc(stack, func(f Frame) bool { return f.inLibc() })
	if inLibc < 0 {
		return len(stack)
	}
	last := &stack[len(stack)-1]
	if at := c.in.siteAt(last.Module, last.Site()); !at.hasRow || !at.row.IsOutermost() {
		return len(stack)
	}
	layout := &wire.Layout{Libc: stack[inLibc].Module.Range}
	return c.in.layout.CLibrary.TrimStartFrames(layout, len(stack), func(i int) (uint64, string) {
		if stack[i].Module == nil {
			return stack[i].PC, ""
		}
		return stack[i].PC, stack[i].Module.Path
	})
}
