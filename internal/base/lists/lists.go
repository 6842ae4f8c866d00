// Package lists has the few operations on slices that package slices lacks.
package lists

import (
	"cmp"
	"slices"
)

// Distinct returns the first occurrence of each item, in order. It does not change list.
func Distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	var kept []T
	for _, item := range list {
		if !seen[item] {
			seen[item] = true
			kept = append(kept, item)
		}
	}
	return kept
}

// NotNil turns a nil slice into an empty one, which JSON writes as [] and not as null.
func NotNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// Intern returns the position of value in list, and appends it if it is new. index maps each item to its position.
func Intern[T comparable, Index ~int | ~int32](index map[T]Index, list *[]T, value T) Index {
	at, known := index[value]
	if !known {
		at = Index(len(*list))
		index[value] = at
		*list = append(*list, value)
	}
	return at
}

// Reserve makes room for so many more items in a list that may grow large. Unlike [slices.Grow], it leaves little
// garbage, and does not touch the spare room, which in fresh memory then costs nothing.
func Reserve[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(4*len(list), len(list)+more)), list...)
}

// Map returns the result of convert for each item. It never returns nil.
func Map[T, R any](list []T, convert func(T) R) []R {
	results := make([]R, len(list))
	for i, item := range list {
		results[i] = convert(item)
	}
	return results
}

// SortLarge is a stable sort for items that are costly to copy. It moves each item once.
func SortLarge[T any](items []T, compare func(a, b *T) int) {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(compare(&items[a], &items[b]), a-b) })
	// order[i] is the item that belongs at i. Each cycle of that permutation is followed once.
	for start := range order {
		at, first := start, items[start]
		for order[at] != start {
			from := order[at]
			items[at], order[at], at = items[from], at, from
		}
		items[at], order[at] = first, at
	}
}

// Strings converts a list of a named string type.
func Strings[T ~string](list []T) []string {
	return Map(list, func(item T) string { return string(item) })
}

// Partition returns, in new slices, the items for which test is true and the others. Both keep their order.
func Partition[T any](list []T, test func(T) bool) (passed, others []T) {
	for _, item := range list {
		if test(item) {
			passed = append(passed, item)
		} else {
			others = append(others, item)
		}
	}
	return passed, others
}
