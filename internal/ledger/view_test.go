package ledger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

func TestAViewDoesNotChangeUnderLaterBatches(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	ring, region := p.rings[0], span.Range{Start: 0x10000, End: 0x20000}
	ring.Write(wire.RecordThread, p.next(), 3, 0)
	ring.Write(wire.RecordArgument, p.next(), 0, wiretest.Text("app")...)
	ring.Alloc(p.next(), 0x1000, 64, 0, 7)
	p.trackAlloc("pool", 0x1010, 16)
	ring.Write(wire.RecordClaim, p.next(), region.Start, region.End, wire.OwnerProgram)
	ring.Write(wire.RecordRootRegion, p.next(), region.Start, region.End, 1)
	ring.Write(wire.RecordMapping, p.next(), region.Start, region.End, wire.MappingRemapped)
	ring.Write(wire.RecordFree, p.next(), 0xbad0)
	p.drain(t)
	view := p.View()
	table, objects, mappings := view.ForkTable(), view.PoolObjects(), view.OwnMappings()

	check := func() {
		assert.Equal(t, []string{"app"}, view.Program.Arguments)
		assert.EqualValues(t, 64, view.Totals.LiveBytes)
		assert.Equal(t, span.Of(region), view.Claims[wire.OwnerProgram])
		assert.Equal(t, span.Of(region), view.Registered)
		assert.Equal(t, span.Of(region), mappings)
		assert.EqualValues(t, 1, view.Defects.List[0].Details.Count)
		assert.False(t, view.HasIgnored)

		block, isLive := table.Get(0x1000)
		assert.True(t, isLive && !block.Ignored)
		node, _ := view.Sites.Stack(block.Site)
		frames, _ := view.Stacks.Stack(node)
		assert.Equal(t, []stacks.Frame{{PC: 7, Module: stacks.NoModule}}, frames)
		assert.Equal(t, 3, view.Sites.Thread(block.Site))
		assert.Equal(t, "pool", view.Sites.Space(objects[0].Site))
		assert.True(t, view.Sites.Contains(objects[0].Site))
		assert.False(t, view.Sites.Contains(objects[0].Site+1))
	}
	// The race detector checks that the view may be read meanwhile.
	done := make(chan struct{})
	go func() {
		defer close(done)
		check()
	}()
	ring.Write(wire.RecordArgument, p.next(), 0, wiretest.Text("more")...)
	ring.Write(wire.RecordIgnore, p.next(), 0x1008)
	ring.Write(wire.RecordFree, p.next(), 0xbad0)
	ring.Write(wire.RecordFree, p.next(), 0x1000)
	ring.Write(wire.RecordClaim, p.next(), region.Start, region.End, wire.OwnerAllocator)
	ring.Write(wire.RecordRootRegion, p.next(), region.Start, region.End, 0)
	ring.Write(wire.RecordMapping, p.next(), region.Start, region.End, wire.MappingUnmapped)
	for i := range uint64(200) {
		ring.Write(wire.RecordActor, p.next(), 0, wiretest.Text(fmt.Sprint("actor ", i))...)
		ring.Alloc(p.next(), 0x2000+64*i, 64, 0, 100+i)
		p.trackAlloc(fmt.Sprint("pool ", i), 0x2000+64*i, 8)
	}
	p.drain(t)
	later := p.View()
	require.Empty(t, later.OwnMappings())
	require.Empty(t, later.Registered)
	require.EqualValues(t, 2, later.Defects.List[0].Details.Count)
	require.True(t, later.HasIgnored)
	p.Release()
	<-done
	check()
}
