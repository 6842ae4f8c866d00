package suppress

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A pieceIndex finds the patterns that may match a text, in a time that hardly depends on how many patterns there are.
// It knows a pattern by one piece of literal text that every match must contain.
type pieceIndex struct {
	// pieces is sorted by text.
	pieces []piece
	// always holds the patterns that have no literal text.
	always []int
}

type piece struct {
	text     string
	patterns []int
	// prefix is the index of the longest other piece that this one starts with, or -1.
	prefix int
}

// A literals lists the pieces of text that every match of a numbered pattern contains.
type literals struct {
	pattern int
	pieces  []string
}

// splitAt returns the pieces of a pattern between its wildcards.
func splitAt(pattern, wildcards string) []string {
	return strings.FieldsFunc(pattern, func(r rune) bool { return strings.ContainsRune(wildcards, r) })
}

// newPieceIndex files each pattern under the piece that the fewest others have.
func newPieceIndex(all []literals) (x pieceIndex) {
	uses := map[string]int{}
	for _, l := range all {
		for _, text := range l.pieces {
			uses[text]++
		}
	}
	filed := map[string][]int{}
	for _, l := range all {
		rarest := ""
		if len(l.pieces) > 0 {
			rarest = slices.MinFunc(l.pieces, func(a, b string) int { return cmp.Or(uses[a]-uses[b], len(b)-len(a)) })
		}
		filed[rarest] = append(filed[rarest], l.pattern)
	}
	x.always = filed[""]
	delete(filed, "")
	for i, text := range slices.Sorted(maps.Keys(filed)) {
		x.pieces = append(x.pieces, piece{text, filed[text], x.longestPrefix(text, i-1)})
	}
	return x
}

// longestPrefix returns the index of the longest piece that text starts with, or -1. last is the last piece that does
// not sort after text. Whatever sorts between a prefix of text and text itself starts with that prefix too.
func (x *pieceIndex) longestPrefix(text string, last int) int {
	for last >= 0 && !strings.HasPrefix(text, x.pieces[last].text) {
		last = x.pieces[last].prefix
	}
	return last
}

// appendCandidates appends the patterns that may match a text or a part of it. It may repeat some.
func (x *pieceIndex) appendCandidates(found []int, text string) []int {
	found = append(found, x.always...)
	for ; text != "" && len(x.pieces) > 0; text = text[1:] {
		at, equal := slices.BinarySearchFunc(x.pieces, text, func(p piece, text string) int {
			return strings.Compare(p.text, text)
		})
		if !equal {
			at = x.longestPrefix(text, at-1)
		}
		for ; at >= 0; at = x.pieces[at].prefix {
			found = append(found, x.pieces[at].patterns...)
		}
	}
	return found
}
