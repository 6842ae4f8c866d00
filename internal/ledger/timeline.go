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
	// trendStep is the first distance between the points from which growth over time is judged.
	trendStep = 250 * time.Millisecond
)

// Records carry no time, so the timeline is made of the moments at which the collector had read them all.
type timeline struct {
	moments    []model.Moment
	step, next time.Duration
	// highest is the most that has been live since the last moment.
	highest  uint64
	peakSeen uint64
	peakTime time.Duration
	history  *trend.History
}

func newTimeline() timeline {
	return timeline{moments: []model.Moment{{}}, step: trendStep, next: trendStep, history: trend.NewHistory(uint64(trendStep))}
}

// RefineTimeline sets the first distance between moments.
func (l *Ledger) RefineTimeline(step time.Duration) { l.step, l.next = step, step }

// NextTick returns the age of the process at which Tick has something to note. The distances double as it ages.
func (l *Ledger) NextTick() time.Duration { return min(l.next, time.Duration(l.history.Next())) }

// Tick says that the books are those of the process at an age. It calls resident only if a moment is due.
func (l *Ledger) Tick(age time.Duration, resident func() uint64) {
	if l.peakSeen != l.Totals.PeakBytes {
		l.peakSeen, l.peakTime = l.Totals.PeakBytes, age
	}
	if age >= l.next {
		if l.moments = append(l.moments, l.moment(age, resident())); len(l.moments) == maxMoments {
			l.step *= 2
			l.moments = append(l.moments[:2], everyOther(l.moments[2:], func(earlier, later model.Moment) model.Moment {
				later.Highest = max(earlier.Highest, later.Highest)
				return later
			})...)
		}
		l.highest, l.next = l.Totals.LiveBytes, age-age%l.step+l.step
	}
	if uint64(age) >= l.history.Next() {
		l.history.Add(uint64(age), l.levels(func(context) bool { return true }))
	}
}

func (l *Ledger) moment(age time.Duration, resident uint64) model.Moment {
	return model.Moment{Time: age, Heap: l.Totals.LiveBytes, Highest: l.highest, Resident: resident}
}

// Timeline returns the moments up to the present one, and the age at the peak.
func (l *Ledger) Timeline(age time.Duration, resident uint64) (moments []model.Moment, peakTime time.Duration) {
	if l.Tick(age, func() uint64 { return resident }); l.moments[len(l.moments)-1].Time == age {
		return slices.Clone(l.moments), l.peakTime
	}
	return append(slices.Clone(l.moments), l.moment(age, resident)), l.peakTime
}
