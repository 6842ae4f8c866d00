package libc

import (
	"sort"

	"memtrack/internal/base/span"
)

func lengthOf(r span.Range) uint64 { return r.End - r.Start }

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

// covers reports whether all of a range is in a set. No set covers a range that is empty or has wrapped around.
func covers(set span.Set, r span.Range) bool {
	rest := from(set, r.Start)
	return r.Start < r.End && len(rest) > 0 && rest[0].Start <= r.Start && r.End <= rest[0].End
}
