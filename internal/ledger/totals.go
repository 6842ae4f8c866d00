package ledger

import "memtrack/sampler"

// Totals counts the blocks that a process allocated itself.
type Totals struct {
	// Interval is the mean number of bytes between samples; 1 is exact.
	Interval uint64
	// These count records, so they are the truth only in an exact run.
	Allocations, Frees, AllocatedBytes, LiveBytes, PeakBytes uint64
	// Estimates are kept only in a sampled run.
	Estimates struct {
		Allocations, Frees, AllocatedBytes, LiveBytes, LiveBlocks, PeakBytes sampler.Estimate
	}
}

func (t *Totals) allocate(size uint64) {
	t.Allocations++
	t.AllocatedBytes += size
	t.LiveBytes += size
	t.PeakBytes = max(t.PeakBytes, t.LiveBytes)
}

func (t *Totals) free(size uint64) {
	t.Frees++
	t.LiveBytes -= size
}

func (t *Totals) estimateAllocation(size uint64) {
	e, weight := &t.Estimates, sampler.Weight(size, t.Interval)
	e.Allocations.Add(1, weight)
	e.AllocatedBytes.Add(float64(size), weight)
	e.LiveBlocks.Add(1, weight)
	e.LiveBytes.Add(float64(size), weight)
	if e.LiveBytes.Exceeds(e.PeakBytes) {
		e.PeakBytes = e.LiveBytes
	}
}

func (t *Totals) estimateFree(size uint64) {
	e, weight := &t.Estimates, sampler.Weight(size, t.Interval)
	e.Frees.Add(1, weight)
	e.LiveBlocks.Remove(1, weight)
	e.LiveBytes.Remove(float64(size), weight)
}

// restore takes back the free of a realloc that failed.
func (t *Totals) restore(size uint64) {
	t.Frees--
	t.LiveBytes += size
	t.PeakBytes = max(t.PeakBytes, t.LiveBytes)
	if t.Interval > 1 {
		e, weight := &t.Estimates, sampler.Weight(size, t.Interval)
		e.Frees.Remove(1, weight)
		e.LiveBlocks.Add(1, weight)
		e.LiveBytes.Add(float64(size), weight)
	}
}
