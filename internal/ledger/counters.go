package ledger

import (
	"math"
	"math/bits"

	"memtrack/internal/model"
	"memtrack/sampler"
)

// In a sampled run, a record stands for a fractional number of blocks. Counts of blocks are then fixed-point numbers,
// with this many bits after the point.
const fractionBits = 10

// Totals counts the heap blocks that a process allocated itself.
type Totals struct {
	// Interval is the mean number of bytes between samples, or 1 in an exact run.
	Interval uint64
	// Allocations and Frees count records, so they are the true numbers only in an exact run.
	Allocations, Frees                   uint64
	AllocatedBytes, LiveBytes, PeakBytes uint64
	// Estimates are kept only in a sampled run.
	Estimates struct {
		Allocations, Frees, AllocatedBytes, LiveBytes, LiveBlocks, PeakBytes sampler.Estimate
	}
}

// Counters counts each allocation and free in the totals, at its site, in its size class and in its account.
// Inherited blocks are not counted.
type Counters struct {
	sites   *siteTable
	threads *Threads
	pools   *Pools
	// highest is the most that has been live since the timeline's latest moment.
	highest uint64
	totals  Totals
	sizes   [64]model.Amount
}

// A gauge is a number of bytes, and the highest that it has been.
type gauge struct{ live, peak uint64 }

func (g *gauge) add(bytes uint64) {
	g.live += bytes
	g.peak = uint64(max(int64(g.peak), int64(g.live)))
}

// atLeastZero corrects a difference of counts. Threads' runs may overlap, and a block's free may then be counted a
// moment before its allocation.
func atLeastZero(difference uint64) uint64 { return uint64(max(int64(difference), 0)) }

func negated(a model.Amount) model.Amount { return model.Amount{Bytes: -a.Bytes, Blocks: -a.Blocks} }

func sizeClass(size uint64) int { return bits.Len64(max(size, 1)-1) % 64 }

func (c *Counters) sampled() bool { return c.totals.Interval > 1 }

// weigh returns what one record stands for. That depends on the size alone, so a free takes back exactly what its
// allocation added.
func (c *Counters) weigh(size uint64) model.Amount {
	if !c.sampled() {
		return model.Amount{Bytes: size, Blocks: 1}
	}
	return weighted(size, sampler.Weight(size, c.totals.Interval))
}

func weighted(size uint64, weight float64) model.Amount {
	return model.Amount{
		Bytes:  uint64(math.Round(weight * float64(size))),
		Blocks: uint64(math.Round(weight * (1 << fractionBits))),
	}
}

// rounded rounds an amount to whole blocks.
func (c *Counters) rounded(a model.Amount) model.Amount {
	if c.sampled() {
		a.Blocks = (a.Blocks + 1<<(fractionBits-1)) >> fractionBits
	}
	return a
}

// add counts so many allocations of heap blocks in the class of a size, which together stand for an amount.
func (c *Counters) add(site uint32, size uint64, amount model.Amount, count uint64) {
	s := c.sites.get(site)
	owner := &c.threads.accounts[s.account].bytes
	s.savePeaks(c.totals.PeakBytes, owner.peak)
	s.allocated.Add(amount)
	owner.add(amount.Bytes)
	c.sizes[sizeClass(size)].Add(amount)
	c.totals.Allocations += count
	c.totals.AllocatedBytes += amount.Bytes
	c.addLive(amount.Bytes)
}

func (c *Counters) addLive(bytes uint64) {
	c.totals.LiveBytes += bytes
	if int64(c.totals.LiveBytes) > int64(c.highest) {
		c.highest = c.totals.LiveBytes
		c.totals.PeakBytes = max(c.totals.PeakBytes, c.highest)
	}
}

func (c *Counters) liveBytes() uint64 { return atLeastZero(c.totals.LiveBytes) }

// remove counts so many frees of heap blocks, which together stand for an amount.
func (c *Counters) remove(site uint32, amount model.Amount, count uint64, temporary bool) {
	c.removeFromSite(site, amount, temporary)
	c.removeFromTotals(amount.Bytes, count)
}

