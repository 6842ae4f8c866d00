package top

import (
	"cmp"
	"slices"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// rateWindow is the time over which rates are averaged. One interval alone is too noisy, above all in a sampled run.
const rateWindow = 10 * time.Second

// A heap is the latest state of one process, with enough history to compute rates.
type heap struct {
	process        model.Process
	sampleInterval uint64
	problems       []string
	// callers is how many callers of the blamed frame tell rows apart.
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

// update takes a new answer, which must be a run of one process with a profile.
func (h *heap) update(run *model.Run) {
	process := run.Processes[0]
	// After an exec, the pid has another heap.
	if h.process.Profile != nil && !h.process.Profile.Start.Equal(process.Profile.Start) {
		h.earlier = nil
	}
	h.process, h.sampleInterval = process, run.SampleInterval
	h.problems = slices.Concat(run.Errors, run.Warnings)
	h.group()
}

// setCallers regroups the rows. The rates start afresh, because the earlier marks belong to the old rows.
func (h *heap) setCallers(callers int) {
	if callers != h.callers && h.process.Profile != nil {
		h.callers, h.earlier = callers, nil
		h.group()
	}
}

func (h *heap) group() {
	origins := h.process.Profile.Origins(h.callers)
	whole := counts{h.process.LiveBytes, h.process.Allocations}
	now := mark{h.process.Profile.Elapsed, whole, make(map[string]counts, len(origins))}
	for _, origin := range origins {
		now.origins[origin.Key] = counts{origin.Live.Bytes, origin.Allocated.Blocks}
	}
	for len(h.earlier) > 1 && now.at-h.earlier[1].at >= rateWindow {
		h.earlier = h.earlier[1:]
	}
	h.earlier = append(h.earlier, now)
	h.rows = make([]row, len(origins))
	for i, origin := range origins {
		change, allocations := now.origins[origin.Key].ratesSince(h.earlier[0].origins[origin.Key], h.span())
		h.rows[i] = row{origin, words.OriginName(origin.Frames, origin.Space), change, allocations}
	}
}

// span is the time that the rates cover. It is zero after the first answer, when there are no rates yet.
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

// sorted returns the rows in the given order. Rows that tie stay in the order of their live bytes.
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

// growth is the rate to sort by. A slow, steady rise counts even if the last few seconds happened to show none.
func (r row) growth() float64 {
	if r.Growth > 0 {
		return max(r.change, float64(r.Growth))
	}
	return r.change
}
