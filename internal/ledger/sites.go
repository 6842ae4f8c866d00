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
	series uint32
	// isChanged is set while the site is in [siteTable.changed]. inTotal is what it has added to its series' total.
	isChanged bool
	inTotal   uint64
	temporary model.Amount
	// key never changes, so [Sites] may read it on another goroutine.
	key siteKey
}

// live is never negative, although one thread's frees may be counted before another's allocations.
func (s *site) live() model.Amount {
	return model.Amount{
		Bytes:  atLeastZero(s.allocated.Bytes - s.freed.Bytes),
		Blocks: atLeastZero(s.allocated.Blocks - s.freed.Blocks),
	}
}

// A peakShare is what was live at a site when a gauge reached a peak. It is saved only when the site first changes
// after that peak, so a new peak costs nothing for all the sites that it does not touch.
type peakShare struct {
	live model.Amount
	peak uint64
}

// savePeaks brings the shares up to date. It must be called before every change to the site's live amount.
func (s *site) savePeaks(heapPeak, ownPeak uint64) {
	if s.atPeak.peak != heapPeak || s.atOwnPeak.peak != ownPeak { // This much is inlined.
		s.saveNewPeaks(heapPeak, ownPeak)
	}
}

func (s *site) saveNewPeaks(heapPeak, ownPeak uint64) {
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
	list  lists.Chunked[site]
	// Most stacks have one site. firstAt has the index of each node's first site, or 0, and later those of the others.
	firstAt lists.Chunked[uint32]
	later   map[siteKey]uint32
	// laterSeries has the series other than that of a node's first site.
	laterSeries    map[seriesKey]uint32
	contexts       []context
	contextNumbers map[context]int
	// totals has the live bytes of each series, but for what has happened to the sites whose indexes are in changed.
	totals  []uint64
	changed []uint32
	// caseChanges only grows, so [Sites] may share it.
	caseChanges []caseChange
}

func newSiteTable() siteTable {
	t := siteTable{
		later: map[siteKey]uint32{}, laterSeries: map[seriesKey]uint32{},
		contexts: make([]context, 1), contextNumbers: map[context]int{},
	}
	t.list.Add()
	return t
}

func (t *siteTable) inherited(number uint32) bool { return number < t.first }
func (t *siteTable) contextOf(s *site) context    { return t.contexts[s.key.context()] }

// get returns a site that the caller may change at once.
func (t *siteTable) get(number uint32) *site {
	s := t.list.At(number - t.first)
	if !s.isChanged {
		s.isChanged, t.changed = true, append(t.changed, number-t.first)
	}
	return s
}

// tagOf returns the tag of a malloc in a context.
func (t *siteTable) tagOf(c context) siteKey {
	return siteKey(lists.Intern(t.contextNumbers, &t.contexts, c)) << wire.FunctionBits
}

// number returns the number of a site, and adds the site if it is new.
func (t *siteTable) number(node stacks.Node, tag siteKey) (uint32, error) {
	for t.firstAt.Len() <= int(node) {
		t.firstAt.Add()
	}
	key, first := siteKey(node)<<tagBits|tag, t.firstAt.At(uint32(node))
	index := *first
	if index != 0 && t.list.At(index).key != key {
		index = t.later[key]
	}
	if index != 0 {
		return t.first + index, nil
	}
	if uint64(t.first)+uint64(t.list.Len()) >= math.MaxUint32 {
		return 0, errTooManySites
	}
	index = uint32(t.list.Len())
	added := t.list.Add()
	added.key, added.account, added.series = key, t.contexts[key.context()].account, index
	if *first == 0 {
		*first = index
	} else {
		t.later[key], added.series = index, t.seriesOfLater(key, index, *first)
	}
	return t.first + index, nil
}

// seriesOfLater returns the series of a new site with some index, whose node already has the site first.
func (t *siteTable) seriesOfLater(key siteKey, index, first uint32) uint32 {
	seriesKeyOf := func(key siteKey) seriesKey {
		c := t.contexts[key.context()]
		return seriesKey{key.node(), key.function(), c.loop, c.space}
	}
	inSeries := seriesKeyOf(key)
	if inSeries == seriesKeyOf(t.list.At(first).key) {
		return first
	}
	if t.laterSeries[inSeries] == 0 {
		t.laterSeries[inSeries] = index
	}
	return t.laterSeries[inSeries]
}

// Sites describes the sites that a process had at one time. Stack, Space, Thread and Index need a site that it
// Contains.
type Sites struct {
	first uint32
	// These share the ledger's arrays. The methods read only fields that never change.
	list        lists.Chunked[site]
	contexts    []context
	accounts    []account
	spaces      []space
	caseChanges []caseChange
}

// Inherited reports whether a site is that of an ancestor. The ancestor answers for such a site's blocks.
func (s *Sites) Inherited(site uint32) bool { return site < s.first }

// Contains reports whether a site is the process's own, and existed when these sites were taken.
func (s *Sites) Contains(site uint32) bool { return site > s.first && int(site-s.first) < s.list.Len() }

// Stack returns a site's stack and its allocation function.
func (s *Sites) Stack(site uint32) (node stacks.Node, function uint32) {
	key := s.list.At(site - s.first).key
	return key.node(), key.function()
}

func (s *Sites) context(site uint32) context {
	return s.contexts[s.list.At(site-s.first).key.context()]
}

// Space returns the name of a site's pool, or "" for the heap.
func (s *Sites) Space(site uint32) string { return s.spaces[s.context(site).space].name }

// Thread returns the number of a site's thread, or 0 if several threads may share the site.
func (s *Sites) Thread(site uint32) int { return int(s.accounts[s.context(site).account].thread) }

// At returns the site that has an index in the result of [Counters.Sites].
func (s *Sites) At(index int) uint32 { return s.first + 1 + uint32(index) }

// Index is the inverse of At.
func (s *Sites) Index(site uint32) uint32 { return site - s.first - 1 }
