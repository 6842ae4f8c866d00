// Package span finds the address ranges that cover an address.
package span

import (
	"iter"
	"math/bits"
)

// A Span is the addresses from Low up to, and not including, High. ID is the caller's.
type Span struct{ Low, High, ID uint64 }

// Covers reports whether address lies in the span.
func (s Span) Covers(address uint64) bool { return s.Low <= address && address < s.High }

// maxBuckets is how many buckets may list one span, which bounds the size of an index.
const maxBuckets = 64

// An Index cuts the address space into equal buckets and lists the spans that touch each. Most indexes
// answer only a few questions, so building in linear time, with no sort, is what counts. Spans may
// overlap. The zero Index is empty.
type Index struct {
	spans   []Span
	low     uint64
	shift   int
	starts  []uint32 // Bucket b lists members[starts[b]:starts[b+1]].
	members []uint32
	wide    []Span // Too long for the buckets, so tried for every address.
}

// NewIndex indexes spans and takes the slice over.
func NewIndex(spans []Span) Index {
	low, high := ^uint64(0), uint64(0)
	for _, s := range spans {
		if s.Low < s.High {
			low, high = min(low, s.Low), max(high, s.High)
		}
	}
	if low >= high {
		return Index{}
	}
	x := Index{spans: spans[:0], low: low, shift: bits.Len64((high - low) / uint64(len(spans)))}
	x.starts = make([]uint32, x.bucket(high)+2)
	for _, s := range spans {
		if s.Low >= s.High {
			continue
		}
		first, last := x.bucket(s.Low), x.bucket(s.High-1)
		if last-first >= maxBuckets {
			x.wide = append(x.wide, s)
			continue
		}
		x.spans = append(x.spans, s)
		for b := first; b <= last; b++ {
			x.starts[b]++
		}
	}
	for b := 1; b < len(x.starts); b++ {
		x.starts[b] += x.starts[b-1]
	}
	// Each entry of starts is now its bucket's end; filling backwards moves it to the start.
	x.members = make([]uint32, x.starts[len(x.starts)-1])
	for i := len(x.spans) - 1; i >= 0; i-- {
		for b, last := x.bucket(x.spans[i].Low), x.bucket(x.spans[i].High-1); b <= last; b++ {
			x.starts[b]--
			x.members[x.starts[b]] = uint32(i)
		}
	}
	return x
}

func (x *Index) bucket(address uint64) uint64 { return (address - x.low) >> x.shift }

// Covering yields every span that covers address, in an order that is the same on every run.
func (x *Index) Covering(address uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if len(x.starts) == 0 || address < x.low {
			return
		}
		if b := x.bucket(address); b < uint64(len(x.starts)-1) {
			for _, i := range x.members[x.starts[b]:x.starts[b+1]] {
				if x.spans[i].Covers(address) && !yield(x.spans[i]) {
					return
				}
			}
		}
		for _, s := range x.wide {
			if s.Covers(address) && !yield(s) {
				return
			}
		}
	}
}

// Narrowest returns the shortest span that covers address.
func (x *Index) Narrowest(address uint64) (best Span, ok bool) {
	for s := range x.Covering(address) {
		if !ok || s.High-s.Low < best.High-best.Low {
			best, ok = s, true
		}
	}
	return best, ok
}