func (c *Counters) removeFromSite(site uint32, amount model.Amount, temporary bool) {
	s := c.sites.get(site)
	owner := &c.threads.accounts[s.account].bytes
	s.savePeaks(c.totals.PeakBytes, owner.peak)
	s.freed.Add(amount)
	if temporary {
		s.temporary.Add(amount)
	}
	owner.live -= amount.Bytes
}

func (c *Counters) removeFromTotals(bytes, count uint64) {
	c.totals.Frees += count
	c.totals.LiveBytes -= bytes
}

// addWeighted is add for a run that may be sampled.
func (c *Counters) addWeighted(site uint32, size uint64) {
	if !c.sampled() {
		c.add(site, size, model.Amount{Bytes: size, Blocks: 1}, 1)
		return
	}
	e, weight := &c.totals.Estimates, sampler.Weight(size, c.totals.Interval)
	c.add(site, size, weighted(size, weight), 1)
	e.Allocations.Add(1, weight)
	e.AllocatedBytes.Add(float64(size), weight)
	e.LiveBlocks.Add(1, weight)
	e.LiveBytes.Add(float64(size), weight)
	if e.LiveBytes.Exceeds(e.PeakBytes) {
		e.PeakBytes = e.LiveBytes
	}
}

// removeWeighted is remove for a run that may be sampled.
func (c *Counters) removeWeighted(site uint32, size uint64, temporary bool) {
	if !c.sampled() {
		c.remove(site, model.Amount{Bytes: size, Blocks: 1}, 1, temporary)
		return
	}
	e, weight := &c.totals.Estimates, sampler.Weight(size, c.totals.Interval)
	c.remove(site, weighted(size, weight), 1, temporary)
	e.Frees.Add(1, weight)
	e.LiveBlocks.Remove(1, weight)
	e.LiveBytes.Remove(float64(size), weight)
}

// undoRemove takes back the free of a realloc that failed.
func (c *Counters) undoRemove(site uint32, size uint64, wasTemporary bool) {
	s, amount := c.sites.get(site), c.weigh(size)
	owner := &c.threads.accounts[s.account].bytes
	s.savePeaks(c.totals.PeakBytes, owner.peak)
	s.freed.Add(negated(amount))
	if wasTemporary {
		s.temporary.Add(negated(amount))
	}
	owner.add(amount.Bytes)
	c.totals.Frees--
	c.addLive(amount.Bytes)
	if c.sampled() {
		e, weight := &c.totals.Estimates, sampler.Weight(size, c.totals.Interval)
		e.Frees.Remove(1, weight)
		e.LiveBlocks.Add(1, weight)
		e.LiveBytes.Add(float64(size), weight)
	}
}

// Totals returns the counts of the whole process.
func (c *Counters) Totals() Totals {
	totals := c.totals
	totals.LiveBytes, totals.Frees = c.liveBytes(), min(totals.Frees, totals.Allocations)
	return totals
}

// Sites returns the counts of each site that the process did not inherit, in the order of [Sites.At]. The caller fills
// in the calls, the fingerprints, the leaks and the growth.
func (c *Counters) Sites() []model.Site {
	list := make([]model.Site, c.sites.list.Len()-1)
	for i := range list {
		s := c.sites.list.At(uint32(i + 1))
		space, owner := c.sites.contextOf(s).space, c.threads.accounts[s.account].bytes
		if space != 0 {
			owner = c.pools.spaces[space].bytes
		}
		s.savePeaks(c.totals.PeakBytes, owner.peak)
		list[i] = model.Site{
			Actor: s.account, Space: c.pools.spaces[space].name,
			Allocated: c.rounded(s.allocated), Peak: c.rounded(s.atPeak.live),
			Live: c.rounded(s.live()), Temporary: c.rounded(s.temporary),
		}
		if space != 0 || len(c.threads.accounts) > 1 {
			list[i].OwnPeak = c.rounded(s.atOwnPeak.live)
		}
	}
	return list
}

// Sizes returns the histogram of allocation sizes, as model.Profile has it.
func (c *Counters) Sizes() (sizes []model.Amount) {
	for class, amount := range &c.sizes {
		if amount.Blocks > 0 {
			sizes = append(sizes, make([]model.Amount, class-len(sizes))...)
			sizes = append(sizes, c.rounded(amount))
		}
	}
	return sizes
}
