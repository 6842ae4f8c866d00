package collector

import (
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// withObjects returns the input of a second scan, in which the objects of the program's pools are blocks, or nil if
// there are none to judge. first is the scan of the heap alone.
//
// A block that is lost answers for the objects in it. Any other gives way to them, and the rest of it becomes a root,
// since that is where a pool keeps its own records.
func (im *image) withObjects(p leak.Process, first *leak.Result, process *roots.Process) *leak.Process {
	objects := im.books.View().PoolObjects()
	if len(objects) == 0 {
		return nil
	}
	// An arena on a stack ends with its frame, of which nobody tells.
	stacks := roots.Survey(process).Stacks
	mapped, table := proc.Select(process.Mappings, func(m *proc.Mapping) bool { return m.Readable }), im.books.View().ForkTable()
	var backing, judged []span.Range
	var kept []heap.Block
	for _, object := range innermost(objects) {
		whole := span.Range{Start: object.Address, End: object.Address + max(object.Size, 1)}
		if p.Slop == leak.GlibcSlop {
			whole.Start -= 8 // The scan takes this word for a chunk's header.
		}
		if stacks.Contains(object.Address) || !mapped.Contains(whole.Start) || len(span.Of(whole).Without(mapped)) > 0 {
			continue
		}
		if id, _, inBlock := p.Blocks.Find(object.Address); inBlock {
			if first.IsLost(id) {
				continue
			}
			if n := len(backing); n == 0 || !backing[n-1].Contains(object.Address) {
				block := p.Blocks.Block(id)
				table.Remove(block.Address)
				backing = append(backing, span.Range{Start: block.Address, End: block.Address + block.Size})
			}
		}
		kept = append(kept, object)
	}
	for _, object := range kept {
		table.Add(object.Address, object.Size, object.Ordinal, object.Site, object.Ignored)
		judged = append(judged, span.Range{Start: object.Address, End: object.Address + object.Size})
	}
	p.Blocks, p.Roots = table.Index(), p.Roots.With(touched(p.Memory, backing)...).Without(span.Of(judged...))
	return &p
}

// touched spares the scan the untouched pages of a large arena.
func touched(memory leak.Memory, ranges []span.Range) (parts []span.Range) {
	for _, r := range ranges {
		if r.End-r.Start < 256*wire.Page {
			parts = append(parts, r)
		} else {
			parts = append(parts, memory.Touched(r)...)
		}
	}
	return parts
}

// innermost leaves out the objects that hold others, as a slab does, and those that share a word with the one before,
// which the table cannot tell apart.
func innermost(byAddress []heap.Block) (objects []heap.Block) {
	for _, object := range byAddress {
		last := len(objects) - 1
		switch {
		case last >= 0 && object.Address < objects[last].Address+objects[last].Size:
			if object.Size <= objects[last].Size {
				objects[last] = object
			}
		case last < 0 || object.Address/8 != objects[last].Address/8:
			objects = append(objects, object)
		}
	}
	return slices.Clip(objects)
}
