// Package span has sets and indexes of address ranges.
package span

import (
	"cmp"
	"os"
	"slices"
	"sort"

	"memtrack/wire"
)

// A Range is the addresses from Start up to, but not including, End.
type Range = wire.Range

// A Set is ranges that are sorted, not empty, and neither overlap nor touch. No method changes its receiver, so a set
// may be shared.
type Set []Range

// Of returns the set that covers the ranges.
func Of(ranges ...Range) Set {
	sorted := slices.Clone(ranges)
	slices.SortFunc(sorted, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	set := Set(sorted[:0])
	for _, r := range sorted {
		switch last := len(set) - 1; {
		case r.Start >= r.End:
		case last >= 0 && r.Start <= set[last].End:
			set[last].End = max(set[last].End, r.End)
		default:
			set = append(set, r)
		}
	}
	return set
}

// With returns the union of the set and more ranges.
func (s Set) With(more ...Range) Set { return Of(slices.Concat(s, more)...) }

// Without returns the parts of the set that lie outside another.
func (s Set) Without(holes Set) Set {
	var rest Set
	for _, r := range s {
		for _, hole := range holes.From(r.Start) {
			if hole.Start >= r.End {
				break
			}
			if hole.Start > r.Start {
				rest = append(rest, Range{Start: r.Start, End: hole.Start})
			}
			r.Start = hole.End
		}
		if r.Start < r.End {
			rest = append(rest, r)
		}
	}
	return rest
}

// Within returns the parts of the set that lie inside another.
func (s Set) Within(other Set) Set { return s.Without(s.Without(other)) }

// From returns the ranges of the set that end after an address.
func (s Set) From(address uint64) Set {
	return s[sort.Search(len(s), func(i int) bool { return s[i].End > address }):]
}

// Contains reports whether the address is in the set.
func (s Set) Contains(address uint64) bool {
	rest := s.From(address)
	return len(rest) > 0 && rest[0].Start <= address
}

// Covers reports whether all of a range is in the set. No set covers a range that is empty or has wrapped around.
func (s Set) Covers(r Range) bool {
	rest := s.From(r.Start)
	return r.Start < r.End && len(rest) > 0 && rest[0].Start <= r.Start && r.End <= rest[0].End
}

// Overlaps reports whether any part of a range is in the set.
func (s Set) Overlaps(r Range) bool {
	rest := s.From(r.Start)
	return len(rest) > 0 && rest[0].Start < r.End
}

// Bytes returns how many addresses are in the set.
func (s Set) Bytes() (total uint64) {
	for _, r := range s {
		total += Len(r)
	}
	return total
}

// Len returns how many addresses are in a range.
func Len(r Range) uint64 { return r.End - r.Start }

// Extend appends a range, or grows the last one to take it in, so that a run of adjacent ranges costs one entry.
func Extend(ranges []Range, r Range) []Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].Start <= r.Start && r.Start <= ranges[last].End {
		ranges[last].End = max(ranges[last].End, r.End)
		return ranges
	}
	return append(ranges, r)
}

var pageMask = uint64(os.Getpagesize() - 1)

// Pages returns a range grown to whole pages of the kernel's size.
func Pages(r Range) Range {
	return Range{Start: r.Start &^ pageMask, End: (r.End + pageMask) &^ pageMask}
}
