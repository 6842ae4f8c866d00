package ledger_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/ledger"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

func TestABlockHasTheCaseThatItsRingLastNamed(t *testing.T) {
	const runner = 9
	p := attach(ledger.New(1, deaf{}), 2)
	ring, other := p.rings[0], p.rings[1]
	begin := func(name string, within uint64) {
		ring.Write(wire.RecordCase, p.next(), within, wiretest.Text(name)...)
	}
	want := map[uint64]string{}
	allocate := func(in *wiretest.Ring, name string, bits uint64, frames ...uint64) {
		address := uint64(len(want)+1) << 8
		want[address] = name
		in.Stack(p.next(), bits, frames...)
		in.AllocAt(p.next(), address, 1, 0)
	}
	allocate(ring, "", 0, 7)
	p.drain(t)
	require.Nil(t, p.Sites().Cases(p.Stacks()))

	begin("allocates nothing", 0)
	begin("first", 0)
	allocate(ring, "first", 0, 7)
	allocate(other, "", 0, 7)
	begin("", 0)
	allocate(ring, "", 0, 7)
	begin("second", runner)
	allocate(ring, "second", 0, runner, 7)
	allocate(ring, "second", wire.StackCut, 7)
	allocate(ring, "", 0, 8, 7)
	begin("third", 0)
	// The thread that takes the ring over counts its allocations from 1 again.
	ring.Write(wire.RecordThread, p.next(), 2, 0)
	allocate(ring, "", 0, 7)
	begin("fourth", 0)
	allocate(ring, "fourth", 0, 7)
	p.drain(t)

	caseOf := p.Sites().Cases(p.Stacks())
	for address, name := range want {
		block, _ := p.BlockHolding(address)
		require.Equal(t, name, caseOf(block), "block %d", address>>8)
	}
}
