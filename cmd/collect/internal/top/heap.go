package top

import (
	"cmp"
	"slices"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// rateWindow is how far back a rate looks. One interval alone is too noisy, above all in a sampled run.
const rateWindow = 10 * time.Second

// A heap is the latest look at one process, and enough of the earlier ones to give rates.
type heap struct {
	process        model.Process
	sampleInterval uint64
	problems       []string
	// callers is how many of them tell rows apart.
	callers int
	rows    []row
	// earlier holds the marks of the rate window, oldest first, and ends with the latest.
	earlier []mark
}

// A row is an origin and its rates, which are per second.
type row struct {
	model.Origin
	name                string
	change, allocations float64
}

// A mark is the origins' counts at one time.
type mark struct {
	at      time.Duration
	whole   counts
	origins map[string]counts
}

type counts struct{ liveBytes, allocations uint64 }

func (c counts) ratesSince(then counts, span time.Duration) (change, allocations float64) {
	if span <= 0 {
		return 0, 0
	}
	return (float64(c.liveBytes) - float64(then.liveBytes)) / span.Seconds(),
		max(0, float64(c.allocations)-float64(then.allocations)) / span.Seconds()
}

// update takes a run of one process, which has a profile.
func (h *heap) update(run *model.Run) {
	process := run.Processes[0]
	// After an exec, the pid has another heap.
	if h.process.Profile != nil && !h.process.Profile.Start.Equal(process.Profile.Start) {
		h.earlier = nil
	}
	h.process, h.sampleInterval, h.problems = process, run.SampleInterval, slices.Concat(run.Errors, run.Warnings)
	h.group()
}

// setCallers starts the rates afresh, since the earlier marks are of other rows.
func (h *heap) setCallers(callers int) {
	if callers != h.callers && h.process.Profile != nil {
		h.callers, h.earlier = callers, nil
		h.group()
	}
}

func (h *heap) group() {
	origins := h.process.Profile.Origins(h.callers)
	now := mark{h.process.Profile.Elapsed, counts{h.process.LiveBytes, h.process.Allocations}, make(map[string]counts, len(origins))}
	for _, origin := range origins {
		now.origins[origin.Key] = counts{origin.Live.Bytes, origin.Allocated.Blocks}
	}
	for len(h.earlier) > 1 && now.at-h.earlier[1].at >= rateWindow {
		h.earlier = h.earlier[1:]
	}
	h.earlier = append(h.earlier, now)
	h.rows = make([]row, len(origins))
	for i, origin := range origins {
		h.rows[i].Origin = origin
		h.rows[i].name = report.OriginName(origin.Frames, origin.Space)
		h.rows[i].change, h.rows[i].allocations = now.origins[origin.Key].ratesSince(h.earlier[0].origins[origin.Key], h.span())
	}
}

// span is the time that the rates cover. It is zero after the first look, when there are none.
func (h *heap) span() time.Duration { return h.earlier[len(h.earlier)-1].at - h.earlier[0].at }

func (h *heap) rates() (change, allocations float64) {
	return h.earlier[len(h.earlier)-1].whole.ratesSince(h.earlier[0].whole, h.span())
}

// An order is a way to sort rows, largest first.
type order int

const (
	byLive order = iota
	byGrowth
	byBlocks
	byAllocations
	orders
)

// sorted returns the rows in an order. Ties keep that of the live bytes.
func (h *heap) sorted(by order) []row {
	rows := slices.Clone(h.rows)
	slices.SortStableFunc(rows, func(a, b row) int {
		switch by {
		case byGrowth:
			return cmp.Or(cmp.Compare(b.growth(), a.growth()), cmp.Compare(b.Growth, a.Growth))
		case byBlocks:
			return cmp.Compare(b.Live.Blocks, a.Live.Blocks)
		case byAllocations:
			return cmp.Compare(b.allocations, a.allocations)
		}
		return 0
	})
	return rows
}

// growth keeps a slow, steady rise in sight although the last seconds happened to show none.
func (r row) growth() float64 {
	if r.Growth > 0 {
		return max(r.change, float64(r.Growth))
	}
	return r.change
}
