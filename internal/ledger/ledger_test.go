package ledger_test

import (
	"encoding/binary"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/testenv"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

type deaf struct{}

func (deaf) ModuleLoaded(stacks.Module)  {}
func (deaf) Spawned(int)                 {}
func (deaf) Launching(ledger.LaunchStep) {}
func (deaf) Forking(uint32)              {}
func (deaf) ForkFailed(uint32)           {}

type process struct {
	*ledger.Ledger
	rings    []*wiretest.Ring
	merger   wire.Merger
	sequence uint64
}

func attach(l *ledger.Ledger, threads int) *process {
	p := &process{Ledger: l, merger: wire.Merger{Discover: func() error { return nil }}}
	for range threads {
		ring := new(wiretest.Ring)
		p.rings, p.merger.Readers = append(p.rings, ring), append(p.merger.Readers, ring.Reader(l.NewRingSink()))
	}
	return p
}

func (p *process) next() uint64 {
	p.sequence++
	return p.sequence
}

func (p *process) drain(t require.TestingT) {
	_, err := p.merger.Drain()
	require.NoError(t, err)
}

type block struct {
	size, ordinal uint64
	stack         []uint64
}

func live(l *ledger.Ledger) map[uint64]block {
	blocks := map[uint64]block{}
	index := l.View().Index()
	for _, b := range index.Blocks(0, index.Len()) {
		entry := block{size: b.Size, ordinal: b.Ordinal}
		if !l.Sites().Inherited(b.Site) {
			node, _ := l.Sites().Stack(b.Site)
			frames, _ := l.Stacks().Stack(node)
			for _, frame := range slices.Backward(frames) {
				entry.stack = append(entry.stack, frame.PC)
			}
		}
		blocks[b.Address] = entry
	}
	return blocks
}

func TestEventsOfManyThreadsAgreeWithAPlainMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const threads = 3
		p := attach(ledger.New(1, deaf{}), threads)
		want, totals := map[uint64]block{}, ledger.Totals{Interval: 1}
		var paths [threads][]uint64
		var ordinals [threads]uint64
		for range rapid.IntRange(1, 300).Draw(t, "events") {
			thread, address := rapid.IntRange(0, threads-1).Draw(t, "thread"), 0x10000+4096*rapid.Uint64Range(0, 7).Draw(t, "address")
			ring := p.rings[thread]
			old, isLive := want[address]
			switch action := rapid.IntRange(0, 9).Draw(t, "action"); {
			case action == 0:
				p.drain(t)
			case isLive && action == 1: // A realloc that fails.
				ring.Write(wire.RecordReallocFree, p.next(), address)
				ring.Write(wire.RecordReallocEnd, p.next(), 1)
			case isLive:
				ring.Write(wire.RecordFree, p.next(), address)
				delete(want, address)
				totals.Frees, totals.LiveBytes = totals.Frees+1, totals.LiveBytes-old.size
			default:
				size, kept := rapid.Uint64Range(0, 4096).Draw(t, "size"), rapid.IntRange(0, len(paths[thread])).Draw(t, "kept")
				frames := rapid.SliceOfN(rapid.Uint64Range(1, 3), max(0, 1-kept), 1).Draw(t, "frames")
				ring.Alloc(p.next(), address, size, kept, frames...)
				paths[thread] = slices.Concat(paths[thread][:kept], frames)
				ordinals[thread]++
				want[address] = block{size, ordinals[thread], paths[thread]}
				totals.Allocations, totals.AllocatedBytes = totals.Allocations+1, totals.AllocatedBytes+size
				totals.LiveBytes += size
				totals.PeakBytes = max(totals.PeakBytes, totals.LiveBytes)
			}
		}
		p.drain(t)
		require.Equal(t, want, live(p.Ledger))
		require.Equal(t, totals, p.Counters().Totals())
		require.False(t, p.MidRealloc())
	})
}

