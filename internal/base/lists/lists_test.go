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

func TestReserveKeepsTheItemsAndSeldomMovesThem(t *testing.T) {
	var list, want []int
	moves := 0
	for i := range 10_000 {
		room := cap(list)
		list = Reserve(list, 3)
		require.GreaterOrEqual(t, cap(list), len(list)+3)
		if cap(list) != room {
			moves++
		}
		list, want = append(list, i), append(want, i)
	}
	require.Equal(t, want, list)
	require.Less(t, moves, 10)
}

func TestTheItemsOfAChunkedListStayInPlace(t *testing.T) {
	var list Chunked[int]
	var places []*int
	for i := range 3*chunkLength + 1 {
		places = append(places, list.Add())
		*places[i] = i
	}
	view := list
	list.Add()
	require.Equal(t, len(places), view.Len())
	for i, place := range places {
		require.Same(t, place, list.At(uint32(i)))
		require.Equal(t, i, *view.At(uint32(i)))
	}

	list.Reset(chunkLength)
	for i := range chunkLength {
		require.Same(t, places[i], list.Add())
	}
	require.Zero(t, *list.Add(), "the second chunk was let go")
}
