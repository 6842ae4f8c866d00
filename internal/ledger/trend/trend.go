// Package trend tells amounts that keep growing from those that warm up, level off or only fluctuate.
package trend

import (
	"iter"
	"maps"
	"math"
	"slices"
)

// MinPoints is the fewest points that a history needs before any series counts as growing.
const MinPoints = 8

// maxPoints bounds a history. When it is full, every other point goes and the stride doubles.
const maxPoints = 64

// A History holds the levels of many series at evenly spaced points of an axis, such as iterations or time.
type History struct {
	stride, next uint64
	points       []point
}

// NewHistory returns a history whose first points are a stride apart.
func NewHistory(stride uint64) *History { return &History{stride: stride, next: stride} }

// Next returns the place on the axis at which the next point is due.
func (h *History) Next() uint64 { return h.next }

// Len returns the number of points.
func (h *History) Len() int { return len(h.points) }

// Add adds a point at a place on the axis. The levels must be in the order of their series.
func (h *History) Add(at uint64, levels iter.Seq[Level]) {
	var previous point
	if len(h.points) > 0 {
		previous = h.points[len(h.points)-1]
	}
	h.points = append(h.points, newPoint(at, levels, previous))
	if len(h.points) == maxPoints {
		for i := range maxPoints / 2 {
			h.points[i] = h.points[2*i+1]
		}
		h.points = slices.Delete(h.points, maxPoints/2, maxPoints)
		h.stride *= 2
	}
	h.next = at - at%h.stride + h.stride
}

// Gains returns the bytes gained since the warm-up, for every series that appears in any point.
func (h *History) Gains() map[uint32]float64 {
	gains := map[uint32]float64{}
	for i, p := range h.points {
		var sign float64
		switch i {
		case len(h.points) - 1:
			sign = 1
		case h.warmUp():
			sign = -1
		}
		for level := range p.levels {
			gains[level.Series] += sign * float64(level.Bytes)
		}
	}
	return gains
}

// Joined returns a history in which each series is added into the one that the function maps it to.
func (h *History) Joined(into func(series uint32) uint32) *History {
	joined := &History{stride: h.stride, next: h.next}
	for _, p := range h.points {
		sums, levels := map[uint32]uint64{}, []Level(nil)
		for level := range p.levels {
			sums[into(level.Series)] += level.Bytes
		}
		for _, series := range slices.Sorted(maps.Keys(sums)) {
			levels = append(levels, Level{series, sums[series]})
		}
		joined.points = append(joined.points, newPoint(p.at, slices.Values(levels), point{}))
	}
	return joined
}

// warmUp returns how many points are too early to judge by.
func (h *History) warmUp() int { return len(h.points) / 4 }

// Growing returns the bytes per unit of the axis of each series that keeps growing. sampleInterval is 1 if the levels
// are exact.
func (h *History) Growing(sampleInterval uint64) map[uint32]float64 {
	if len(h.points) < MinPoints {
		return nil
	}
	at := make([]float64, len(h.points))
	curves := map[uint32][]float64{}
	for series := range h.risers {
		curves[series] = make([]float64, len(h.points))
	}
	for i, p := range h.points {
		at[i] = float64(p.at)
		for level := range p.levels {
			if bytes := curves[level.Series]; bytes != nil {
				bytes[i] = float64(level.Bytes)
			}
		}
	}
	var filled []curve
	for _, bytes := range curves {
		if c := (curve{at, bytes}); !c.doubles() && c.hasLevelledOff() {
			filled = append(filled, c)
		}
	}
	rates := map[uint32]float64{}
	for series, bytes := range curves {
		whole := curve{at, bytes}
		switch warm := whole.from(h.warmUp()); {
		case !warm.exceedsNoise(sampleInterval):
		case warm.isSteady() && !warm.hasLevelledOff():
			rates[series] = warm.slope()
		case whole.doubles() && !slices.ContainsFunc(filled, whole.mayIndex):
			rates[series] = whole.slope()
		}
	}
	return rates
}

// risers yields the series of the last point that have gone up at least twice. No other can grow or have levelled off,
// so no other needs a curve.
func (h *History) risers(yield func(series uint32) bool) {
	type progress struct {
		bytes uint64
		// seen is 1 plus the index of the point that bytes is from.
		seen, rises uint8
	}
	last := h.points[len(h.points)-1]
	all := make([]progress, len(last.parts)*partSeries)
	for i, p := range h.points {
		for level := range p.levels {
			if int(level.Series) >= len(all) {
				break
			}
			s := &all[level.Series]
			if wasEmpty := int(s.seen) < i; wasEmpty || i > 0 && level.Bytes > s.bytes {
				s.rises++
			}
			s.bytes, s.seen = level.Bytes, uint8(i+1)
		}
	}
	for level := range last.levels {
		if all[level.Series].rises >= 2 && !yield(level.Series) {
			return
		}
	}
}

