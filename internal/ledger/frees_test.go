package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

// freeWord is that of a free with the stack that has the number 0.
const freeWord = wire.ReleaserFree<<wire.FunctionShift | wire.FamilyMalloc<<wire.ReleaseFamilyShift

func TestHowFarTheHistoryReachesBack(t *testing.T) {
	const paged, other = 0x1000, 0x9000
	guards := wire.Guards{Pages: span.Range{Start: paged, End: paged + 1}, IsOn: 1}
	for name, c := range map[string]struct {
		guards         wire.Guards
		address, later uint64
		want           model.DefectKind
	}{
		"recent":                 {wire.Guards{}, other, 1<<14 - 1, model.DoubleFree},
		"old":                    {wire.Guards{}, other, 1 << 14, model.InvalidFree},
		"in the quarantine":      {guards, other, 1<<15 - 1, model.DoubleFree},
		"past the quarantine":    {guards, other, 1 << 15, model.InvalidFree},
		"still behind its guard": {guards, paged, 1 << 17, model.DoubleFree},
	} {
		p := attach(ledger.New(1, deaf{}), 1)
		p.FollowGuards(&c.guards)
		ring := p.rings[0]
		ring.Alloc(p.next(), c.address, 8, 0, 7)
		ring.Write(wire.RecordFree, p.next(), c.address, freeWord)
		for i := range c.later {
			ring.AllocAt(p.next(), 0x20000, 8, 0)
			ring.Write(wire.RecordFree, p.next(), 0x20000, freeWord)
			if i%1000 == 0 {
				p.drain(t)
			}
		}
		ring.Write(wire.RecordFree, p.next(), c.address, freeWord)
		p.drain(t)
		list := p.View().Defects.List
		require.Len(t, list, 1, name)
		assert.Equal(t, c.want, list[0].Details.Kind, name)
	}
}

func TestAnInvalidFreeIsNotBlamedOnALaterYoungBlock(t *testing.T) {
	for ordinal, want := range map[uint64]uint64{1: 100, 2: 0} {
		p, cells := beginEpoch()
		ring := p.rings[0]
		issue(ring, 1, 1)
		ring.Tally(wiretest.Tally(ticket, 0, 1, 100))
		ring.Write(wire.RecordFree, 2, youngAddress+64, freeWord)
		cells[0] = cellOf(100, ordinal)
		p.drain(t)
		assert.Equal(t, want, p.View().Defects.List[0].Block.Size)
	}
}

func TestAStackMayKeepTheFramesOfATransientOne(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	ring := p.rings[0]
	ring.Stack(p.next(), 0, 1, 2)
	ring.Stack(p.next(), wire.StackTransient|1<<wire.KeptShift, 3, 4, 5)
	ring.Alloc(p.next(), 0x100, 8, 3, 6)
	p.drain(t)
	assert.Equal(t, map[uint64]block{0x100: {8, 1, []uint64{1, 3, 4, 6}}}, live(p.Ledger))
}
