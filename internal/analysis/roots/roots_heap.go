package roots

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/libc"
	"memtrack/wire"
)

// allocatorMemory returns where free memory and the allocator's records lie, both full of stale pointers.
func (f *finder) allocatorMemory() span.Set {
	extensions, complete := f.extensions()
	switch {
	case f.Warn == nil:
	case !complete:
		f.Warn("has heap memory that could not be told from its data, so leaks may be missed; " +
			"the program may have written past the end of a block")
	case f.hasLibcBlocks() && !f.Libc.KnowsHeap(f.view):
		f.Warn("has a heap whose layout is unknown, so leaks may be missed; its C library may be newer than memtrack")
	}
	heaps := f.breakHeap().With(extensions...).With(f.threadHeaps()...)
	cached := f.Libc.CachedMappings(f.view, f.view.Data.Without(heaps))
	return f.Claims[wire.OwnerAllocator].With(f.Allocator).With(heaps...).With(cached...)
}

// hasLibcBlocks reports whether the C library's allocator is in use.
func (f *finder) hasLibcBlocks() bool {
	return libc.ProvidesMalloc(&f.Layout) && f.Blocks.Len() > 0 &&
		!f.Claims[wire.OwnerAllocator].Contains(f.Blocks.Block(0).Address)
}

func (f *finder) threadHeaps() []span.Range {
	if !f.Threaded {
		return nil
	}
	return f.Libc.ThreadHeaps(f.view)
}

// breakHeap returns the memory below the program break that the program has not taken for itself.
func (f *finder) breakHeap() (set span.Set) {
	for i := range f.Mappings {
		if m := &f.Mappings[i]; m.Path == "[heap]" {
			r := m.Range
			if r.Contains(f.Layout.ExecutableEnd - 1) {
				r.Start = f.Layout.ExecutableEnd
			}
			set = set.With(r)
		}
	}
	return set.Without(f.Claims[wire.OwnerProgram])
}

func (f *finder) extensions() (found span.Set, complete bool) {
	return f.Libc.Extensions(f.view, f.breakHeap(), func(r span.Range) bool {
		for range f.Blocks.Overlapping(r.Start, r.End) {
			return true
		}
		return false
	})
}

// withoutBlocks removes from the roots any live blocks that lie in them, such as those that have a mapping each. A
// block keeps others alive only if it is reached itself.
func (f *finder) withoutBlocks(roots span.Set) span.Set {
	var blocks []span.Range
	for _, r := range roots {
		// Where one block has no mapping to itself, its many neighbours are not worth a read each.
		mayBeMapped := !f.WholeHeap && !f.UsesSlop && libc.ProvidesMalloc(&f.Layout)
		for block := range f.Blocks.Overlapping(r.Start, r.End) {
			extent := span.Range{Start: block.Address, End: block.Address + block.Size}
			// A mapped chunk that has shrunk keeps its old bytes up to its end, which with huge pages may be far.
			if mayBeMapped {
				mapping := f.Libc.MappingOfBlock(f.Memory, block.Address)
				mayBeMapped = f.view.Data.Covers(mapping)
				if mayBeMapped {
					blocks = append(blocks, mapping)
				}
			}
			if !f.WholeHeap && f.Libc.MayBeMapped(block.Address) && f.view.Data.Contains(block.Address) {
				extent = span.Pages(extent)
			}
			blocks = append(blocks, extent)
		}
	}
	return roots.Without(span.Of(blocks...))
}
