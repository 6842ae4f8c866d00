package memcheck

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// handingOut are parts of the names of glibc's functions whose result the caller must release.
const handingOut = `strdup strndup wcsdup asprintf getline getdelim scanf realpath canonicalize_file_name getcwd
	get_current_dir_name tempnam backtrace_symbols fopen fdopen fmemopen memstream popen tmpfile setmntent opendir
	scandir fts_ glob wordexp regcomp tsearch hcreate obstack argz_ envz_ getifaddrs if_nameindex newlocale duplocale
	spawn_file_actions sched_cpualloc`

// dropRuntimeBlocks counts as freed what glibc and libstdc++ keep for themselves, such as stdout's buffer. Valgrind has
// them free it, which can break a program; without either, CTest would find a potential leak in every test that prints.
// Only reachable blocks are dropped, so no leak is.
func (s *Settings) dropRuntimeBlocks(run *model.Run) {
	processes := make(map[int]*model.Process)
	for i := range run.Processes {
		processes[run.Processes[i].ID] = &run.Processes[i]
	}
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		if leak.Kind != model.Reachable || len(leak.Stack) < 2 {
			return false
		}
		if callers := leak.Stack[1:]; (!s.libcFreeres || !isLibcsOwn(callers)) && (!s.cxxFreeres || !isEmergencyPool(callers)) {
			return false
		}
		p := processes[leak.Process]
		p.Frees += leak.Blocks
		p.LiveBytes, p.LiveBlocks = p.LiveBytes-leak.Bytes, p.LiveBlocks-leak.Blocks
		p.ReachableBytes, p.ReachableBlocks = p.ReachableBytes-leak.Bytes, p.ReachableBlocks-leak.Blocks
		return true
	})
}

func inModule(frame model.Frame, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(filepath.Base(frame.Module), prefix) })
}

func inLoader(frame model.Frame) bool { return inModule(frame, "ld-linux", "ld-2.") }

func inGlibc(frame model.Frame) bool {
	return inLoader(frame) || inModule(frame, "libc.so", "libc-2.", "libpthread", "libdl.so", "libdl-2.", "libnss_", "libresolv")
}

func isLibcsOwn(callers []model.Frame) bool {
	end := slices.IndexFunc(callers, func(frame model.Frame) bool { return !inGlibc(frame) })
	if end >= 0 {
		callers = callers[:end]
	}
	switch {
	case len(callers) == 0:
		return false
	case slices.ContainsFunc(callers, func(frame model.Frame) bool { return strings.HasSuffix(frame.Function, "doallocate") }):
		return true
	}
	// glibc calls strdup for itself too, so only the function by which it was entered tells, with what is inlined there.
	entry := len(callers) - 1
	for entry > 0 && callers[entry-1].Inlined {
		entry--
	}
	return !slices.ContainsFunc(callers[entry:], func(frame model.Frame) bool {
		return slices.ContainsFunc(strings.Fields(handingOut), func(part string) bool { return strings.Contains(frame.Function, part) })
	})
}

// isEmergencyPool recognises what libstdc++ allocates as it is loaded, for exceptions to be thrown without memory.
func isEmergencyPool(callers []model.Frame) bool {
	end := slices.IndexFunc(callers, func(frame model.Frame) bool { return !inModule(frame, "libstdc++") })
	return end > 0 && inLoader(callers[end])
}

// suppressGObjectHeaders covers the blocks that GObject holds by a pointer past their private part. It tells Valgrind
// about them by client requests, which do nothing here, so suppression files that were made with Valgrind lack them.
func suppressGObjectHeaders(run *model.Run) {
	for i := range run.Leaks {
		leak := &run.Leaks[i]
		if leak.Kind != model.Possible || leak.SuppressedBy != "" {
			continue
		}
		caller := slices.IndexFunc(leak.Stack, func(frame model.Frame) bool { return !inModule(frame, "libmemtrack.so", "libglib-2.0") })
		if caller >= 0 && inModule(leak.Stack[caller], "libgobject-2.0") {
			leak.SuppressedBy = "(held by GObject)"
		}
	}
}
