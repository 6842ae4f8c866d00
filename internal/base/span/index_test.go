package span

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestIndexAgreesWithTryingEverySpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		number := rapid.Uint64Max(rapid.SampledFrom([]uint64{20, 5000, ^uint64(0)}).Draw(t, "limit"))
		spans := make([]Entry, rapid.IntRange(0, 200).Draw(t, "count"))
		addresses := []uint64{0, ^uint64(0)}
		for i := range spans {
			s := Entry{Range{Start: number.Draw(t, "low"), End: number.Draw(t, "high")}, uint64(i)}
			spans[i], addresses = s, append(addresses, s.Start-1, s.Start, s.End-1, s.End)
		}
		index := NewIndex(slices.Clone(spans))
		for _, address := range addresses {
			var want, got []uint64
			for _, s := range spans {
				if s.Start <= address && address < s.End {
					want = append(want, s.ID)
				}
			}
			for s := range index.Covering(address) {
				got = append(got, s.ID)
			}
			slices.Sort(got)
			require.Equal(t, want, got)
		}
	})
}

func TestNarrowest(t *testing.T) {
	index := NewIndex([]Entry{{Range{End: 100}, 1}, {Range{Start: 40, End: 50}, 2}, {Range{Start: 30, End: 60}, 3}})
	for address, want := range map[uint64]uint64{29: 1, 30: 3, 49: 2, 50: 3, 100: 0} {
		s, ok := index.Narrowest(address)
		require.Equal(t, want, s.ID)
		require.Equal(t, want != 0, ok)
	}
}
