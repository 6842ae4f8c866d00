package frames

import (
	"cmp"
	"strings"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol"
)

// maxShown bounds the calls of a symbolized stack.
const maxShown = 128

// Symbolize returns a stack's functions and lines, as a report shows them. A stack that starts inside memtrack starts
// with the hook that the program called. Functions that have ended with a tail call are put back where the code leaves
// no doubt of them.
func (in *Inspector) Symbolize(stack Stack) (functions []model.Frame) {
	stack, hook := callFinder{in}.find(stack)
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
	if hook != nil && releases(functions[0].Function) {
		symbol.NoteReleaser(functions, stack.objectOf)
	}
	return functions
}

// releases reports whether a hook is one that frees a block.
func releases(hook string) bool {
	return strings.Contains(hook, "free") || strings.Contains(hook, "realloc") ||
		strings.Contains(hook, "delete")
}

// objectOf returns the file of the stack's module that has a path, or nil.
func (s Stack) objectOf(path string) *symbol.Object {
	for i := range s {
		if module := s[i].Module; module != nil && module.Path == path {
			return module.Object
		}
	}
	return nil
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
	stack, hook := callFinder{in}.find(whole)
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
