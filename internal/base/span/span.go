// Package span is arithmetic on ranges of addresses.
package span

import (
	"cmp"
	"os"
	"slices"
	"sort"

	"memtrack/wire"
)

// A Range is the addresses from Start up to End.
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

// With returns the set and more ranges.
func (s Set) With(more ...Range) Set { return Of(slices.Concat(s, more)...) }

// Without returns the parts of the set that lie outside another.
func (s Set) Without(holes Set) Set {
	var rest Set
	for _, r := range s {
		for _, hole := range holes[holes.firstAfter(r.Start):] {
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

// Contains reports whether the address is in the set.
func (s Set) Contains(address uint64) bool {
	i := s.firstAfter(address)
	return i < len(s) && s[i].Start <= address
}

// firstAfter returns the index of the first range that ends after the address.
func (s Set) firstAfter(address uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].End > address })
}

var pageMask = uint64(os.Getpagesize() - 1)

// Pages returns a range grown to whole pages of the kernel's size.
func Pages(r Range) Range {
	return Range{Start: r.Start &^ pageMask, End: (r.End + pageMask) &^ pageMask}
}
