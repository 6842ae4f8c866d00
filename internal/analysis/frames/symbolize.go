package frames

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// maxShown bounds the calls of a symbolized stack.
const maxShown = 128

// Symbolize returns a stack's functions and lines, as a report shows them. A stack that starts inside memtrack starts
// with the hook that the program called. Functions that have ended with a tail call are put back where the code leaves
// no doubt of them.
func (in *Inspector) Symbolize(stack Stack) (functions []model.Frame) {
	stack, hook := in.programFrames(stack)
	if hook != nil {
		inlined := hook.functions()
		outermost := inlined[len(inlined)-1]
		outermost.File, outermost.Line = "", 0
		// After a call through a pointer, only the function that the hook has jumped to is known, such as mt_free.
		outermost.Function = strings.TrimPrefix(outermost.Function, "mt_")
		functions = append(functions, outermost)
	}
	for i := range stack[:min(len(stack), maxShown)] {
		functions = append(functions, stack[i].functions()...)
	}
	return functions
}

// functions returns the function at the frame's site, followed by those that it is inlined into.
func (f *Frame) functions() []model.Frame {
	if f.Module == nil {
		return []model.Frame{{Address: model.Address(f.Site())}}
	}
	return f.Module.Object.Frames(f.Site() - f.Module.Bias)
}

// Function returns the name of the frame's function, or "".
func (f *Frame) Function() string {
	inlined := f.functions()
	return inlined[len(inlined)-1].Function
}

// Allocation returns what the code tells of the type of a block, given the stack of a thread that is allocating it.
func (in *Inspector) Allocation(whole Stack) *symbol.Allocation {
	stack, hook := in.programFrames(whole)
	var function string
	if hook != nil {
		inlined := hook.functions()
		function = cmp.Or(inlined[len(inlined)-1].LinkageName, hook.Function())
	}
	var calls []symbol.Call
	for _, f := range stack {
		if f.Module != nil && !f.isElided() {
			calls = append(calls, symbol.Call{Object: f.Module.Object, Address: f.Site() - f.Module.Bias})
		}
	}
	return symbol.Allocated(function, calls)
}

// IsHook reports whether the frame is in memtrack's own library.
func (f *Frame) IsHook() bool { return isHook(f.Module) }

func isHook(module *place.Module) bool {
	return module != nil && (&model.Frame{Module: module.Path}).IsHook()
}

func (f *Frame) inLibc() bool { return f.Module != nil && libc.IsLibrary(f.Module.Path) }

// programFrames returns a stack without memtrack's frames and libc's start-up code, but with its tail calls. If the
// thread is inside a hook, that is returned too.
func (in *Inspector) programFrames(whole Stack) (stack Stack, hook *Frame) {
	whole = whole[:in.withoutStart(whole)]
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
			elided, entry := in.tailCalls(&whole[i], &whole[i-1])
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
func (in *Inspector) withoutStart(stack Stack) int {
	inLibc := slices.IndexFunc(stack, func(f Frame) bool { return f.inLibc() })
	if inLibc < 0 {
		return len(stack)
	}
	last := &stack[len(stack)-1]
	if at := in.siteAt(last.Module, last.Site()); !at.hasRow || !at.row.IsOutermost() {
		return len(stack)
	}
	layout := &wire.Layout{Libc: stack[inLibc].Module.Range}
	return in.layout.CLibrary.TrimStartFrames(layout, len(stack), func(i int) (uint64, string) {
		if stack[i].Module == nil {
			return stack[i].PC, ""
		}
		return stack[i].PC, stack[i].Module.Path
	})
}
