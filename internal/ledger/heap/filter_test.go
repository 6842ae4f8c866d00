package heap

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAFilterPassesEveryAddressOfItsBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filter := NewFilter(rapid.Uint64().Draw(t, "bytes"))
		var inside []uint64
		for range rapid.IntRange(1, 20).Draw(t, "blocks") {
			address, size := rapid.Uint64Max(1<<56).Draw(t, "address"), rapid.Uint64Max(MaxSize).Draw(t, "size")
			filter.Add(address, size)
			inside = append(inside, address, address+rapid.Uint64Max(size).Draw(t, "offset"), address+size)
		}
		for _, address := range inside {
			require.True(t, filter.MayHold(address), "%#x", address)
		}
	})
}

func TestSiftKeepsTheMarkedWordsThatMayBeHeld(t *testing.T) {
	const start = 1<<40 + 1<<20
	filter := NewFilter(0)
	filter.Add(start, 1000)
	words := make([]uint64, 70)
	words[0], words[1], words[2], words[63], words[64], words[69] = start, start-1, start+8, start+999, start+2000, start
	marks := []uint64{1<<0 | 1<<1 | 1<<3 | 1<<63, 1<<0 | 1<<5}
	filter.Sift(marks, words)
	require.Equal(t, []uint64{1<<0 | 1<<63, 1 << 5}, marks)
}