func TestAChildInheritsWhatHappenedUpToItsCut(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 2)
	forking, other := p.rings[0], p.rings[1]
	forking.Alloc(1, 0x100, 1, 0, 7)
	forking.Alloc(2, 0x200, 2, 1)
	forking.Write(wire.RecordFork, 3, 5)
	other.Alloc(4, 0x300, 3, 0, 8)
	other.Write(wire.RecordFree, 5, 0x100)
	other.Write(wire.RecordFree, 6, 0x200)
	other.Alloc(7, 0x400, 4, 1)
	forking.Write(wire.RecordForkEnd, 8, 5, 1234, 0)
	p.drain(t)
	require.Equal(t, 1234, p.Forks().Awaited()[0].PID)

	l, pinned := p.Child(5, 5, deaf{})
	require.True(t, pinned)
	child := attach(l, 1)
	child.rings[0].Write(wire.RecordFree, 1, 0x300)
	child.rings[0].Alloc(2, 0x500, 5, 0, 9)
	child.drain(t)
	require.Equal(t, map[uint64]block{0x200: {2, 2, nil}, 0x500: {5, 1, []uint64{9}}}, live(l))
	require.Equal(t, ledger.Totals{Interval: 1, Allocations: 1, AllocatedBytes: 5, LiveBytes: 5, PeakBytes: 5}, l.Counters().Totals())
	require.Equal(t, []uint64{0x300, 0x400}, slices.Sorted(maps.Keys(live(p.Ledger))))
	require.Empty(t, p.Forks().Awaited())
}

func TestAFrameBelongsToTheModuleOfItsTime(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	ring := p.rings[0]
	for i, name := range []string{"first.so", "second.so", "first.so"} {
		ring.Write(wire.RecordModule, p.next(), 0x1000, slices.Concat([]uint64{0x2000, 0x1000}, wiretest.Text("\xab"), wiretest.Text(name))...)
		ring.Alloc(p.next(), uint64(0x100*(i+1)), 8, 0, 0x1234)
		ring.Write(wire.RecordUnload, p.next(), 0x1000)
	}
	p.drain(t)
	var names []string
	index := p.View().Index()
	for _, b := range index.Blocks(0, index.Len()) {
		node, _ := p.Sites().Stack(b.Site)
		frames, _ := p.Stacks().Stack(node)
		module := p.Stacks().Modules[frames[0].Module]
		names = append(names, module.Name+" "+module.BuildID)
	}
	require.Equal(t, []string{"first.so ab", "second.so ab", "first.so ab"}, names)
	require.Len(t, p.Stacks().Modules, 2, "loading a library again must not grow the tree")
}

// FuzzRings gives two rings arbitrary contents. Whatever they hold, the ledger must stay consistent.
func FuzzRings(f *testing.F) {
	var seed wiretest.Ring
	seed.Write(wire.RecordExecutable, 1, 0, wiretest.Text("/bin/app")...)
	seed.Write(wire.RecordModule, 2, 0x1000, slices.Concat([]uint64{0x2000, 0}, wiretest.Text("id"), wiretest.Text("lib.so"))...)
	seed.Alloc(3, 0x5000, 24, 0, 0x1100, 0x1200)
	seed.Alloc(4, 0x6000, 1<<30, 1, 0x1300)
	for kind := uint32(wire.RecordFree); kind < wire.RecordTypes; kind++ {
		if kind != wire.RecordModule {
			seed.Write(kind, uint64(kind), 0x6008, 0, 1)
		}
	}
	whole, err := binary.Append(nil, binary.LittleEndian, seed.Words[:seed.Control.Head])
	require.NoError(f, err)
	f.Add(whole, []byte{}, false)
	f.Add(whole, whole, true)
	f.Add(whole[:len(whole)-8], whole[8:], false)
	f.Fuzz(func(t *testing.T, first, second []byte, sampled bool) {
		interval := uint64(1)
		if sampled {
			interval = 4096
		}
		p := attach(ledger.New(interval, deaf{}), 2)
		for i, data := range [][]byte{first, second} {
			ring := p.rings[i]
			for ; len(data) >= 8 && ring.Control.Head < wire.RingWords; data, ring.Control.Head = data[8:], ring.Control.Head+1 {
				ring.Words[ring.Control.Head] = binary.LittleEndian.Uint64(data)
			}
		}
		if _, err := p.merger.Drain(); err != nil {
			require.ErrorIs(t, err, wire.ErrCorrupt)
		}
		var blocks, bytes uint64
		index := p.View().Index()
		for _, b := range index.Blocks(0, index.Len()) {
			node, _ := p.Sites().Stack(b.Site)
			frames, _ := p.Stacks().Stack(node)
			require.NotEmpty(t, frames)
			blocks, bytes = blocks+1, bytes+b.Size
		}
		require.Equal(t, p.Counters().Totals().Allocations-p.Counters().Totals().Frees, blocks)
		var atSites uint64
		for _, site := range p.Counters().Sites() {
			if site.Space == "" {
				atSites += site.Live.Bytes
			}
		}
		require.Equal(t, p.Counters().Totals().LiveBytes, atSites)
		require.True(t, sampled || p.Counters().Totals().LiveBytes == bytes)
	})
}
