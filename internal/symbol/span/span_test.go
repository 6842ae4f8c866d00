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
		spans := make([]Span, rapid.IntRange(0, 200).Draw(t, "count"))
		addresses := []uint64{0, ^uint64(0)}
		for i := range spans {
			s := Span{Low: number.Draw(t, "low"), High: number.Draw(t, "high"), ID: uint64(i)}
			spans[i], addresses = s, append(addresses, s.Low-1, s.Low, s.High-1, s.High)
		}
		index := NewIndex(slices.Clone(spans))
		for _, address := range addresses {
			var want, got []uint64
			for _, s := range spans {
				if s.Low <= address && address < s.High {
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
	index := NewIndex([]Span{{Low: 0, High: 100, ID: 1}, {Low: 40, High: 50, ID: 2}, {Low: 30, High: 60, ID: 3}})
	for address, want := range map[uint64]uint64{29: 1, 30: 3, 49: 2, 50: 3, 100: 0} {
		s, ok := index.Narrowest(address)
		require.Equal(t, want, s.ID)
		require.Equal(t, want != 0, ok)
	}
}
