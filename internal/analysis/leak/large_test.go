package leak_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/leak"
)

// The graph spans several segments, and its pointers lead up and down through them.
func TestALargeRandomGraphAgreesWithAPlainSearch(t *testing.T) {
	const blocks = 40_000
	random, w := rand.New(rand.NewPCG(1, 2)), newWorld(blocks)
	targets, pending := make([][]int, blocks), []int{}
	for from := range blocks {
		for slot := range random.Uint64N(4) {
			to := random.IntN(blocks)
			if random.IntN(2) == 0 {
				to = min(from+1, blocks-1)
			}
			targets[from] = append(targets[from], to)
			w.put(address(from)+8*slot, address(to))
		}
	}
	for slot := range uint64(blockSize / 8) {
		pending = append(pending, random.IntN(blocks))
		w.put(rootsAt+8*slot, address(pending[slot]))
	}
	reached := map[int]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if !reached[pending[0]] {
			reached[pending[0]], pending = true, append(pending, targets[pending[0]]...)
		}
	}
	require.InDelta(t, blocks/2, len(reached), blocks/4, "the graph must have many blocks of either sort")

	result, err := leak.Scan(w.process())
	require.NoError(t, err)
	for block := range blocks {
		require.Equal(t, !reached[block], result.IsLost(uint32(block)), "block %d", block)
	}
}
