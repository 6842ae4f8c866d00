package span

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

func TestSetsAgreeWithBitmaps(t *testing.T) {
	draw := func(t *rapid.T) (set Set, bitmap uint64) {
		for range rapid.IntRange(0, 6).Draw(t, "ranges") {
			r := Range{Start: rapid.Uint64Max(63).Draw(t, "start"), End: rapid.Uint64Max(63).Draw(t, "end")}
			set = set.With(r)
			if r.Start < r.End {
				bitmap |= 1<<r.End - 1<<r.Start
			}
		}
		return set, bitmap
	}
	rapid.Check(t, func(t *rapid.T) {
		a, aBits := draw(t)
		b, bBits := draw(t)
		for i, set := range []Set{a.With(b...), a.Without(b), a.Within(b)} {
			want := []uint64{aBits | bBits, aBits &^ bBits, aBits & bBits}[i]
			for address := range uint64(64) {
				require.Equal(t, want>>address&1 != 0, set.Contains(address))
			}
			require.Equal(t, uint64(bits.OnesCount64(want)), set.Bytes())
			for _, r := range b {
				inRange := uint64(1)<<r.End - 1<<r.Start
				require.Equal(t, want&inRange == inRange, set.Covers(r))
				require.Equal(t, want&inRange != 0, set.Overlaps(r))
			}
			require.Len(t, Of(set...), len(set), "its ranges are already as few as can be")
		}
	})
}

func TestAJournalAgreesWithASetThatChangesAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := Of(Range{Start: 100, End: 300})
		journal := NewJournal(want)
		for range rapid.IntRange(0, 700).Draw(t, "changes") {
			start := rapid.Uint64Max(500).Draw(t, "start")
			r, adds := Range{Start: start, End: start + rapid.Uint64Max(20).Draw(t, "length")}, rapid.Bool().Draw(t, "adds")
			journal.Change(r, adds)
			if adds {
				want = want.With(r)
			} else {
				want = want.Without(Of(r))
			}
		}
		require.True(t, slices.Equal(want, journal.Set()), "%v is not %v", journal.Set(), want)
	})
}
