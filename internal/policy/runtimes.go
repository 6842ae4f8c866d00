package policy

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	clib "memtrack/internal/platform/libc"
)

// excuseRuntimes keeps the blocks that the standard libraries hold for themselves from failing --fail-on reachable. The
// program has no way to free them.
func (c *Config) excuseRuntimes(run *model.Run) {
	if !slices.Contains(c.FailKinds, model.Reachable) {
		return
	}
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.SuppressedBy == "" && (KeptByLibc(leak) || KeptByCxx(leak)) {
			leak.SuppressedBy = model.KeptByRuntime
		}
	}
}

// callersIn returns the frames from a reachable leak's allocation function outward, for as long as in accepts them.
func callersIn(leak *model.Leak, in func(model.Frame) bool) []model.Frame {
	if leak.Kind != model.Reachable || len(leak.Stack) == 0 {
		return nil
	}
	callers := leak.Stack[1:]
	if end := slices.IndexFunc(callers, func(frame model.Frame) bool { return !in(frame) }); end >= 0 {
		return callers[:end]
	}
	return callers
}

// entryOf returns the outermost of some frames, which is the function that was called, with those inlined into it.
func entryOf(frames []model.Frame) []model.Frame {
	entry := len(frames) - 1
	for entry > 0 && frames[entry-1].Inlined {
		entry--
	}
	return frames[entry:]
}

func hasFunction(frames []model.Frame, test func(function string) bool) bool {
	return slices.ContainsFunc(frames, func(frame model.Frame) bool { return test(frame.Function) })
}

// rootOf returns what holds a leak, or a blank if that is unknown.
func rootOf(leak *model.Leak) model.Root {
	if len(leak.HeldBy) == 0 {
		return model.Root{}
	}
	return leak.HeldBy[0].Root
}

func inLibc(frame model.Frame) bool { return clib.IsComponent(frame.Module) }

// KeptByLibc reports whether a leak is reachable blocks that the C library allocated for itself, such as the buffer of
// stdout, and not for its caller to free.
func KeptByLibc(leak *model.Leak) bool {
	callers := callersIn(leak, inLibc)
	if len(callers) == 0 {
		return false
	}
	// glibc also calls functions such as strdup for itself, so only the function that the program called matters. That
	// one has no name if it ended in a tail call and the library has no debug symbols.
	entry, root := entryOf(callers), rootOf(leak)
	switch {
	case hasFunction(callers, clib.AllocatesStreamBuffer):
		return true
	case isAmbiguous(entry):
		return root.Kind == model.RuntimeLink || clib.IsComponent(root.Module) && root.Symbol != clib.StreamList
	}
	return !hasFunction(entry, clib.CallerFrees)
}

// PlainlyKeptByLibc is [KeptByLibc] for the commonest blocks, which the library's exported names are enough to tell.
func PlainlyKeptByLibc(leak *model.Leak) bool {
	callers := callersIn(leak, inLibc)
	return hasFunction(callers, clib.AllocatesStreamBuffer) ||
		len(callers) > 0 && hasFunction(entryOf(callers), clib.KeepsAll)
}

// isAmbiguous reports whether a function of the C library may have allocated either for itself or for its caller.
func isAmbiguous(entry []model.Frame) bool {
	return entry[0].Function == "" || hasFunction(entry, clib.CallerFreesOrCaches)
}

// RootMatters reports whether [KeptByLibc] or [KeptByCxx] may go by what holds a leak, and not by its stack alone.
func RootMatters(leak *model.Leak) bool {
	callers := callersIn(leak, inLibc)
	return len(callers) > 0 && isAmbiguous(entryOf(callers)) ||
		slices.ContainsFunc(callersIn(leak, inRuntime), inCxxRuntime)
}

func inRuntime(frame model.Frame) bool { return inCxxRuntime(frame) || inLibc(frame) }

func inCxxRuntime(frame model.Frame) bool {
	return slices.Contains([]string{"libstdc++", "libc++", "libc++abi", "libgcc_s"}, frame.Library())
}

// KeptByCxx reports whether a leak is reachable blocks that the C++ library allocated for itself, such as the pool from
// which it throws when memory runs out.
func KeptByCxx(leak *model.Leak) bool {
	// A library that is linked statically can be told only by the names of its functions.
	isOwnSetUp := func(function string) bool {
		return function == "_GLOBAL__sub_I_eh_alloc.cc" || strings.HasPrefix(function, "std::ios_base::sync_with_stdio")
	}
	if leak.Kind == model.Reachable && hasFunction(leak.Stack, isOwnSetUp) {
		return true
	}
	callers := callersIn(leak, inRuntime)
	if !slices.ContainsFunc(callers, inCxxRuntime) {
		return false
	}
	asItLoads := inCxxRuntime(callers[0]) && clib.IsLoader(callers[len(callers)-1].Module)
	root := rootOf(leak)
	return asItLoads || inCxxRuntime(model.Frame{Module: root.Module}) || slices.Contains(standardStreams, root.Symbol)
}

// standardStreams are the C++ library's variables, but the loader moves them into an executable that uses them.
var standardStreams = strings.Fields(`std::cin std::cout std::cerr std::clog
	std::wcin std::wcout std::wcerr std::wclog`)
