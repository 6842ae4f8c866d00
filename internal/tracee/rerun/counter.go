package rerun

import (
	"slices"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
)

// A Counter numbers the blocks of some stacks in the order of their allocation, as the library does for mt_wanted.skip.
// That number stays the same when the rest of the program allocates more or less.
type Counter struct {
	records *ledger.Ledger
	// counts has an entry for each signature that is counted.
	counts map[uint64]*int64
	// bySite has the entry of counts, or nil, for each site's index.
	bySite []*int64
	// nth has the number of each live block.
	nth map[uint64]int64
}

// NewCounter returns nil if no wanted block asks for a count.
func NewCounter(records *ledger.Ledger, wanted []*Wanted) *Counter {
	if !slices.ContainsFunc(wanted, func(w *Wanted) bool { return w.Counts }) {
		return nil
	}
	c := &Counter{records: records, counts: map[uint64]*int64{}, nth: map[uint64]int64{}}
	for _, w := range wanted {
		c.counts[w.Origin.Stack.Signature] = new(int64)
	}
	// A process waits for the collector after its first allocation, and not before it.
	for i, site := range records.Counters().Sites() {
		if count := c.countOf(i); count != nil {
			*count += int64(site.Allocated.Blocks)
		}
	}
	records.OnEvent(c.count)
	return c
}

// countOf returns the count for the site with an index, or nil.
func (c *Counter) countOf(index int) *int64 {
	for len(c.bySite) <= index {
		site := c.records.Sites().At(len(c.bySite))
		c.bySite = append(c.bySite, c.counts[StackOf(c.records, site).Signature])
	}
	return c.bySite[index]
}

func (c *Counter) count(event model.Event) {
	switch count := c.countOf(int(event.Site)); {
	case count == nil:
	case event.Free:
		delete(c.nth, event.Address)
	default:
		c.nth[event.Address] = *count
		*count++
	}
}

// Earliest returns the first of the lost blocks that have an origin, and its number, which is 0 without a counter.
func (c *Counter) Earliest(lost []LostBlock, origin Origin) (earliest *LostBlock, nth int64) {
	for i := range lost {
		var number int64
		if c != nil {
			number = c.nth[lost[i].address]
		}
		if lost[i].Origin == origin && (earliest == nil || number < nth) {
			earliest, nth = &lost[i], number
		}
	}
	return earliest, nth
}
