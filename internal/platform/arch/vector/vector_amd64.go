package vector

import "golang.org/x/sys/cpu"

// IsFast is set if the processor has the vector instructions. Without them, a search for what is unaligned marks every
// word.
var IsFast = cpu.X86.HasAVX2

// Each of these marks whole groups from the first word on, and returns how many words that is. AVX2 compares only
// signed numbers, so they flip the sign bit of both sides.

func markAligned(marks Marks, words []uint64, f Filter) int {
	groups := len(words) / group
	if !IsFast || groups == 0 {
		return 0
	}
	alignedAVX2(&marks[0], &words[0], groups, f.Keep, f.Low^1<<63, f.Extent^1<<63)
	return groups * group
}

func markTagged(marks Marks, words []uint64, f Filter) int {
	groups := len(words) / group
	if !IsFast || groups == 0 {
		return 0
	}
	taggedAVX2(&marks[0], &words[0], groups, f.Keep, f.Low^1<<63, f.Extent^1<<63)
	return groups * group
}

func markUnaligned(marks Marks, words []uint64, f Filter) int {
	groups := (len(words) - 1) / group // The last word of a group runs on into the next.
	if !IsFast || groups <= 0 {
		return 0
	}
	unalignedAVX2(&marks[0], &words[0], groups, f.Keep, f.Low^1<<63, f.Extent^1<<63)
	return groups * group
}

func markPrefixes(marks Marks, words []uint64, p Prefixes) int {
	groups := (len(words) - 1) / group
	if !IsFast || groups <= 0 {
		return 0
	}
	prefixesAVX2(&marks[0], &words[0], groups, &[4]uint16{p[0][0], p[0][1] - p[0][0], p[1][0], p[1][1] - p[1][0]})
	return groups * group
}

//go:noescape
func alignedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)

//go:noescape
func taggedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)

//go:noescape
func unalignedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)

// prefixesAVX2 takes each range as its first prefix, and the number of those after it.
//
//go:noescape
func prefixesAVX2(marks, words *uint64, groups int, ranges *[4]uint16)