// A curve is one series.
type curve struct{ at, bytes []float64 }

func (c curve) from(i int) curve        { return curve{c.at[i:], c.bytes[i:]} }
func (c curve) part(from, to int) curve { return curve{c.at[from:to], c.bytes[from:to]} }
func (c curve) end() float64            { return c.at[len(c.at)-1] }
func (c curve) last() float64           { return c.bytes[len(c.bytes)-1] }
func (c curve) gain() float64           { return c.last() - c.bytes[0] }

// rises returns the indexes at which the curve reaches a new height.
func (c curve) rises() (indexes []int) {
	highest := c.bytes[0]
	for i, bytes := range c.bytes {
		if bytes > highest {
			highest = bytes
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// mayIndex reports whether a curve that doubles could be the hash table of some entries that have levelled off: they
// were still growing at its last step. Such a table stops growing when its entries do.
func (c curve) mayIndex(entries curve) bool {
	steps, rises := c.rises(), entries.rises()
	last, before := steps[len(steps)-1], steps[len(steps)-2]
	return rises[len(rises)-1] >= last && slices.Max(entries.bytes[:before+1]) <= 0.8*slices.Max(entries.bytes)
}

// exceedsNoise reports whether the gain is more than three standard deviations of a sampled estimate of this size.
func (c curve) exceedsNoise(sampleInterval uint64) bool {
	return sampleInterval <= 1 || c.gain() > 3*math.Sqrt(c.last()*float64(sampleInterval))
}

// isSteady reports whether each third of the curve lies above the one before, and the second half gains at least two
// thirds of what the first does. The latter leaves out a cache that fills ever more slowly.
func (c curve) isSteady() bool {
	n := len(c.at)
	first, second, third := c.bytes[:n/3], c.bytes[n/3:n-n/3], c.bytes[n-n/3:]
	above := func(a, b []float64) bool { return slices.Min(a) > slices.Min(b) && slices.Max(a) > slices.Max(b) }
	if !above(second, first) || !above(third, second) || slices.Min(third) <= slices.Max(first) {
		return false
	}
	if slices.IsSorted(c.bytes) {
		steps := float64(len(c.rises()))
		// A few small steps are not growth. A buffer that follows the largest request so far takes such steps.
		if steps < min(MinPoints, float64(n-1)) && c.gain() < c.last()/4 {
			return false
		}
		// Rare steps can fall unevenly into the halves, so the late half is allowed one more.
		early, late := c.part(0, n/2+1), c.from(n/2)
		return (late.gain()+c.gain()/steps)/(late.end()-late.at[0]) >= early.gain()/(early.end()-early.at[0])*2/3
	}
	// A full cache whose entries differ in size drifts, but only by a small part of itself.
	return c.gain() >= c.last()/4 && c.from(n/2).slope() >= c.part(0, n/2+1).slope()*2/3
}

// hasLevelledOff reports whether the curve used to rise, and has now paused for much longer than it ever did.
func (c curve) hasLevelledOff() bool {
	rises := c.rises()
	if len(rises) < 3 {
		return false
	}
	longest := 0
	for i := 1; i < len(rises); i++ {
		longest = max(longest, rises[i]-rises[i-1])
	}
	return len(c.at)-1-rises[len(rises)-1] >= 2*longest
}

// doubles recognises an array that is reallocated as it grows. Its steps become ever rarer, each multiplies the size,
// and the next one is not overdue.
func (c curve) doubles() bool {
	const minSteps, minFactor = 3, 1.4
	rises := c.rises()
	if len(rises) < minSteps || !slices.IsSorted(c.bytes) {
		return false
	}
	for _, i := range rises[len(rises)-minSteps:] {
		if c.bytes[i] < minFactor*c.bytes[i-1] {
			return false
		}
	}
	last, before := rises[len(rises)-1], rises[len(rises)-2]
	return last-before > 1 && c.end() <= c.at[last]*min(2, c.bytes[last]/c.bytes[last-1])
}

// slope returns the slope of the least-squares line.
func (c curve) slope() float64 {
	var meanAt, meanBytes, covariance, variance float64
	for i := range c.at {
		meanAt += c.at[i] / float64(len(c.at))
		meanBytes += c.bytes[i] / float64(len(c.at))
	}
	for i := range c.at {
		covariance += (c.at[i] - meanAt) * (c.bytes[i] - meanBytes)
		variance += (c.at[i] - meanAt) * (c.at[i] - meanAt)
	}
	return covariance / variance
}
