package ledger

import (
	"memtrack/internal/model"
	"memtrack/sampler"
)

// Totals counts the blocks that a process allocated itself.
type Totals struct {
	// Interval is the mean number of bytes between samples; 1 is exact.
	Interval uint64
	// These two count records, so they are the truth only in an exact run.
	Allocations, Frees                   uint64
	AllocatedBytes, LiveBytes, PeakBytes uint64
	// Estimates are kept only in a sampled run.
	Estimates struct {
		Allocations, Frees, AllocatedBytes, LiveBytes, LiveBlocks, PeakBytes sampler.Estimate
	}
}

// A gauge is an amount of bytes and the most that it has been.
type gauge struct{ live, peak uint64 }

func (g *gauge) add(bytes uint64) {
	g.live += bytes
	g.peak = max(g.peak, g.live)
}

// countAllocation and countFree enter a heap block of this process's own, which stands for an amount.
func (l *Ledger) countAllocation(number uint32, size uint64, amount model.Amount) {
	s := &l.sites[number-l.firstSite]
	s.touch(l.Totals.PeakBytes)
	s.allocated.Add(amount)
	l.sizes[sizeClass(size)].Add(amount)
	l.owners[s.owner].add(amount.Bytes)
	l.Totals.Allocations++
	l.Totals.AllocatedBytes += amount.Bytes
	l.raise(amount.Bytes)
}

func (l *Ledger) raise(bytes uint64) {
	if l.Totals.LiveBytes += bytes; l.Totals.LiveBytes > l.highest {
		l.highest, l.Totals.PeakBytes = l.Totals.LiveBytes, max(l.Totals.PeakBytes, l.Totals.LiveBytes)
	}
}

func (l *Ledger) countFree(number uint32, amount model.Amount, temporary bool) {
	s := &l.sites[number-l.firstSite]
	s.touch(l.Totals.PeakBytes)
	s.freed.Add(amount)
	if temporary {
		s.temporary.Add(amount)
	}
	l.owners[s.owner].live -= amount.Bytes
	l.Totals.Frees++
	l.Totals.LiveBytes -= amount.Bytes
}

// restore takes back the free of a realloc that failed.
func (l *Ledger) restore(number uint32, size uint64, wasTemporary bool) {
	s, amount := &l.sites[number-l.firstSite], l.weigh(size)
	taken := model.Amount{Bytes: -amount.Bytes, Blocks: -amount.Blocks}
	s.touch(l.Totals.PeakBytes)
	s.freed.Add(taken)
	if wasTemporary {
		s.temporary.Add(taken)
	}
	l.owners[s.owner].add(amount.Bytes)
	l.Totals.Frees--
	l.raise(amount.Bytes)
	if l.Totals.Interval > 1 {
		e, weight := &l.Totals.Estimates, sampler.Weight(size, l.Totals.Interval)
		e.Frees.Remove(1, weight)
		e.LiveBlocks.Add(1, weight)
		e.LiveBytes.Add(float64(size), weight)
	}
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
