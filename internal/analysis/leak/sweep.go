package leak

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/arch/vector"
	"memtrack/internal/platform/libc"
)

// A Stretch is a copy of consecutive words of one block, or of the roots.
type Stretch struct {
	Address uint64
	Words   []uint64
	// Next is the word after the last, or 0 if the holder ends before it.
	Next uint64
	holder
	// picked lists the words that a sweep's search has marked. In that list, Words[0] has the index first.
	picked []uint32
	first  uint32
}

// A holder is a block, or one range of the roots.
type holder struct {
	// id is fromRoot in the roots, where site is 0.
	id, site uint32
	// extent is exact to the byte.
	extent span.Range
}

// A part is the words of a holder that one Stretch has.
type part struct {
	span.Range
	holder
	// hasNext is set if the last word of the range is the first of the next part. hasSlop is set if the range is a
	// block's [libc.Slop.Extent].
	hasNext, hasSlop bool
}

// Sweep passes all the memory that a scan reads to visitors, in no order. Each worker calls start once to get its own
// visitor. It is slower than the scan's own reading, and serves the searches that few processes need.
func Sweep(p *Process, start func() func(*Stretch)) error { return SweepFor(p, nil, start) }

// SweepFor is a faster Sweep, which leaves out each stretch in which a search marks no word.
func SweepFor(p *Process, search func(vector.Marks, []uint64), start func() func(*Stretch)) error {
	segments := make([]uint32, (p.Blocks.Len()+segmentSize-1)/segmentSize)
	for i := range segments {
		segments[i] = uint32(i)
	}
	return sweep(p, segments, search, start)
}

// sweep covers the roots, and the blocks of some segments. If search is set, a stretch in which it marks no word is
// left out.
func sweep(p *Process, segments []uint32, search func(vector.Marks, []uint64), start func() func(*Stretch)) error {
	const partsPerTask, blocksPerStep = 64, 4096
	var inRoots []part
	for _, r := range p.Roots {
		inRoots = appendParts(inRoots, holder{id: fromRoot, extent: r}, r)
	}
	rootTasks := slices.Collect(slices.Chunk(inRoots, partsPerTask))
	return p.inParallel(len(segments)+len(rootTasks), func(buffer *readBuffer) func(int) error {
		w := &sweeper{Process: p, buffer: buffer, picker: picker{search: search}, visit: start()}
		var blocks []heap.Extent
		var parts []part
		return func(task int) (err error) {
			if task >= len(segments) {
				return w.read(rootTasks[task-len(segments)])
			}
			first := segments[task] << segmentBits
			for from := first; from < first+segmentSize && err == nil; from += blocksPerStep {
				blocks = p.Blocks.AppendExtents(blocks[:0], from, from+blocksPerStep)
				parts = appendBlocks(parts[:0], p, blocks)
				err = w.read(parts)
			}
			return err
		}
	})
}

func appendBlocks(parts []part, p *Process, blocks []heap.Extent) []part {
	for i := range blocks {
		block := &blocks[i]
		end := block.Address + block.Size
		// Nearly every block is one part. Filling it in place takes half the time of copying it there.
		if p.Slop == libc.NoSlop && block.Size > 0 && block.Size < bufferBytes/2 {
			parts = append(parts, part{})
			whole := &parts[len(parts)-1]
			whole.Start, whole.End = block.Address&^7, (end+7)&^7
			whole.id, whole.site, whole.extent.Start, whole.extent.End = block.ID, block.Site, block.Address, end
			continue
		}
		h := holder{block.ID, block.Site, span.Range{Start: block.Address, End: end}}
		switch wide := p.slopAt(block.Address).Extent(block.Address, block.Size); {
		case block.Size >= sparseBytes:
			for _, r := range p.Memory.Touched(h.extent) {
				parts = appendParts(parts, h, r)
			}
		case wide.End > h.extent.End && span.Len(wide) <= bufferBytes:
			parts = append(parts, part{Range: wide, holder: h, hasSlop: true})
		default:
			parts = appendParts(parts, h, h.extent)
		}
	}
	return parts
}

// appendParts cuts a range into parts that each fit a readBuffer.
func appendParts(parts []part, h holder, r span.Range) []part {
	end := (r.End + 7) &^ 7
	for start := r.Start &^ 7; start < end; start += bufferBytes - 8 {
		piece := span.Range{Start: start, End: min(start+bufferBytes, end)}
		parts = append(parts, part{Range: piece, holder: h, hasNext: piece.End < end})
		if piece.End == end {
			break
		}
	}
	return parts
}

// A sweeper is one worker of a sweep.
type sweeper struct {
	*Process
	buffer  *readBuffer
	picker  picker
	visit   func(*Stretch)
	stretch Stretch
}

// read copies parts that lie close together with one read, as a builder does.
func (w *sweeper) read(parts []part) error {
	for len(parts) > 0 {
		window, count := parts[0].Range, 1
		for count < len(parts) && joins(window, parts[count].Range) {
			window.End, count = max(window.End, parts[count].End), count+1
		}
		words, err := w.buffer.read(w.Memory, window)
		if err != nil {
			return err
		}
		w.visitParts(parts[:count], words, window.Start)
		parts = parts[count:]
	}
	return nil
}

// visitParts takes a copy of the memory from an address on, which has all the parts.
func (w *sweeper) visitParts(parts []part, words []uint64, address uint64) {
	s := &w.stretch
	var picked []uint32
	if w.picker.search != nil {
		picked = w.picker.indexesIn(words)
	}
	passed := 0
	for i := range parts {
		part := &parts[i]
		from, to := uint32((part.Start-address)/8), uint32((part.End-address)/8)
		if w.picker.search != nil {
			passed = seek(picked, passed, from)
			if passed == len(picked) || picked[passed] >= to {
				continue
			}
		}
		s.Address, s.Next, s.holder, s.Words = part.Start, 0, part.holder, words[from:to]
		switch last := len(s.Words) - 1; {
		case part.hasNext:
			s.Words, s.Next = s.Words[:last], s.Words[last]
		case part.hasSlop:
			slop := w.slopAt(s.extent.Start)
			s.Address, s.Words = s.Address+slop.HeaderBytes(), slop.Usable(s.Words, span.Len(s.extent))
			s.extent.End = max(s.extent.End, s.Address+8*uint64(len(s.Words)))
		}
		s.first = uint32((s.Address - address) / 8)
		begin := seek(picked, passed, s.first)
		s.picked = picked[begin:seek(picked, begin, s.first+uint32(len(s.Words)))]
		w.visit(s)
	}
}
