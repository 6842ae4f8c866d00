package ledger_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

const ticket, granuleBits, youngAddress = wire.BookTickets, 5, 7 * wire.YoungCells << granuleBits

// A table has one page, for the granules from youngAddress on.
type table struct{ *wire.YoungTable }

func (t table) Pages() []wire.YoungPage   { return t.YoungTable.Pages(granuleBits) }
func (t table) Glimpse() []wire.YoungPage { return t.Pages() }
func (table) IsResizing() bool            { return false }

// beginEpoch returns a process of two threads, and the cells of its table's page.
func beginEpoch() (*process, []uint64) {
	p, young := attach(ledger.New(1, deaf{}), 2), new(wire.YoungTable)
	young.Directory[0] = 7<<wire.EntryShift | wire.YoungCells
	p.Young().Begin(table{young})
	return p, young.Cells[wire.YoungCells:]
}

func issue(ring *wiretest.Ring, sequence, ordinal uint64) {
	ring.Stack(sequence, 0, 7)
	ring.Write(wire.RecordTicket, sequence, ticket, 0, 1, ordinal)
}

func cellOf(size, ordinal uint64) uint64 {
	return size<<wire.CellSizeShift | ticket<<wire.CellTicketShift | wire.FamilyMalloc<<wire.CellFamilyShift |
		ordinal%(1<<wire.CellOrdinalBits)<<wire.CellAddressBits
}

func TestAStretchCountsOnceWheneverItsFoldArrives(t *testing.T) {
	for readBefore := range 5 {
		p, _ := beginEpoch()
		ring := p.rings[0]
		issue(ring, 1, 1)
		start := ring.Control.Head
		for i, flags := range []uint64{0, 0, wire.TallyFree, 0} {
			ring.Tally(wiretest.Tally(ticket, flags, 1, 10))
			if i+1 == readBefore {
				p.drain(t)
			}
		}
		ring.Write(wire.RecordFold, 1, ticket,
			wiretest.Tally(ticket, 0, 2, 20), wiretest.Tally(ticket, wire.TallyFree, 1, 10), wiretest.Tally(ticket, 0, 1, 10))
		atomic.StoreUint64(&ring.Words[start], wiretest.Tally(ticket, wire.TallyFolded, 4, 10))
		p.drain(t)
		totals := p.Counters().Totals()
		assert.Equal(t, [4]uint64{3, 1, 20, 20}, [4]uint64{totals.Allocations, totals.Frees, totals.LiveBytes, totals.PeakBytes})
		assert.Equal(t, []model.Amount{4: {Bytes: 30, Blocks: 3}}, p.Counters().Sizes())
	}
}

func TestAFreeMayBeReadBeforeItsTicket(t *testing.T) {
	p, _ := beginEpoch()
	p.rings[1].Write(wire.RecordFold, 1, 0)
	p.rings[1].Tally(wiretest.Tally(ticket, wire.TallyFree, 1, 10))
	p.drain(t)
	assert.Equal(t, ledger.Totals{Interval: 1}, p.Counters().Totals())
	require.ErrorIs(t, p.Young().Check(), wire.ErrCorrupt)

	issue(p.rings[0], 2, 1)
	p.rings[0].Tally(wiretest.Tally(ticket, 0, 1, 10))
	p.drain(t)
	require.NoError(t, p.Young().Check())
	site := p.Counters().Sites()[0]
	assert.Equal(t, [2]model.Amount{{Bytes: 10, Blocks: 1}, {}}, [2]model.Amount{site.Allocated, site.Live})
}

func TestACellThatChangesAsTheTableClosesEndsAsItsWriterSays(t *testing.T) {
	const ordinal = 1<<wire.CellOrdinalBits + 1
	for _, seen := range []uint64{0, cellOf(10, ordinal)} {
		for _, final := range []uint64{0, cellOf(10, ordinal)} {
			p, cells := beginEpoch()
			issue(p.rings[0], 1, ordinal-5)
			p.rings[0].Tally(wiretest.Tally(ticket, 0, 1, 10))
			want := map[uint64]block{youngAddress: {10, ordinal, []uint64{7}}}
			if final == 0 {
				p.rings[0].Tally(wiretest.Tally(ticket, wire.TallyFree, 1, 10))
				clear(want)
			}
			cells[0] = seen
			p.rings[1].Write(wire.RecordPromote, 2, 0, 1, 0)
			p.rings[0].Write(wire.RecordPromote, 3, youngAddress, 1, final)
			p.drain(t)
			require.NoError(t, p.Young().Check())
			assert.Equal(t, want, live(p.Ledger))
		}
	}
}

func TestRecordsOfAnEarlierEpochChangeNothing(t *testing.T) {
	p, cells := beginEpoch()
	require.NoError(t, p.Young().Promote())
	p.Young().Begin(table{new(wire.YoungTable)})
	cells[0] = cellOf(10, 1)
	issue(p.rings[0], 1, 1)
	p.rings[0].Write(wire.RecordPromote, 2, 0, 1, 0)
	p.drain(t)
	assert.True(t, p.Young().IsPending())

	p.rings[0].Tally(wiretest.Tally(ticket, 0, 1, 10))
	_, err := p.merger.Drain()
	require.ErrorIs(t, err, wire.ErrCorrupt)
}
