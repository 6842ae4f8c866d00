package sampler_test

import (
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/sampler"
)

func TestWeight(t *testing.T) {
	require.InDelta(t, 1, sampler.Weight(24, 1), 0, "an exact run")
	require.InDelta(t, 1/(1-1/math.E), sampler.Weight(4096, 4096), 1e-12)
	require.InDelta(t, 524288.5, sampler.Weight(1, 512<<10), 1e-3)
	require.InDelta(t, 1, sampler.Weight(1<<30, 512<<10), 1e-12)
}

// The decisions are the library's own, from sampler.h, with fixed seeds.
func TestEstimatesAreUnbiasedAndTheirIntervalsCover(t *testing.T) {
	const trials = 2000
	picks := filepath.Join(t.TempDir(), "picks")
	output, err := exec.Command("gcc", "-O2", "testdata/picks.c", "-o", picks).CombinedOutput()
	require.NoError(t, err, "%s", output)
	for name, tc := range map[string]struct {
		interval, rounds uint64
		sizes            []uint64
	}{
		"tiny":                            {512, 20000, []uint64{1}},
		"tiny, at the smallest interval":  {2, 500, []uint64{1, 2, 3}},
		"mixed":                           {4096, 100, []uint64{8, 100, 3000, 40, 20000}},
		"period equal to the interval":    {4096, 200, []uint64{4000, 96}},
		"size equal to the interval":      {4096, 200, []uint64{4096}},
		"huge among small":                {512 << 10, 30, []uint64{1 << 33, 100000, 16}},
		"so few bytes that 3 are sampled": {512 << 10, 1500, []uint64{1024}},
	} {
		t.Run(name, func(t *testing.T) {
			arguments := strings.Fields(fmt.Sprint(tc.interval, trials, tc.rounds, " ", strings.Trim(fmt.Sprint(tc.sizes), "[]")))
			output, err := exec.Command(picks, arguments...).Output()
			require.NoError(t, err)
			var truth, variance float64
			for _, size := range tc.sizes {
				truth += float64(size * tc.rounds)
				variance += float64(size) * float64(size*tc.rounds) * (sampler.Weight(size, tc.interval) - 1)
			}
			var sum, covered, width float64
			for line := range strings.Lines(string(output)) {
				var bytes sampler.Estimate
				for i, field := range strings.Fields(line) {
					count, err := strconv.Atoi(field)
					require.NoError(t, err)
					for range count {
						bytes.Add(float64(tc.sizes[i]), sampler.Weight(tc.sizes[i], tc.interval))
					}
				}
				low, high := bytes.Interval(float64(tc.interval))
				sum, width = sum+float64(bytes.Value()), width+float64(high-low)
				if float64(low) <= truth && truth <= float64(high) {
					covered++
				}
			}
			deviation := math.Sqrt(variance)
			require.InDelta(t, truth, sum/trials, 4*deviation/math.Sqrt(trials))
			require.GreaterOrEqual(t, covered/trials, 0.94)
			require.Less(t, width/trials, 5*deviation, "a normal interval is 3.9 deviations wide")
		})
	}
}
