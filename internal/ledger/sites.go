package ledger

import (
	"errors"
	"math"

	"memtrack/internal/base/lists"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

var errTooManySites = errors.New("more than 4 billion distinct allocation sites")

// A site counts the allocations that share a stack, an allocation function and a context.
type site struct {
	allocated, freed model.Amount
	// atPeak follows the peak of the heap. atOwnPeak follows that of the site's pool, or else of its account.
	atPeak, atOwnPeak peakShare
	account           int32
	// series is the index of the first site that differs from this one only in its account. Growth is judged by series.
	series    uint32
	temporary model.Amount
	// key never changes, so [Sites] may read it on another goroutine.
	key siteKey
}

func (s *site) live() model.Amount {
	return model.Amount{Bytes: s.allocated.Bytes - s.freed.Bytes, Blocks: s.allocated.Blocks - s.freed.Blocks}
}

// A peakShare is what was live at a site when a gauge reached a peak. It is saved only when the site first changes
// after that peak, so a new peak costs nothing for all the sites that it does not touch.
type peakShare struct {
	live model.Amount
	peak uint64
}

// savePeaks brings the shares up to date. It must be called before every change to the site's live amount.
func (s *site) savePeaks(heapPeak, ownPeak uint64) {
	if s.atPeak.peak != heapPeak {
		s.atPeak = peakShare{s.live(), heapPeak}
	}
	if s.atOwnPeak.peak != ownPeak {
		s.atOwnPeak = peakShare{s.live(), ownPeak}
	}
}

// A context is what the program has said about an allocation: whom it is for, and in which loop and pool it is made.
// writer is that of a [caseChange]. All numbers but the first are 0 for none.
type context struct{ account, loop, space, writer int32 }

// A siteKey packs three numbers, from the high bits down: a stack's node, a context and an allocation function. The
// last two together are called a tag.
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

// A siteTable numbers the sites of a process. Entry 0 of list and of contexts is unused.
type siteTable struct {
	// A site's number is first plus its index in list. Lower numbers belong to the process's ancestors.
	first uint32
	list  []site
	// cells is an open-addressed hash table of indexes in list.
	cells          []uint32
	contexts       []context
	contextNumbers map[context]int
	series         map[seriesKey]uint32
	// caseChanges only grows, so [Sites] may share it.
	caseChanges []caseChange
}

func newSiteTable() siteTable {
	return siteTable{
		list: make([]site, 1, 32), cells: make([]uint32, 128), contexts: make([]context, 1),
		contextNumbers: map[context]int{}, series: map[seriesKey]uint32{},
	}
}

func (t *siteTable) inherited(number uint32) bool { return number < t.first }
func (t *siteTable) get(number uint32) *site      { return &t.list[number-t.first] }
func (t *siteTable) contextOf(s *site) context    { return t.contexts[s.key.context()] }

// tagOf returns the tag of a malloc in a context.
func (t *siteTable) tagOf(c context) siteKey {
	return siteKey(lists.Intern(t.contextNumbers, &t.contexts, c)) << wire.FunctionBits
}

// cellOf returns the cell that holds a key's site, or the empty one where it belongs.
func (t *siteTable) cellOf(key siteKey) *uint32 {
	mask := uint64(len(t.cells) - 1)
	for i := (uint64(key) ^ uint64(key)>>tagBits<<10) * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if cell := &t.cells[i&mask]; *cell == 0 || t.list[*cell].key == key {
			return cell
		}
	}
}

// number returns the number of a site, and adds the site if it is new.
func (t *siteTable) number(node stacks.Node, tag siteKey) (uint32, error) {
	key := siteKey(node)<<tagBits | tag
	cell := t.cellOf(key)
	if *cell != 0 {
		return t.first + *cell, nil
	}
	if uint64(t.first)+uint64(len(t.list)) >= math.MaxUint32 {
		return 0, errTooManySites
	}
	c, index := t.contexts[key.context()], uint32(len(t.list))
	inSeries := seriesKey{node, key.function(), c.loop, c.space}
	series := t.series[inSeries]
	if series == 0 {
		series = index
		t.series[inSeries] = index
	}
	t.list = append(t.list, site{key: key, account: c.account, series: series})
	*cell = index
	if 2*len(t.list) > len(t.cells) {
		t.cells = make([]uint32, 2*len(t.cells))
		for i := 1; i < len(t.list); i++ {
			*t.cellOf(t.list[i].key) = uint32(i)
		}
	}
	return t.first + index, nil
}

// Sites describes the sites that a process had at one time. Stack, Space, Thread and Index need a site that it
// Contains.
type Sites struct {
	first uint32
	// These share the ledger's arrays. The methods read only fields that never change.
	list        []site
	contexts    []context
	accounts    []account
	spaces      []space
	caseChanges []caseChange
}

// Inherited reports whether a site is that of an ancestor. The ancestor answers for such a site's blocks.
func (s *Sites) Inherited(site uint32) bool { return site < s.first }

// Contains reports whether a site is the process's own, and existed when these sites were taken.
func (s *Sites) Contains(site uint32) bool { return site > s.first && int(site-s.first) < len(s.list) }

// Stack returns a site's stack and its allocation function.
func (s *Sites) Stack(site uint32) (node stacks.Node, function uint32) {
	key := s.list[site-s.first].key
	return key.node(), key.function()
}

func (s *Sites) context(site uint32) context { return s.contexts[s.list[site-s.first].key.context()] }

// Space returns the name of a site's pool, or "" for the heap.
func (s *Sites) Space(site uint32) string { return s.spaces[s.context(site).space].name }

// Thread returns the number of a site's thread, or 0 if several threads may share the site.
func (s *Sites) Thread(site uint32) int { return int(s.accounts[s.context(site).account].thread) }

// At returns the site that has an index in the result of [Counters.Sites].
func (s *Sites) At(index int) uint32 { return s.first + 1 + uint32(index) }

// Index is the inverse of At.
func (s *Sites) Index(site uint32) uint32 { return site - s.first - 1 }
