package ledger_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

// trackAlloc writes the allocation of an object in a pool.
func (p *process) trackAlloc(space string, address, size uint64) {
	p.rings[0].Write(wire.RecordSpace, p.next(), 0, wiretest.Text(space)...)
	p.rings[0].Stack(p.next(), 0, 9)
	p.rings[0].Write(wire.RecordAlloc, p.next(), address, size<<wire.SizeShift|wire.FunctionTrackAlloc<<wire.FunctionShift)
}

func TestABadRecordEndsItsBatch(t *testing.T) {
	for name, bad := range map[string][]uint64{
		"no frames":           {wire.RecordStack, 0},
		"too many kept":       {wire.RecordStack, 2 << wire.KeptShift, 7},
		"unknown stack":       {wire.RecordAlloc, 0x200, 1},
		"unknown function":    {wire.RecordAlloc, 0x200, wire.Functions << wire.FunctionShift},
		"object with no pool": {wire.RecordAlloc, 0x200, wire.FunctionTrackAlloc << wire.FunctionShift},
	} {
		t.Run(name, func(t *testing.T) {
			p := attach(ledger.New(1, deaf{}), 1)
			p.rings[0].Alloc(1, 0x100, 8, 0, 7)
			p.rings[0].Write(uint32(bad[0]), 2, bad[1], bad[2:]...)
			p.rings[0].Write(wire.RecordFree, 3, 0x100)
			_, err := p.merger.Drain()
			require.ErrorIs(t, err, wire.ErrCorrupt)
			assert.Equal(t, map[uint64]block{0x100: {8, 1, []uint64{7}}}, live(p.Ledger))
		})
	}
}

func TestACachedStackFollowsTheActorOfEveryRingOfItsThread(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 2)
	outer, nested := p.rings[0], p.rings[1]
	outer.Stack(p.next(), 5, 7, 8)
	outer.AllocAt(p.next(), 0x100, 1, 5)
	outer.AllocAt(p.next(), 0x200, 2, 5)
	nested.Write(wire.RecordActor, p.next(), 0, wiretest.Text("parser")...)
	outer.AllocAt(p.next(), 0x300, 4, 5)
	p.drain(t)
	assert.Equal(t, block{4, 3, []uint64{7, 8}}, live(p.Ledger)[0x300])
	assert.Equal(t, []model.Actor{
		{Name: "parser", LiveBytes: 4, PeakBytes: 4}, {Name: "thread 1", Thread: true, LiveBytes: 3, PeakBytes: 3},
	}, p.Threads().Actors())
}

func TestInvalidFreesOfObjectsAreCountedByCaller(t *testing.T) {
	for interval, want := range map[uint64][]ledger.InvalidFree{
		1: {
			{Caller: stacks.Frame{PC: 7, Module: stacks.NoModule}, Space: "pool", Address: 0x100, Count: 2},
			{Caller: stacks.Frame{PC: 8, Module: stacks.NoModule}, Space: "pool", Address: 0x300, Count: 1},
		},
		4096: nil,
	} {
		p := attach(ledger.New(interval, deaf{}), 1)
		for i, caller := range []uint64{7, 7, 8} {
			body := slices.Concat([]uint64{caller}, wiretest.Text("pool"))
			p.rings[0].Write(wire.RecordPoolFree, p.next(), 0x100*uint64(i+1), body...)
		}
		p.drain(t)
		assert.Equal(t, want, p.View().InvalidFrees)
	}
}

func TestObjectsSurviveOnlyAResizeInPlaceThatStillHoldsThem(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	ring := p.rings[0]
	ring.Alloc(p.next(), 0x1000, 256, 0, 7)
	p.trackAlloc("pool", 0x1000, 16)
	p.trackAlloc("pool", 0x1080, 32)
	ring.Write(wire.RecordReallocFree, p.next(), 0x1000)
	p.drain(t)
	assert.True(t, p.MidRealloc())

	ring.Alloc(p.next(), 0x1000, 128, 0, 7)
	p.drain(t)
	assert.False(t, p.MidRealloc())
	assert.Equal(t, []model.Space{
		{Name: "pool", Allocations: 2, Frees: 1, AllocatedBytes: 48, PeakBytes: 48, LiveBytes: 16, LiveBlocks: 1},
	}, p.Pools().Spaces())

	ring.Write(wire.RecordReallocFree, p.next(), 0x1000)
	ring.Alloc(p.next(), 0x2000, 512, 0, 7)
	p.drain(t)
	assert.Empty(t, p.View().PoolObjects())
}
