package leak

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
)

// A Stretch is a copy of consecutive words of one block, or of the roots.
type Stretch struct {
	Address uint64
	Words   []uint64
	// Next is the word after the last, or 0 if the holder ends before it.
	Next uint64
	holder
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
func Sweep(p *Process, start func() func(*Stretch)) error {
	return sweep(p, (int(p.Blocks.Len())+segmentSize-1)/segmentSize, start)
}

// sweep covers the roots, and the blocks of that many segments.
func sweep(p *Process, segments int, start func() func(*Stretch)) error {
	const partsPerTask = 64
	var inRoots []part
	for _, r := range p.Roots {
		inRoots = appendParts(inRoots, holder{id: fromRoot, extent: r}, r)
	}
	rootTasks := slices.Collect(slices.Chunk(inRoots, partsPerTask))
	return p.inParallel(segments+len(rootTasks), func(buffer *readBuffer) func(int) error {
		visit := start()
		var parts []part
		return func(task int) error {
			if task >= segments {
				return readParts(p, rootTasks[task-segments], buffer, visit)
			}
			parts = appendSegment(parts[:0], p, uint32(task)<<segmentBits)
			return readParts(p, parts, buffer, visit)
		}
	})
}

func appendSegment(parts []part, p *Process, first uint32) []part {
	for id, block := range p.Blocks.Blocks(first, min(first+segmentSize, p.Blocks.Len())) {
		end := block.Address + block.Size
		// Nearly every block is one part. Filling it in place takes half the time of copying it there.
		if p.Slop == libc.NoSlop && block.Size > 0 && block.Size < bufferBytes/2 {
			parts = append(parts, part{})
			whole := &parts[len(parts)-1]
			whole.Start, whole.End = block.Address&^7, (end+7)&^7
			whole.id, whole.site, whole.extent.Start, whole.extent.End = id, block.Site, block.Address, end
			continue
		}
		h := holder{id, block.Site, span.Range{Start: block.Address, End: end}}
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

// readParts copies parts that lie close together with one read, as a builder does.
func readParts(p *Process, parts []part, buffer *readBuffer, visit func(*Stretch)) error {
	var s Stretch
	for len(parts) > 0 {
		window, count := parts[0].Range, 1
		for count < len(parts) {
			next := &parts[count]
			if next.Start < window.Start || next.Start >= window.End+arch.PageSize || next.End > window.Start+bufferBytes {
				break
			}
			window.End, count = max(window.End, next.End), count+1
		}
		words, err := buffer.read(p.Memory, window)
		if err != nil {
			return err
		}
		for i := range count {
			part := &parts[i]
			s.Address, s.Next, s.holder = part.Start, 0, part.holder
			s.Words = words[(part.Start-window.Start)/8 : (part.End-window.Start)/8]
			switch last := len(s.Words) - 1; {
			case part.hasNext:
				s.Words, s.Next = s.Words[:last], s.Words[last]
			case part.hasSlop:
				slop := p.slopAt(s.extent.Start)
				s.Address, s.Words = s.Address+slop.HeaderBytes(), slop.Usable(s.Words, span.Len(s.extent))
				s.extent.End = max(s.extent.End, s.Address+8*uint64(len(s.Words)))
			}
			visit(&s)
		}
		parts = parts[count:]
	}
	return nil
}
