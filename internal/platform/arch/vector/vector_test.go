package vector

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// drawWords returns memory in which values near the given ones lie at any offset, and the word after it.
func drawWords(t *rapid.T, near ...uint64) (words []uint64, memory []byte) {
	words = make([]uint64, rapid.IntRange(0, 150).Draw(t, "words"))
	memory = make([]byte, 8*len(words)+8)
	for range rapid.IntRange(0, 20).Draw(t, "values") {
		value := rapid.SampledFrom(near).Draw(t, "near") + uint64(rapid.Int64Range(-1, 1).Draw(t, "by"))
		value |= rapid.SampledFrom([]uint64{0, 1, 1 << 16, 0x1fff8}).Draw(t, "tag") << 47
		binary.LittleEndian.PutUint64(memory[rapid.IntRange(0, 8*len(words)).Draw(t, "at"):], value)
	}
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(memory[8*i:])
	}
	return words, memory
}

// check compares a search with the plain way, with and without the vector code. Only the last group may be marked in
// vain, and that only if slack is set.
func check(t *rapid.T, search func(Marks, []uint64), words []uint64, slack bool, wanted func(word int) bool) {
	defer func(was bool) { IsFast = was }(IsFast)
	for _, IsFast = range []bool{IsFast, false} {
		var marks Marks
		marks.Reset(len(words))
		search(marks, words)
		marked := marks.AppendTo(nil)
		require.True(t, slices.IsSorted(marked) && (len(marked) == 0 || int(slices.Max(marked)) < len(words)))
		for i := range words {
			isMarked := slices.Contains(marked, uint32(i))
			require.True(t, isMarked == wanted(i) || isMarked && slack && (!IsFast || i >= len(words)-group), "word %d", i)
		}
	}
}

func atAnyShift(memory []byte, passes func(uint64) bool) func(int) bool {
	return func(word int) bool {
		return slices.ContainsFunc([]int{1, 2, 3, 4, 5, 6, 7}, func(shift int) bool {
			return passes(binary.LittleEndian.Uint64(memory[8*word+shift:]))
		})
	}
}

func TestAFilterMarksTheWordsThatPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := Filter{
			Keep: rapid.SampledFrom([]uint64{1<<47 - 1, 1<<64 - 1}).Draw(t, "keep"),
			Low:  rapid.Uint64().Draw(t, "low"), Extent: rapid.Uint64().Draw(t, "extent"),
		}
		passes := func(value uint64) bool { return value&f.Keep-f.Low < f.Extent }
		words, memory := drawWords(t, f.Low, f.Low+f.Extent)
		check(t, f.Mark, words, false, func(i int) bool { return passes(words[i]) })
		check(t, f.MarkTagged, words, false, func(i int) bool { return passes(words[i]) && words[i]&f.Keep != words[i] })
		check(t, f.MarkUnaligned, words, true, atAnyShift(memory, passes))
	})
}

func TestPrefixesAreFoundUnderATagAndAtEveryShift(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefixes := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Uint16Range(1, 1<<15-1), 1, 4).Draw(t, "prefixes")))
		p := Cover(prefixes)
		isCovered := func(prefix uint16) bool {
			return p[0][0] <= prefix && prefix <= p[0][1] || p[1][0] <= prefix && prefix <= p[1][1]
		}
		var near []uint64
		for _, prefix := range prefixes {
			require.True(t, isCovered(prefix))
			near = append(near, uint64(prefix)<<PrefixShift, uint64(prefix+1)<<PrefixShift)
		}
		words, memory := drawWords(t, near...)
		passes := func(value uint64) bool { return isCovered(uint16(value>>PrefixShift) & (1<<15 - 1)) }
		check(t, p.MarkDisguised, words, true, func(i int) bool {
			return words[i]>>47 != 0 && passes(words[i]) || atAnyShift(memory, passes)(i)
		})
	})
}

func TestCoverLeavesOutTheWidestGap(t *testing.T) {
	require.Equal(t, Prefixes{{0x55d0, 0x55d1}, {0x7f10, 0x7f12}}, Cover([]uint16{0x55d0, 0x55d1, 0x7f10, 0x7f12}))
}
