package view

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

// An Entry is the leaks that a reader sees as one, such as the same leak in each process of a test suite.
type Entry struct {
	// Leak is a copy of the largest of the leaks, with the sums of all their figures.
	model.Leak
	// Processes holds their distinct process ids. Leak's is the first.
	Processes []int

	bytes, blocks Estimate
}

// Group joins the leaks that have the same kind, judgement and key. Failing entries come first, then the largest.
func Group(leaks []*model.Leak, key func(*model.Leak) string) []*Entry {
	type identity struct {
		kind              model.Kind
		gating            bool
		suppressedBy, key string
	}
	var entries []*Entry
	index := make(map[identity]*Entry)
	for _, leak := range leaks {
		id := identity{leak.Kind, leak.Gating, leak.SuppressedBy, key(leak)}
		e := index[id]
		if e == nil {
			e = &Entry{Leak: *leak}
			index[id] = e
			entries = append(entries, e)
		} else {
			e.IndirectBytes += leak.IndirectBytes
		}
		e.bytes.Add(leak.Bytes, leak.BytesInterval)
		e.blocks.Add(leak.Blocks, leak.BlocksInterval)
		e.Processes = append(e.Processes, leak.Process)
	}
	for _, e := range entries {
		e.Bytes, e.BytesInterval = e.bytes.Value, e.bytes.Interval()
		e.Blocks, e.BlocksInterval = e.blocks.Value, e.blocks.Interval()
		e.Processes = lists.Distinct(e.Processes)
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int {
		switch {
		case a.Gating == b.Gating:
			return cmp.Compare(b.Bytes, a.Bytes)
		case a.Gating:
			return -1
		}
		return 1
	})
	return entries
}

// Entries groups the leaks for which keep returns true. Two are one entry if they have the same fingerprint and space,
// and stacks that read the same.
func Entries(run *model.Run, keep func(*model.Leak) bool) []*Entry {
	return Group(Leaks(run, keep), func(leak *model.Leak) string {
		var key strings.Builder
		key.WriteString(leak.Fingerprint + "\x00" + leak.Space + "\x00")
		for _, frame := range leak.Stack {
			key.WriteString(FrameKey(frame))
		}
		return key.String()
	})
}

// FrameKey is equal for frames that read the same, even in two executables or two checkouts.
func FrameKey(frame model.Frame) string {
	if frame.HasLine() {
		return frame.Function + "\x00" + filepath.Base(frame.File) + "\x00" + strconv.Itoa(frame.Line) + "\x00"
	}
	return frame.Function + "\x00" + filepath.Base(frame.Module) + "\x00" + frame.Address.String() + "\x00"
}

// Leaks returns the run's leaks for which keep returns true.
func Leaks(run *model.Run, keep func(*model.Leak) bool) (kept []*model.Leak) {
	for i := range run.Leaks {
		if keep(&run.Leaks[i]) {
			kept = append(kept, &run.Leaks[i])
		}
	}
	return kept
}

// Total gives the sum of some entries, as in "96 B in 3 blocks".
func Total(entries []*Entry, mark units.Mark) string {
	var bytes, blocks uint64
	for _, e := range entries {
		bytes += e.Bytes
		blocks += e.Blocks
	}
	return mark.Blocks(bytes, blocks)
}

// An Estimate is a sum of figures, each of which is exact or has a confidence interval.
type Estimate struct {
	Value uint64
	// The figures come from separate samples, so their distances to the ends of their intervals add as squares.
	belowSquared, aboveSquared float64
}

// Add adds a figure. An exact one has a nil or zero interval.
func (e *Estimate) Add(value uint64, interval *model.Interval) {
	e.Value += value
	if interval != nil && interval.High > 0 {
		below, above := float64(value-min(value, interval.Low)), float64(max(value, interval.High)-value)
		e.belowSquared += below * below
		e.aboveSquared += above * above
	}
}

// Interval returns the sum's interval, or nil if the sum is exact.
func (e *Estimate) Interval() *model.Interval {
	if e.belowSquared == 0 && e.aboveSquared == 0 {
		return nil
	}
	below, above := uint64(math.Round(math.Sqrt(e.belowSquared))), uint64(math.Round(math.Sqrt(e.aboveSquared)))
	return &model.Interval{Low: e.Value - min(e.Value, below), High: e.Value + above}
}
