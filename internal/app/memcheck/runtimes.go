package memcheck

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/policy/suppress"
)

// dropRuntimeBlocks counts as freed what glibc and libstdc++ keep for themselves, such as stdout's buffer. Otherwise
// CTest would find a potential leak in every test that prints. Valgrind makes those libraries really free it, but that
// can break a program. Only reachable blocks are dropped, so this hides no leak.
func (s *Settings) dropRuntimeBlocks(run *model.Run) {
	processes := run.ProcessesByID()
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		drop := s.libcFreeres && policy.KeptByLibc(&leak) || s.cxxFreeres && policy.KeptByCxx(&leak)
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

// withdrawBuiltIn takes back the suppression that the collector applies by itself.
func withdrawBuiltIn(run *model.Run) {
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.SuppressedBy == suppress.Fontconfig {
			leak.SuppressedBy = ""
		}
	}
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
