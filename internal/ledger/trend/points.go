package trend

import (
	"encoding/binary"
	"iter"
)

// A Level is the size of one series, by its number.
type Level struct {
	Series uint32
	Bytes  uint64
}

// partSeries is how many consecutive numbers of series share a part of a point.
const partSeries = 256

// A point holds the levels of the series that are not empty. A program may have a million series, of which few change
// from one point to the next, so the levels are packed, and points share the parts that are equal.
type point struct {
	at uint64
	// Each part is a list of pairs: a byte for the series, and a varint for its level.
	parts []string
}

// newPoint packs levels, which must be in the order of their series.
func newPoint(at uint64, levels iter.Seq[Level], previous point) point {
	p := point{at, make([]string, 0, len(previous.parts))}
	var part []byte
	endPart := func() {
		if number := len(p.parts); number < len(previous.parts) && previous.parts[number] == string(part) {
			p.parts = append(p.parts, previous.parts[number])
		} else {
			p.parts = append(p.parts, string(part))
		}
		part = part[:0]
	}
	for level := range levels {
		for len(p.parts) < int(level.Series/partSeries) {
			endPart()
		}
		part = binary.AppendUvarint(append(part, byte(level.Series)), level.Bytes)
	}
	endPart()
	return p
}

// levels yields the levels in the order of their series.
func (p point) levels(yield func(Level) bool) {
	for number, part := range p.parts {
		for rest := []byte(part); len(rest) > 0; {
			bytes, length := binary.Uvarint(rest[1:])
			if !yield(Level{uint32(number)*partSeries + uint32(rest[0]), bytes}) {
				return
			}
			rest = rest[1+length:]
		}
	}
}
