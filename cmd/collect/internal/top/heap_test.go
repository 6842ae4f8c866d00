package top

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

// runAt has a site that holds 1 MiB, and one that has made a block of 100 bytes each second, and kept them up to the 20th.
func runAt(start, second int) *model.Run {
	kept := uint64(min(second, 20))
	p := &model.Profile{
		Start: time.Unix(int64(start), 0), Elapsed: time.Duration(second) * time.Second,
		Frames: []model.Frame{{Function: "large"}, {Function: "rising"}},
		Calls:  []model.Call{{Caller: model.Outermost}, {Caller: model.Outermost, Frame: 1}},
		Sites: []model.Site{
			{Live: model.Amount{Bytes: 1 << 20, Blocks: 1}, Allocated: model.Amount{Bytes: 1 << 20, Blocks: 1}},
			{Call: 1, Live: model.Amount{Bytes: 100 * kept, Blocks: kept}, Allocated: model.Amount{Bytes: 100 * uint64(second), Blocks: uint64(second)}},
		},
	}
	return &model.Run{Processes: []model.Process{{Profile: p}}}
}

func TestRatesCoverTheLastTenSeconds(t *testing.T) {
	var h heap
	h.update(runAt(0, 1))
	require.Zero(t, h.span())
	for second := 2; second <= 24; second++ {
		h.update(runAt(0, second))
	}
	first := h.sorted(byGrowth)[0]
	require.Equal(t, []any{"rising", 60.0, 1.0}, []any{first.name, first.change, first.allocations})
	require.Len(t, h.earlier, 11)
	require.Equal(t, "large", h.sorted(byLive)[0].name)

	h.update(runAt(25, 30))
	require.Zero(t, h.span(), "an exec starts them afresh")
}
