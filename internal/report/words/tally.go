package words

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Tally lists counts by name, the largest first, as in "90 cache, 10 memory".
func Tally(counts map[string]uint64, figure func(uint64) string) string {
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	for i, name := range names {
		names[i] = figure(counts[name]) + " " + strings.ReplaceAll(name, "_", " ")
	}
	return strings.Join(names, ", ")
}
