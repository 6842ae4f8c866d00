package memcheck

import (
	"slices"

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
		drop := s.isRuntimeBlock(&leak)
		if drop {
			p := processes[leak.Process]
			p.Frees += leak.Blocks
			p.LiveBytes, p.LiveBlocks = p.LiveBytes-leak.Bytes, p.LiveBlocks-leak.Blocks
			p.ReachableBytes, p.ReachableBlocks = p.ReachableBytes-leak.Bytes, p.ReachableBlocks-leak.Blocks
		}
		return drop
	})
}

func (s *Settings) isRuntimeBlock(leak *model.Leak) bool {
	return s.libcFreeres && policy.KeptByLibc(leak) || s.cxxFreeres && policy.KeptByCxx(leak)
}

// Discards implements [analysis.Sieve]. It accepts only blocks that dropRuntimeBlocks drops whatever debug information
// would add to their stacks, and whatever holds them.
func (s *Settings) Discards(leak *model.Leak) bool {
	return s.libcFreeres && policy.PlainlyKeptByLibc(leak) || s.cxxFreeres && policy.KeptByCxx(leak)
}

// NeedsRoot implements [analysis.Sieve]. The log shows no chains, so only dropRuntimeBlocks has a use for them.
func (s *Settings) NeedsRoot(leak *model.Leak) bool {
	return !s.isRuntimeBlock(leak) && policy.RootMatters(leak)
}

// withdrawBuiltIn takes back the suppressions that the collector applies by itself.
func withdrawBuiltIn(run *model.Run) {
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.SuppressedBy == suppress.Fontconfig || leak.SuppressedBy == suppress.GLibQuarks {
			leak.SuppressedBy = ""
		}
	}
}
