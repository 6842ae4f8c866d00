package collector

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// scanInput returns the part of a scan's input that needs no process.
func (im *image) scanInput(blocks *heap.Index) *leak.Process {
	return &leak.Process{Blocks: blocks, Inherited: im.books.Sites().Inherited, HasIgnored: im.books.View().HasIgnored}
}

// exemption returns the test for sites whose blocks the loader or an allocator made for itself.
func (im *image) exemption(allocator span.Range) func(site uint32) bool {
	var through []bool
	sites, tree := im.books.Sites(), im.books.Stacks()
	if allocator.End != 0 {
		through = tree.Through(allocator)
	}
	return func(site uint32) bool {
		node, _ := sites.Stack(site)
		return im.layout.Loader.Contains(tree.Innermost(node)) || through != nil && through[node]
	}
}

// dedicatedAllocator returns the module that provides malloc if it does nothing else, as jemalloc's does. Any other,
// such as a library of the program's with a wrapper in it, keeps its data and its mappings as roots.
func (im *image) dedicatedAllocator(mappings []proc.Mapping) span.Range {
	for i := range mappings {
		if m := &mappings[i]; m.Contains(im.layout.Allocator.Start) && !im.usesGlibc() && strings.Contains(filepath.Base(m.Path), "alloc") {
			return im.layout.Allocator
		}
	}
	return span.Range{}
}

func (im *image) usesGlibc() bool { return im.layout.Allocator == im.layout.Libc }

// scan classifies the blocks of a process whose threads all stand still, and whose rings are drained.
func (im *image) scan(s *standstill) (*leak.Result, error) {
	mappings := slices.Clone(s.mappings)
	task := im.collector.display.Start("scanning " + im.name())
	defer task.End()

	p, flags, sampled := im.scanInput(s.blocks), im.flags(), im.collector.Options.Sampled()
	allocator, claims := im.dedicatedAllocator(mappings), im.books.View().Claims
	if allocator.End == 0 && len(claims[wire.OwnerAllocator]) > 0 {
		claims[wire.OwnerAllocator] = nil
		im.warnings = appendNew(im.warnings, im.name()+" gets its malloc from a library whose free memory memtrack cannot tell "+
			"from its data, so leaks may be missed; use glibc's, jemalloc, tcmalloc or mimalloc")
	}
	p.Memory, p.Constant, p.Progress, p.Exempt = s.memory, roots.Constant(mappings), task.Update, im.exemption(allocator)
	// System V memory has no name to know it by.
	mappings = slices.DeleteFunc(mappings, func(m proc.Mapping) bool {
		return strings.HasPrefix(m.Path, "/SYSV") && m.Inode == im.slot.Region().Inode()
	})
	process := &roots.Process{
		Memory: s.memory, Mappings: mappings, Layout: im.layout, Threads: s.threads, Blocks: p.Blocks,
		Allocator: allocator, Claims: claims, Registered: im.books.View().Registered, Sampled: sampled,
		WholeHeap: flags&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 || im.books.MidRealloc(),
		Threaded:  flags&wire.FlagThreaded != 0 || len(s.threads) > 1 || len(im.rings) > 1 || im.forked, Forked: im.forked,
	}
	p.Roots = roots.Find(process)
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
	result, err := leak.Scan(p)
	if err != nil {
		return nil, err
	}
	if second := im.withObjects(*p, result, process); second != nil {
		return leak.Scan(second)
	}
	return result, nil
}
