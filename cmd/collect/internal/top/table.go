package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A column shows one figure of each row, aligned to the right.
type column struct {
	title string
	width int
	// minScreen is the narrowest screen that shows the column. The column that the rows are sorted by is always shown.
	minScreen int
	order     order
	cell      func(h *heap, r row) string
}

const unsorted order = -1

var columns = []column{
	{"LIVE", 9, 0, byLive, func(h *heap, r row) string { return h.size(r.Live.Bytes) }},
	{"%", 3, 90, unsorted, func(h *heap, r row) string {
		return fmt.Sprintf("%.0f", min(100, 100*float64(r.Live.Bytes)/float64(max(1, h.process.LiveBytes))))
	}},
	{"BLOCKS", 11, 80, byBlocks, func(h *heap, r row) string { return h.count(r.Live.Blocks) }},
	{"ALLOCS/s", 10, 100, byAllocations, func(h *heap, r row) string { return h.rate(countRate(r.allocations)) }},
	{"CHANGE/s", 9, 50, byGrowth, func(h *heap, r row) string { return h.rate(signedSize(r.change)) }},
	{"STEADY/s", 9, 60, unsorted, func(_ *heap, r row) string {
		if r.Growth == 0 {
			return ""
		}
		return signedSize(float64(r.Growth))
	}},
}

func (h *heap) size(bytes uint64) string { return h.markOf(bytes).Size(bytes) }

func (h *heap) count(n uint64) string { return h.markOf(n).Count(n) }

func (h *heap) markOf(value uint64) units.Mark {
	return units.MarkIf(h.sampleInterval > 1 && value > 0)
}

func (h *heap) rate(text string) string {
	if h.span() == 0 {
		return "-"
	}
	return text
}

func countRate(perSecond float64) string { return units.Count(uint64(math.Ceil(perSecond))) }

func signedSize(bytes float64) string {
	text := units.Size(uint64(math.Round(math.Abs(bytes))))
	switch {
	case bytes >= 0.5:
		return "+" + text
	case bytes <= -0.5:
		return "-" + text
	}
	return "0"
}

// table returns the line of titles, with a star on the column that the rows are sorted by, and a line for each row.
func (h *heap) table(rows []row, by order, width int) (titles string, lines []string) {
	line := func(cell func(column) string, name string) string {
		var text strings.Builder
		for _, c := range columns {
			if width >= c.minScreen || c.order == by {
				fmt.Fprintf(&text, "%*s ", c.width, cell(c))
			}
		}
		return text.String() + " " + name
	}
	for _, r := range rows {
		lines = append(lines, line(func(c column) string { return c.cell(h, r) }, r.name))
	}
	return line(func(c column) string {
		if c.order == by {
			return "*" + c.title
		}
		return c.title
	}, "SITE"), lines
}

func (h *heap) title() string {
	mode := "exact"
	if h.sampleInterval > 1 {
		mode = "sampled per " + units.Size(h.sampleInterval)
	}
	age := h.process.Profile.Elapsed.Round(time.Second)
	return fmt.Sprintf("pid %d, up %s, %s: %s", h.process.PID, age, mode, words.Printable(words.Command(&h.process)))
}

func (h *heap) totals() string {
	p := &h.process
	text := fmt.Sprintf("live %s in %s blocks, peak %s", h.size(p.LiveBytes), h.count(p.LiveBlocks), h.size(p.PeakBytes))
	if timeline := p.Profile.Timeline; len(timeline) > 0 && timeline[len(timeline)-1].Resident > 0 {
		text += ", resident " + units.Size(timeline[len(timeline)-1].Resident)
	}
	if change, allocations := h.rates(); h.span() > 0 {
		text += fmt.Sprintf(", %s/s, %s allocations/s", signedSize(change), countRate(allocations))
	}
	return text
}

// steady names the fastest of the rows that rise steadily, or is empty.
func (h *heap) steady() string {
	rising := slices.DeleteFunc(slices.Clone(h.rows), func(r row) bool { return r.Growth == 0 })
	if len(rising) == 0 {
		return ""
	}
	fastest := slices.MaxFunc(rising, func(a, b row) int { return cmp.Compare(a.Growth, b.Growth) })
	text := fmt.Sprintf("steady growth: %s/s at %s", signedSize(float64(fastest.Growth)), fastest.name)
	if len(rising) > 1 {
		text += fmt.Sprintf(", and at %d more", len(rising)-1)
	}
	return text
}

// largestFirst returns a run's processes, the one with the largest heap first.
func largestFirst(run *model.Run) []model.Process {
	return slices.SortedFunc(slices.Values(run.Processes), func(a, b model.Process) int {
		return cmp.Or(cmp.Compare(b.LiveBytes, a.LiveBytes), cmp.Compare(a.PID, b.PID))
	})
}

func processTable(processes []model.Process) (titles string, lines []string) {
	const layout = "%8v %9s %11s %9s  %s"
	for i := range processes {
		p := &processes[i]
		mark := units.MarkIf(p.Intervals != nil)
		lines = append(lines, fmt.Sprintf(layout, p.PID, mark.Size(p.LiveBytes), mark.Count(p.LiveBlocks),
			mark.Size(p.PeakBytes), words.Printable(words.Command(p))))
	}
	return fmt.Sprintf(layout, "PID", "LIVE", "BLOCKS", "PEAK", "COMMAND"), lines
}
