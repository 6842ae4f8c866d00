package memcheck

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// dropRuntimeBlocks counts as freed what glibc and libstdc++ keep for themselves, such as stdout's buffer. Otherwise
// CTest would find a potential leak in every test that prints. Valgrind makes those libraries really free it, but that
// can break a program. Only reachable blocks are dropped, so this hides no leak.
func (s *Settings) dropRuntimeBlocks(run *model.Run) {
	processes := run.ProcessesByID()
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		if leak.Kind != model.Reachable || len(leak.Stack) < 2 {
			return false
		}
		callers := leak.Stack[1:]
		drop := s.libcFreeres && isLibcsOwn(callers) || s.cxxFreeres && isEmergencyPool(callers)
		if drop {
			p := processes[leak.Process]
			p.Frees += leak.Blocks
			p.LiveBytes, p.LiveBlocks = p.LiveBytes-leak.Bytes, p.LiveBlocks-leak.Blocks
			p.ReachableBytes, p.ReachableBlocks = p.ReachableBytes-leak.Bytes, p.ReachableBlocks-leak.Blocks
		}
		return drop
	})
}

func inModule(frame model.Frame, prefixes ...string) bool {
	name := filepath.Base(frame.Module)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isLibcsOwn reports whether the C library allocated a block for itself, and not for its caller to free.
func isLibcsOwn(callers []model.Frame) bool {
	end := slices.IndexFunc(callers, func(frame model.Frame) bool { return !libc.IsComponent(frame.Module) })
	if end >= 0 {
		callers = callers[:end]
	}
	switch {
	case len(callers) == 0:
		return false
	case slices.ContainsFunc(callers, func(f model.Frame) bool { return libc.AllocatesStreamBuffer(f.Function) }):
		return true
	}
	// glibc also calls functions such as strdup for itself. So we look only at the function that the program called,
	// and at those inlined into it.
	entry := len(callers) - 1
	for entry > 0 && callers[entry-1].Inlined {
		entry--
	}
	return !slices.ContainsFunc(callers[entry:], func(f model.Frame) bool { return libc.CallerFrees(f.Function) })
}

// isEmergencyPool recognises what libstdc++ allocates as it is loaded, so that it can throw when memory runs out.
func isEmergencyPool(callers []model.Frame) bool {
	end := slices.IndexFunc(callers, func(frame model.Frame) bool { return !inModule(frame, "libstdc++") })
	return end > 0 && libc.IsLoader(callers[end].Module)
}

// suppressGObjectHeaders suppresses the blocks that GObject holds only by a pointer past their private part. GObject
// tells Valgrind about them by client requests, which do nothing here, so users' suppression files do not cover them.
func suppressGObjectHeaders(run *model.Run) {
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		if leak.Kind != model.Possible || leak.SuppressedBy != "" {
			continue
		}
		caller := slices.IndexFunc(leak.Stack, func(frame model.Frame) bool {
			return !inModule(frame, "libmemtrack.so", "libglib-2.0")
		})
		if caller >= 0 && inModule(leak.Stack[caller], "libgobject-2.0") {
			leak.SuppressedBy = "(held by GObject)"
		}
	}
}
