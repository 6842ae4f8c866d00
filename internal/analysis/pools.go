package analysis

import (
	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// withPoolObjects returns the input of a second scan, in which the objects of the program's pools are blocks, or nil
// if there are none. first is the scan of the heap alone.
//
// If a heap block with objects in it is lost, the block is reported and its objects are not. Otherwise its objects
// replace it, and the rest of it becomes a root, since that is where a pool keeps its own records.
//
// The objects of client requests follow Valgrind's rules. They replace even a lost block, which does not become a root.
// And those outside the heap stay part of the roots.
func withPoolObjects(p leak.Process, first *leak.Result, view *ledger.View, sources *roots.Process) *leak.Process {
	objects := view.PoolObjects()
	if len(objects) == 0 {
		return nil
	}
	// Objects on a stack are left out: such an arena ends with its frame, and no record says so.
	stacks := roots.Survey(sources).Stacks
	readable := proc.Select(sources.Mappings, func(m *proc.Mapping) bool { return m.Readable })
	table := view.ForkTable()
	var arenas, judged []span.Range
	var kept []heap.Block
	for _, object := range innermost(objects) {
		// The scan may read a chunk header before each block.
		whole := span.Range{Start: object.Address - p.Slop.HeaderBytes(), End: object.Address + max(object.Size, 1)}
		if stacks.Contains(object.Address) || !readable.Contains(whole.Start) || len(span.Of(whole).Without(readable)) > 0 {
			continue
		}
		id, _, inBlock := p.Blocks.Find(object.Address)
		isClients := ledger.IsClientSpace(view.Sites.Space(object.Site))
		if inBlock {
			if first.IsLost(id) && !isClients {
				continue
			}
			block := p.Blocks.Block(id)
			table.Remove(block.Address)
			if n := len(arenas); !first.IsLost(id) && (n == 0 || !arenas[n-1].Contains(object.Address)) {
				arenas = append(arenas, span.Range{Start: block.Address, End: block.Address + block.Size})
			}
		}
		kept = append(kept, object)
		if inBlock || !isClients {
			judged = append(judged, span.Range{Start: object.Address, End: object.Address + object.Size})
		}
	}
	for _, object := range kept {
		table.Add(object.Address, object.Size, object.Ordinal, object.Site, object.Ignored)
	}
	p.Blocks = table.Index()
	p.Roots = p.Roots.With(touched(p.Memory, arenas)...).Without(span.Of(judged...))
	return &p
}

// withoutFreedChunks hides the stale pointers in the chunks that client requests have freed, as Valgrind does. A chunk
// on a stack is left alone, since later frames use its memory unannounced.
func withoutFreedChunks(memory proc.AddressSpace, view *ledger.View, sources *roots.Process) proc.AddressSpace {
	if freed := view.FreedChunks(); len(freed) > 0 {
		return blanked{memory, freed.Without(roots.Survey(sources).Stacks)}
	}
	return memory
}

// touched leaves out the untouched pages of each large range, which the scan then need not read.
func touched(memory proc.AddressSpace, ranges []span.Range) (parts []span.Range) {
	for _, r := range ranges {
		if r.End-r.Start < 256*arch.PageSize {
			parts = append(parts, r)
		} else {
			parts = append(parts, memory.Touched(r)...)
		}
	}
	return parts
}

// innermost leaves out the objects that hold others, as a slab does. It also leaves out one that starts in the same
// word as the one before, since the table cannot tell the two apart.
func innermost(byAddress []heap.Block) (objects []heap.Block) {
	for _, object := range byAddress {
		last := len(objects) - 1
		switch {
		case last >= 0 && object.Address < objects[last].Address+objects[last].Size:
			if object.Size <= objects[last].Size {
				objects[last] = object
			}
		case last < 0 || object.Address/arch.WordSize != objects[last].Address/arch.WordSize:
			objects = append(objects, object)
		}
	}
	return objects
}
