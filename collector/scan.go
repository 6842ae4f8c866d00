package collector

import (
	"errors"

	"memtrack/internal/leak"
	"memtrack/internal/proc"
	"memtrack/internal/roots"
	"memtrack/wire"
)

// blocks returns the part of a scan's input that needs no process.
func (im *image) blocks() *leak.Process {
	return &leak.Process{Blocks: im.books.Table.Index(), Inherited: im.books.Inherited, Exempt: im.isExempt, HasIgnored: im.books.HasIgnored}
}

// isExempt reports whether the loader or the allocator made a site's blocks for itself.
func (im *image) isExempt(site uint32) bool {
	node, _ := im.books.Site(site)
	caller := im.books.Stacks.Innermost(node)
	return im.layout.Loader.Contains(caller) || !im.usesGlibc() && im.layout.Allocator.Contains(caller)
}

func (im *image) usesGlibc() bool { return im.layout.Allocator == im.layout.Libc }

// scan classifies the blocks of a process whose threads all stand still, and whose rings are drained.
func (im *image) scan(s *standstill, mappings []proc.Mapping) (*leak.Result, error) {
	if len(mappings) == 0 {
		return nil, errors.New("its memory map cannot be read; keep /proc mounted, or run the collector as root")
	}
	if im.fault != "" {
		return nil, errEnded
	}
	im.noteMappings(mappings)
	task := im.collector.display.Start("scanning " + im.name())
	defer task.End()

	p, flags, sampled := im.blocks(), im.flags(), im.collector.Options.Sampled()
	p.Memory, p.Constant, p.Progress = s.memory, roots.Constant(mappings), task.Update
	p.Roots = roots.Find(&roots.Process{
		Memory: s.memory, Mappings: mappings, Layout: im.layout, Threads: s.threads, Blocks: p.Blocks,
		Claims: im.books.Claims, Registered: im.books.Registered(), Sampled: sampled,
		WholeHeap: flags&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 || im.books.MidRealloc(),
		Threaded:  flags&wire.FlagThreaded != 0 || len(s.threads) > 1 || len(im.rings) > 1 || im.forked, Forked: im.forked,
	})
	for _, thread := range s.threads {
		p.Registers, p.StackPointers = append(p.Registers, thread.Registers...), append(p.StackPointers, thread.StackPointer)
	}
	if sampled {
		return leak.ScanSampled(p)
	}
	if flags&wire.FlagUsesSlop != 0 {
		if p.Slop = leak.UnknownSlop; im.usesGlibc() {
			p.Slop = leak.GlibcSlop
		}
	}
	return leak.Scan(p)
}
