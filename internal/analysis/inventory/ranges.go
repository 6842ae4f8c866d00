package inventory

import (
	"sort"

	"memtrack/internal/base/span"
)

func lengthOf(r span.Range) uint64 { return r.End - r.Start }

func bytesOf(set span.Set) (total uint64) {
	for _, r := range set {
		total += lengthOf(r)
	}
	return total
}

// extend appends a range, or grows the last one to take it in, so that a run of chunks costs one entry.
func extend(ranges []span.Range, r span.Range) []span.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].Start <= r.Start && r.Start <= ranges[last].End {
		ranges[last].End = max(ranges[last].End, r.End)
		return ranges
	}
	return append(ranges, r)
}

// from returns the ranges of a set that end after an address.
func from(set span.Set, address uint64) span.Set {
	return set[sort.Search(len(set), func(i int) bool { return set[i].End > address }):]
}

func overlaps(set span.Set, r span.Range) bool {
	rest := from(set, r.Start)
	return len(rest) > 0 && rest[0].Start < r.End
}
