package span

import (
	"iter"
	"math/bits"
)

// An Entry is a range in an [Index]. ID is for the caller's use.
type Entry struct {
	Range
	ID uint64
}

// maxBuckets is how many buckets may list one entry, which bounds the size of an index.
const maxBuckets = 64

// An Index finds the entries that cover an address. They may overlap. The zero Index is empty.
//
// It cuts the address space into equal buckets, and lists the entries that touch each. Most indexes answer only a few
// queries, so what counts is that one is built in linear time, with no sort.
type Index struct {
	spans   []Entry
	low     uint64
	shift   int
	starts  []uint32 // Bucket b lists members[starts[b]:starts[b+1]].
	members []uint32
	wide    []Entry // Too long for the buckets, so tried for every address.
}

// NewIndex indexes spans, and takes ownership of the slice.
func NewIndex(spans []Entry) Index {
	low, high := ^uint64(0), uint64(0)
	for _, s := range spans {
		if s.Start < s.End {
			low, high = min(low, s.Start), max(high, s.End)
		}
	}
	if low >= high {
		return Index{}
	}
	x := Index{spans: spans[:0], low: low, shift: bits.Len64((high - low) / uint64(len(spans)))}
	x.starts = make([]uint32, x.bucket(high)+2)
	for _, s := range spans {
		if s.Start >= s.End {
			continue
		}
		first, last := x.bucket(s.Start), x.bucket(s.End-1)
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
		for b, last := x.bucket(x.spans[i].Start), x.bucket(x.spans[i].End-1); b <= last; b++ {
			x.starts[b]--
			x.members[x.starts[b]] = uint32(i)
		}
	}
	return x
}

func (x *Index) bucket(address uint64) uint64 { return (address - x.low) >> x.shift }

// Covering yields every entry that covers address, in an order that is the same on every run.
func (x *Index) Covering(address uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if len(x.starts) == 0 || address < x.low {
			return
		}
		if b := x.bucket(address); b < uint64(len(x.starts)-1) {
			for _, i := range x.members[x.starts[b]:x.starts[b+1]] {
				if x.spans[i].Contains(address) && !yield(x.spans[i]) {
					return
				}
			}
		}
		for _, s := range x.wide {
			if s.Contains(address) && !yield(s) {
				return
			}
		}
	}
}

// Narrowest returns the shortest entry that covers address.
func (x *Index) Narrowest(address uint64) (best Entry, ok bool) {
	for s := range x.Covering(address) {
		if !ok || Len(s.Range) < Len(best.Range) {
			best, ok = s, true
		}
	}
	return best, ok
}
