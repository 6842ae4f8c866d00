package analysis

import (
	"strings"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/progress"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A Process is what is known of a process from its records, without stopping it.
type Process struct {
	// Name is how messages call the process, and PID the pid in it.
	Name string
	PID  int
	// Executable is a real path.
	Executable string
	Layout     wire.Layout
	Libc       libc.Library
	// Flags are the wire's.
	Flags  uint32
	Forked bool
	// HasGuards is set if the library guards the heap.
	HasGuards bool
	Ledger    *ledger.View
	// OpenMapped opens the file behind a mapping. The caller releases it.
	OpenMapped func(*proc.Mapping) *symbol.Object
	// Display shows the progress of slow work, or is nil.
	Display *progress.Display
}

func (p *Process) sampleInterval() uint64 { return p.Ledger.Totals.Interval }

func (p *Process) sampled() bool { return p.sampleInterval() > 1 }

// hasUnrecordedBlocks reports whether the heap has blocks that the hooks never saw.
func (p *Process) hasUnrecordedBlocks() bool {
	return p.Flags&wire.FlagUnknownBlocks != 0
}

// A Snapshot is a process at a moment when its threads are stopped and all its records have been applied. No analysis
// changes it. Memory and the functions are valid only while the process stands still, and Blocks until the ledger's
// next batch.
type Snapshot struct {
	Process  *Process
	Memory   proc.AddressSpace
	Mappings []proc.Mapping
	Threads  []proc.Thread
	Blocks   *heap.Index
	// Threaded is set if the process may ever have had more than one thread.
	Threaded bool
	// RegionInode identifies the memory that the process shares with the collector.
	RegionInode uint64
	// Doubt, unless it is empty, says why no block can be called lost. It continues a sentence that names the process.
	Doubt string

	// Viewer shows the values that the kernel holds for the process.
	Viewer proc.Viewer
	// OuterTIDs maps the id by which each thread knows itself to the one that the collector sees.
	OuterTIDs func() map[int]int
	// KernelTotals returns the kernel's own figures for the process's memory, if it shows them.
	KernelTotals func() (proc.Totals, bool)
}

// forRoots returns the part of the input of package roots that all its uses have in common.
func (s *Snapshot) forRoots() roots.Process {
	p := s.Process
	return roots.Process{
		Memory: s.Memory, Mappings: s.Mappings, Threads: s.Threads, Blocks: s.Blocks, Threaded: true,
		Layout: p.Layout, Libc: p.Libc, Claims: p.Ledger.Claims, Sampled: p.sampled(), Forked: p.Forked,
		UsesSlop: p.Flags&wire.FlagUsesSlop != 0,
	}
}

// isSystemVRegion reports whether a mapping is the shared region in its System V form, which has no name.
func (s *Snapshot) isSystemVRegion(m proc.Mapping) bool {
	return strings.HasPrefix(m.Path, "/SYSV") && m.Inode == s.RegionInode
}

// checkReadable fails for a process that cannot be read at all, as when it has been killed. An analysis that passes
// over unreadable memory would otherwise give a wrong answer for it.
func (s *Snapshot) checkReadable() error {
	return s.Memory.Read(make([]byte, 1), s.Process.Layout.StackEnd)
}
