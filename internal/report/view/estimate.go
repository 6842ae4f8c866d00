package view

import (
	"math"

	"memtrack/internal/model"
)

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
