package trend_test

import (
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/ledger/trend"
)

type shape func(iteration uint64) uint64

func growing(iterations, sampleInterval uint64, shapes ...shape) map[uint32]float64 {
	history := trend.NewHistory(1)
	for i := uint64(1); i <= iterations; i++ {
		var levels []trend.Level
		for series, bytes := range shapes {
			levels = append(levels, trend.Level{Series: uint32(series), Bytes: bytes(i)})
		}
		if i >= history.Next() {
			history.Add(i, slices.Values(levels))
		}
	}
	return history.Growing(sampleInterval)
}

func doubling(entries uint64) uint64 { return 8 << bits.Len64(entries-1) }

var lengths = []uint64{100, 257, 1000, 4096, 5000, 33_333}

func TestGrowthIsFoundWithItsRate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range lengths {
		for name, tc := range map[string]struct {
			shape        shape
			rate, within float64
		}{
			"every iteration":            {func(i uint64) uint64 { return 64 * i }, 64, 1e-9},
			"on a large base":            {func(i uint64) uint64 { return 1<<30 + 64*i }, 64, 1e-6},
			"after a busy warm-up":       {func(i uint64) uint64 { return 1000*min(i, n/5) + 64*i }, 64, 1e-9},
			"every tenth iteration":      {func(i uint64) uint64 { return 640 * (i / 10) }, 64, 0.05},
			"in ten chunks":              {func(i uint64) uint64 { return 64 * (n / 10) * (i / (n / 10)) }, 64, 0.1},
			"under requests in flight":   {func(i uint64) uint64 { return 64*i + random.Uint64N(4*n) }, 64, 0.05},
			"ever faster":                {func(i uint64) uint64 { return i * i }, 1.25 * float64(n), 0.1},
			"an array that doubles":      {doubling, 12, 0.5},
			"from the middle of the run": {func(i uint64) uint64 { return 64 * (max(i, n/3) - n/3) }, 64, 0.1},
		} {
			rates := growing(n, 1, tc.shape)
			require.Contains(t, rates, uint32(0), "%s, %d iterations", name, n)
			require.InEpsilon(t, tc.rate, rates[0], tc.within, "%s, %d iterations", name, n)
		}
	}
	require.InDelta(t, 64, growing(trend.MinPoints, 1, func(i uint64) uint64 { return 64 * i })[0], 1e-9)
}

func TestWhatLevelsOffIsNoGrowth(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, n := range lengths {
		fillsAt := func(percent uint64) shape { return func(i uint64) uint64 { return 100 * min(i, n*percent/100) } }
		tableUntil := func(percent uint64) shape { return func(i uint64) uint64 { return doubling(min(i, n*percent/100)) } }
		drift := uint64(1 << 20)
		for name, shapes := range map[string][]shape{
			"constant":                 {func(uint64) uint64 { return 4096 }},
			"caches":                   {fillsAt(5), fillsAt(30), fillsAt(50), fillsAt(70), fillsAt(85)},
			"a cache with random keys": {func(i uint64) uint64 { return uint64(1e6 * -math.Expm1(-3*float64(i)/float64(n))) }},
			"a cache and its table":    {fillsAt(80), tableUntil(80)},
			"a table that has stopped": {tableUntil(30)},
			"one late allocation":      {func(i uint64) uint64 { return 4096 * (i / (n - n/10)) }},
			"a batch that is flushed":  {func(i uint64) uint64 { return 64 * (1 + i%(n/7)) }},
			"noise":                    {func(uint64) uint64 { return 1 + random.Uint64N(1000) }},
			"a full cache that drifts": {func(uint64) uint64 { drift += random.Uint64N(201) - 100; return drift }},
			"the largest so far":       {func(i uint64) uint64 { return uint64(1000 * math.Log(float64(1+i))) }},
		} {
			require.Empty(t, growing(n, 1, shapes...), "%s, %d iterations", name, n)
		}
	}
	require.Empty(t, growing(trend.MinPoints-1, 1, func(i uint64) uint64 { return i }))
}

func TestNoiseNeitherGrowsNorHidesAnArray(t *testing.T) {
	for seed := range uint64(200) {
		random, highest := rand.New(rand.NewPCG(seed, 5)), uint64(0)
		noise := func(uint64) uint64 { return 1 + random.Uint64N(1000) }
		scratch := func(uint64) uint64 { highest = max(highest, 1+random.Uint64N(100_000)); return highest }
		require.Equal(t, []uint32{0}, slices.Collect(maps.Keys(growing(2000, 1, doubling, noise, scratch))), "seed %d", seed)
	}
}

func TestAFewSamplesAreNoGrowth(t *testing.T) {
	const interval = 512 << 10
	require.Empty(t, growing(1000, interval, func(i uint64) uint64 { return interval * (i / 100) }))
	require.Len(t, growing(1000, interval, func(i uint64) uint64 { return interval * (i / 10) }), 1)
}
