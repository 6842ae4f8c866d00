package ledger

import (
	"slices"
	"time"

	"memtrack/internal/ledger/trend"
	"memtrack/internal/model"
)

const (
	// maxMoments bounds a timeline. When it is full, neighbours are joined and the step doubles.
	maxMoments = 1024
	// trendStep is the initial distance between the points from which growth over time is judged.
	trendStep = 250 * time.Millisecond
)

// A Timeline follows the heap's size over time. Records carry no time, so it consists of moments at which the collector
// had read all of them. All times count from the start of the process.
type Timeline struct {
	counters *Counters
	moments  []model.Moment
	// step is the distance between moments, and next is when another one is due.
	step, next time.Duration
	// peakTime is when the peak was first seen to be peakSeen.
	peakSeen uint64
	peakTime time.Duration
	history  *trend.History
}

func newTimeline(counters *Counters) Timeline {
	return Timeline{
		counters: counters, moments: []model.Moment{{}}, step: trendStep, next: trendStep,
		history: trend.NewHistory(uint64(trendStep)),
	}
}

// Refine sets the initial distance between moments.
func (t *Timeline) Refine(step time.Duration) { t.step, t.next = step, step }

// NextTick returns when Tick will next have something to note. The distances double as the process ages.
func (t *Timeline) NextTick() time.Duration { return min(t.next, time.Duration(t.history.Next())) }

// Tick says that the ledger is up to date with the process at an age. It calls resident only if a moment is due.
func (t *Timeline) Tick(age time.Duration, resident func() uint64) {
	c := t.counters
	if t.peakSeen != c.totals.PeakBytes {
		t.peakSeen, t.peakTime = c.totals.PeakBytes, age
	}
	if age >= t.next {
		t.moments = append(t.moments, t.moment(age, resident()))
		if len(t.moments) == maxMoments {
			t.step *= 2
			t.moments = append(t.moments[:2], joinPairs(t.moments[2:], joinMoments)...)
		}
		c.highest = c.liveBytes()
		t.next = age - age%t.step + t.step
	}
	if uint64(age) >= t.history.Next() {
		t.history.Add(uint64(age), c.sites.levels(func(context) bool { return true }))
	}
}

func joinMoments(earlier, later model.Moment) model.Moment {
	later.Highest = max(earlier.Highest, later.Highest)
	return later
}

func (t *Timeline) moment(age time.Duration, resident uint64) model.Moment {
	return model.Moment{Time: age, Heap: t.counters.liveBytes(), Highest: t.counters.highest, Resident: resident}
}

// Moments returns the moments up to and including the present one, and the time of the peak.
func (t *Timeline) Moments(age time.Duration, resident uint64) (moments []model.Moment, peakTime time.Duration) {
	t.Tick(age, func() uint64 { return resident })
	moments = slices.Clone(t.moments)
	if moments[len(moments)-1].Time != age {
		moments = append(moments, t.moment(age, resident))
	}
	return moments, t.peakTime
}

// Growth lists the stacks whose live bytes have been rising steadily over time.
func (t *Timeline) Growth() (list []Growth) {
	totals := t.counters.sites.seriesTotals()
	for series, rate := range t.history.Growing(t.counters.totals.Interval) {
		if total := totals[series]; total.bytes > 0 {
			list = append(list, Growth{Site: total.site, LiveBytes: total.bytes, Rate: rate * float64(time.Second)})
		}
	}
	return list
}
