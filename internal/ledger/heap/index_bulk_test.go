package heap

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheBulkQueriesAgreeWithTheSingleOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, words := New(), []uint64{0, ^uint64(0)}
		step := rapid.SampledFrom([]uint64{16, 24, 48, 528, 4099}).Draw(t, "step")
		for _, base := range []uint64{1<<21 - 4096, 1<<32 - 4096, 1 << 46} {
			for i := range rapid.Uint64Range(0, 300).Draw(t, "blocks") {
				table.Add(base+i*step, step-8, i, uint32(i+1), false)
				words = append(words, base+i*step, base+i*step+8, base+i*step+16)
			}
		}
		// A page that is shared with a fork keeps the entries of its freed blocks.
		freed := rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "freed")
		for _, address := range freed {
			table.Remove(address)
		}
		if rapid.Bool().Draw(t, "forked") {
			table = table.Fork()
		}
		index := table.Index()

		at, ids := make([]uint32, len(words)), make([]uint32, len(words))
		for i := range at {
			at[i] = uint32(i)
		}
		index.FindStarts(ids, words, at)
		for i, id := range ids {
			want, offset, ok := index.Find(words[i])
			isStart := ok && offset == 0
			mustSettle := isStart && step%16 == 0 && step < minLarge && len(freed) == 0
			require.True(t, isStart && id == want || id == NoBlock && !mustSettle, "%#x", words[i])
		}

		from := rapid.Uint32Max(index.Len()).Draw(t, "from")
		to := from + rapid.Uint32Max(1000).Draw(t, "count")
		var extents []Extent
		for id, b := range index.Blocks(from, to) {
			extents = append(extents, Extent{b.Address, b.Size, id, b.Site})
		}
		require.True(t, slices.Equal(extents, index.AppendExtents(nil, from, to)))

		var prefixes []uint64
		for _, b := range index.Blocks(0, index.Len()) {
			prefixes = append(prefixes, b.Address>>32)
		}
		slices.Sort(prefixes)
		require.Equal(t, slices.Compact(prefixes), index.Prefixes(32))
	})
}
