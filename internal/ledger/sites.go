package ledger

import (
	"errors"
	"math"
	"math/bits"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/sampler"
	"memtrack/wire"
)

// In a sampled run a record stands for a fraction of blocks, which are then counted in parts of this many bits.
const fractionBits = 10

var errTooManySites = errors.New("more than 4 billion distinct allocation sites")

// A site is the allocations that share a stack, an allocation function and a context.
type site struct {
	allocated, freed model.Amount
	// atPeak is what was live at the peak, if the site has changed since. That is so when peakSeen is the process's
	// peak, which only rises. So a new peak costs nothing for the sites that it does not touch.
	atPeak   model.Amount
	peakSeen uint64
	owner    int32
	// series is shared by the sites that differ only in their owners.
	series    uint32
	temporary model.Amount
	key       siteKey
}

// A context is what the program has said of an allocation. Each field is an index, and 0 for the last two is none.
type context struct{ owner, loop, space int32 }

// A siteKey is a node, and below it a tag: the number of a context, and below that an allocation function.
type siteKey uint64

const tagBits = 32 + wire.FunctionBits

func (k siteKey) node() stacks.Node { return stacks.Node(k >> tagBits) }
func (k siteKey) context() uint32   { return uint32(k >> wire.FunctionBits) }
func (k siteKey) function() uint32  { return uint32(k % (1 << wire.FunctionBits)) }

type seriesKey struct {
	node        stacks.Node
	function    uint32
	loop, space int32
}

// A siteTable numbers the sites of a process. Entry 0 of sites and of contexts is unused.
type siteTable struct {
	sites []site
	// cells is an open-addressed index of sites.
	cells          []uint32
	contexts       []context
	contextNumbers map[context]uint32
	series         map[seriesKey]uint32
}

func newSiteTable() siteTable {
	return siteTable{
		sites: make([]site, 1, 32), cells: make([]uint32, 128), contexts: make([]context, 1),
		contextNumbers: map[context]uint32{}, series: map[seriesKey]uint32{},
	}
}

// tagOf returns the tag of a malloc in a context.
func (t *siteTable) tagOf(c context) siteKey {
	number, known := t.contextNumbers[c]
	if !known {
		number, t.contexts = uint32(len(t.contexts)), append(t.contexts, c)
		t.contextNumbers[c] = number
	}
	return siteKey(number) << wire.FunctionBits
}

func (t *siteTable) cellOf(key siteKey) *uint32 {
	mask := uint64(len(t.cells) - 1)
	for i := (uint64(key) ^ uint64(key)>>tagBits<<10) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if cell := &t.cells[i&mask]; *cell == 0 || t.sites[*cell].key == key {
			return cell
		}
	}
}

// siteOf returns the number that the live table knows a site by.
func (l *Ledger) siteOf(node stacks.Node, tag siteKey) (uint32, error) {
	key := siteKey(node)<<tagBits | tag
	cell := l.cellOf(key)
	if *cell != 0 {
		return l.firstSite + *cell, nil
	}
	if uint64(l.firstSite)+uint64(len(l.sites)) >= math.MaxUint32 {
		return 0, errTooManySites
	}
	c, index := l.contexts[key.context()], uint32(len(l.sites))
	kin := seriesKey{node, key.function(), c.loop, c.space}
	if l.series[kin] == 0 {
		l.series[kin] = index
	}
	l.sites, *cell = append(l.sites, site{key: key, owner: c.owner, series: l.series[kin]}), index
	if 2*len(l.sites) > len(l.cells) {
		l.cells = make([]uint32, 2*len(l.cells))
		for i := 1; i < len(l.sites); i++ {
			*l.cellOf(l.sites[i].key) = uint32(i)
		}
	}
	return l.firstSite + index, nil
}

func (s *site) live() model.Amount {
	return model.Amount{Bytes: s.allocated.Bytes - s.freed.Bytes, Blocks: s.allocated.Blocks - s.freed.Blocks}
}

// touch comes before every change to what is live.
func (s *site) touch(peak uint64) {
	if s.peakSeen != peak {
		s.atPeak, s.peakSeen = s.live(), peak
	}
}

// weigh returns what one record stands for. It depends on the size alone, so a free takes back exactly what was added.
func (l *Ledger) weigh(size uint64) model.Amount {
	if l.Totals.Interval <= 1 {
		return model.Amount{Bytes: size, Blocks: 1}
	}
	weight := sampler.Weight(size, l.Totals.Interval)
	return model.Amount{Bytes: uint64(math.Round(weight * float64(size))), Blocks: uint64(math.Round(weight * (1 << fractionBits)))}
}

// whole rounds an amount to whole blocks.
func (l *Ledger) whole(a model.Amount) model.Amount {
	if l.Totals.Interval > 1 {
		a.Blocks = (a.Blocks + 1<<(fractionBits-1)) >> fractionBits
	}
	return a
}

func sizeClass(size uint64) int { return bits.Len64(size-min(size, 1)) % 64 }

// Site returns the stack and the allocation function of a site of this process's own.
func (l *Ledger) Site(site uint32) (node stacks.Node, function uint32) {
	key := l.sites[site-l.firstSite].key
	return key.node(), key.function()
}

// FrozenSites is the sites that a process had at one time, for another goroutine to read.
type FrozenSites struct {
	first uint32
	// Only the keys are read, and they never change.
	sites []site
}

// FrozenSites returns the sites so far.
func (l *Ledger) FrozenSites() FrozenSites { return FrozenSites{l.firstSite, l.sites} }

// Site is as the ledger's, and reports whether the site is one of these.
func (f FrozenSites) Site(site uint32) (node stacks.Node, function uint32, ok bool) {
	if site <= f.first || int(site-f.first) >= len(f.sites) {
		return 0, 0, false
	}
	key := f.sites[site-f.first].key
	return key.node(), key.function(), true
}

func (l *Ledger) contextOf(site uint32) context {
	return l.contexts[l.sites[site-l.firstSite].key.context()]
}

// Space returns the name of the pool of a site of this process's own, or "" for the heap.
func (l *Ledger) Space(site uint32) string { return l.spaces.list[l.contextOf(site).space].name }

// ThreadOf returns the number of the thread of a site of this process's own, or 0 if several may share the site.
func (l *Ledger) ThreadOf(site uint32) int { return int(l.owners[l.contextOf(site).owner].thread) }

// SiteAt returns the site with an index in the result of Sites.
func (l *Ledger) SiteAt(index int) uint32 { return l.firstSite + 1 + uint32(index) }

// IndexOf is the inverse of SiteAt.
func (l *Ledger) IndexOf(site uint32) uint32 { return site - l.firstSite - 1 }

// Sites returns the figures of each site of this process's own. It leaves the calls, the fingerprints, the leaks and
// the growth to the caller.
func (l *Ledger) Sites() []model.Site {
	list := make([]model.Site, len(l.sites)-1)
	for i := range list {
		s := &l.sites[i+1]
		s.touch(l.Totals.PeakBytes)
		list[i] = model.Site{
			Actor: s.owner, Space: l.Space(l.SiteAt(i)),
			Allocated: l.whole(s.allocated), Peak: l.whole(s.atPeak), Live: l.whole(s.live()), Temporary: l.whole(s.temporary),
		}
	}
	return list
}

// Sizes returns the histogram of model.Profile.
func (l *Ledger) Sizes() []model.Amount {
	var sizes []model.Amount
	for class, amount := range &l.sizes {
		if amount.Blocks > 0 {
			sizes = append(append(sizes, make([]model.Amount, class-len(sizes))...), l.whole(amount))
		}
	}
	return sizes
}
