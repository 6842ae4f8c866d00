package lists

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortLargeIsAStableSort(t *testing.T) {
	type item struct{ key, place int }
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 100 {
		got := make([]item, length)
		for i := range got {
			got[i] = item{random.IntN(10), i}
		}
		want := slices.Clone(got)
		slices.SortStableFunc(want, func(a, b item) int { return a.key - b.key })
		SortLarge(got, func(a, b *item) int { return a.key - b.key })
		require.Equal(t, want, got)
	}
}
