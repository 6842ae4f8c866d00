package api

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestThePoolExample(t *testing.T) {
	for _, level := range []string{"-O0", "-O2"} {
		result := rig.Collect(t, example(t, "pool.c", level)).Run(t)
		result.Expect(t, 23, "definite 384 3 in take_packet")
		leak, process := result.Report.Leaks[0], result.Report.Processes[0]
		require.Equal(t, []string{"packets", "memtrack_track_alloc", "take_packet"}, []string{leak.Space, leak.Stack[0].Function, leak.Stack[1].Function})
		require.Equal(t, []model.Space{
			{Name: "packets", Allocations: 30, Frees: 27, AllocatedBytes: 3840, PeakBytes: 512, LiveBytes: 384, LiveBlocks: 3},
		}, process.Spaces)
		const pool = 16 + 64*128
		require.Equal(t, []uint64{1, pool, pool, pool}, []uint64{process.Allocations, process.PeakBytes, process.LiveBytes, process.ReachableBytes})
	}
}

func TestObjectsAreJudgedWhereverTheirArenaIs(t *testing.T) {
	result := rig.Collect(t, compile(t, "api/pools.c")).Run(t)
	totals := map[string]uint64{}
	for _, leak := range result.Report.Leaks {
		totals[fmt.Sprintf("%s %q", leak.Kind, leak.Space)] += leak.Bytes
	}
	require.Equal(t, map[string]uint64{
		`definite "in block"`: 32, `indirect "in block"`: 48, `definite "in mapping"`: 32, `indirect "in mapping"`: 48,
		`definite "in data"`: 32, `indirect "in data"`: 48, `indirect ""`: 3 * 5, `definite ""`: 300, `definite "cells"`: 24,
	}, totals, result.Stderr)
	require.Empty(t, result.Report.Warnings)
	require.Subset(t, result.Report.Processes[0].Spaces, []model.Space{
		{Name: "dropped", Allocations: 2, Frees: 2, AllocatedBytes: 128, PeakBytes: 128},
		{Name: "unmapped", Allocations: 1, Frees: 1, AllocatedBytes: 64, PeakBytes: 64},
		{Name: "shrunk", Allocations: 3, Frees: 3, AllocatedBytes: 96, PeakBytes: 96},
		{Name: "reset", Allocations: 2, Frees: 2, AllocatedBytes: 128, PeakBytes: 128},
		{Name: "reused", Allocations: 3, Frees: 2, AllocatedBytes: 192, PeakBytes: 64, LiveBytes: 64, LiveBlocks: 1},
	})
}

func TestASampledRunCountsObjectsAndJudgesNone(t *testing.T) {
	result := rig.Collect(t, "--sample", "4", example(t, "pool.c")).Run(t)
	result.Expect(t, 0, "unfreed 8208 1 in main")
	require.Equal(t, []model.Space{
		{Name: "packets", Allocations: 30, Frees: 27, AllocatedBytes: 3840, PeakBytes: 512, LiveBytes: 384, LiveBlocks: 3},
	}, result.Report.Processes[0].Spaces)
}
