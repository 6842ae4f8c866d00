// Package sampler turns sampled records back into estimates. It is the inverse of the decision in sampler.h.
//
// The package serves memtrack's own two halves. It is not a public API.
package sampler

import "math"

// z95 is the normal quantile that leaves 2.5% on either side.
const z95 = 1.959964

// Weight returns how many blocks of its size a recorded block stands for, at a mean interval in bytes.
func Weight(size, interval uint64) float64 {
	if interval <= 1 || size == 0 {
		return 1
	}
	return -1 / math.Expm1(-float64(size)/float64(interval))
}

// An Estimate is a weighted sum over sampled records, and the variance of that sum.
type Estimate struct {
	sum, variance float64
	// step is the most that any one record has added for the unsampled blocks that it stands for.
	step float64
}

// Add counts a record. The amount is the block's size to estimate bytes, or 1 to estimate blocks.
func (e *Estimate) Add(amount, weight float64) {
	e.sum += amount * weight
	e.variance += amount * amount * weight * (weight - 1)
	e.step = max(e.step, amount*(weight-1))
}

// Remove takes back an Add.
func (e *Estimate) Remove(amount, weight float64) {
	e.sum -= amount * weight
	e.variance -= amount * amount * weight * (weight - 1)
}

// Merge adds the records of another estimate.
func (e *Estimate) Merge(other Estimate) {
	e.sum += other.sum
	e.variance += other.variance
	e.step = max(e.step, other.step)
}

// Exceeds reports whether the estimate is larger than another.
func (e *Estimate) Exceeds(other Estimate) bool { return e.sum > other.sum }

// Value returns the estimate, rounded.
func (e *Estimate) Value() uint64 { return whole(e.sum) }

// Interval returns a 95% confidence interval. A sum of few rare events is skewed, so this is Fay and Feuer's gamma
// interval, whose upper end allows for one more record. unseen is the least that this record would add. For bytes, pass
// the sampling interval. For blocks, pass 0: any number of tiny blocks could have been missed, so no bound would hold.
func (e *Estimate) Interval(unseen float64) (low, high uint64) {
	variance, step := max(e.variance, 0), max(e.step, unseen)
	return whole(gammaQuantile(e.sum, variance, -z95)), whole(gammaQuantile(e.sum+step, variance+step*step, z95))
}

// gammaQuantile is Wilson and Hilferty's approximation, for the gamma distribution with that mean and variance.
func gammaQuantile(mean, variance, z float64) float64 {
	if mean <= 0 {
		return 0
	}
	spread := variance / (9 * mean * mean)
	root := 1 - spread + z*math.Sqrt(spread)
	return mean * root * root * root
}

func whole(value float64) uint64 { return uint64(min(max(math.Round(value), 0), math.MaxInt64)) }
