package ledger_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

func TestSitesAgreeWithCopyingThemAtEveryPeak(t *testing.T) {
	type key struct {
		pc    uint64
		owner string
	}
	type held struct {
		key
		size uint64
	}
	rapid.Check(t, func(t *rapid.T) {
		p := attach(ledger.New(1, deaf{}), 2)
		threads := []string{"thread 1", "thread 2"}
		owners, newest, newestKey := []string{"thread 1", "thread 2"}, make([]uint64, 2), make([]key, 2)
		for i, ring := range p.rings {
			ring.Write(wire.RecordThread, p.next(), uint64(i+1), 0)
		}
		blocks, want, atPeak := map[uint64]held{}, map[key]model.Site{}, map[key]model.Site{}
		var total, peak uint64
		ownTotal, ownPeak, atOwnPeak := map[string]uint64{}, map[string]uint64{}, map[string]map[key]model.Site{}
		for range rapid.IntRange(1, 200).Draw(t, "events") {
			thread, address := rapid.IntRange(0, 1).Draw(t, "thread"), 0x1000*rapid.Uint64Range(1, 6).Draw(t, "address")
			ring := p.rings[thread]
			block, isLive := blocks[address]
			switch action := rapid.IntRange(0, 9).Draw(t, "action"); {
			case action == 0:
				name := rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "actor")
				ring.Write(wire.RecordActor, p.next(), 0, wiretest.Text(name)...)
				owners[thread] = name
				if name == "" {
					owners[thread] = threads[thread]
				}
			case isLive && action == 1:
				ring.Write(wire.RecordReallocFree, p.next(), address)
				ring.Write(wire.RecordReallocEnd, p.next(), 1)
			case isLive:
				ring.Write(wire.RecordFree, p.next(), address)
				site := want[block.key]
				site.Live.Add(model.Amount{Bytes: -block.size, Blocks: ^uint64(0)})
				if newest[thread] == address && newestKey[thread] == block.key {
					site.Temporary.Add(model.Amount{Bytes: block.size, Blocks: 1})
				}
				want[block.key], total = site, total-block.size
				ownTotal[block.owner] -= block.size
				delete(blocks, address)
			default:
				block = held{key{rapid.Uint64Range(1, 3).Draw(t, "pc"), owners[thread]}, rapid.Uint64Range(0, 100).Draw(t, "size")}
				ring.Alloc(p.next(), address, block.size, 0, block.pc)
				site := want[block.key]
				site.Live.Add(model.Amount{Bytes: block.size, Blocks: 1})
				site.Allocated.Add(model.Amount{Bytes: block.size, Blocks: 1})
				blocks[address], want[block.key], newest[thread], newestKey[thread] = block, site, address, block.key
				total += block.size
				if total > peak {
					peak, atPeak = total, maps.Clone(want)
				}
				ownTotal[block.owner] += block.size
				if now := ownTotal[block.owner]; now > ownPeak[block.owner] {
					ownPeak[block.owner], atOwnPeak[block.owner] = now, maps.Clone(want)
				}
			}
		}
		p.drain(t)
		got, liveOf := map[key]model.Site{}, map[string]uint64{}
		for i, site := range p.Counters().Sites() {
			node, _ := p.Sites().Stack(p.Sites().At(i))
			k := key{p.Stacks().Innermost(node), p.Threads().Owners()[site.Actor].Name}
			site.Actor = 0
			got[k] = site
		}
		for k, site := range want {
			site.Peak, site.OwnPeak = atPeak[k].Live, atOwnPeak[k.owner][k].Live
			want[k] = site
			liveOf[k.owner] += site.Live.Bytes
		}
		require.Equal(t, want, got)
		for _, actor := range p.Threads().Actors() {
			require.Equal(t, liveOf[actor.Name], actor.LiveBytes, actor.Name)
		}
	})
}

func TestThreadsThatComeAndGoDoNotGrowTheLedger(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	for number := uint64(1); number <= 5000; number++ {
		p.rings[0].Write(wire.RecordThread, p.next(), number, 0)
		p.rings[0].Alloc(p.next(), 0x1000, 10, 0, 7)
		p.drain(t)
		require.EqualValues(t, 10, p.Threads().ActorBytes(uint32(number)))
		p.rings[0].Write(wire.RecordFree, p.next(), 0x1000)
	}
	require.Less(t, len(p.Counters().Sites()), 300)
	require.Contains(t, p.Threads().Actors(), model.Actor{Name: "later threads", Thread: true, LiveBytes: 10, PeakBytes: 10})
}

func TestALongTimelineStaysShortAndKeepsItsPeak(t *testing.T) {
	p := attach(ledger.New(1, deaf{}), 1)
	const ticks, peakTick = 20_000, 7777
	for tick := 1; tick <= ticks; tick++ {
		size := uint64(100)
		if tick == peakTick {
			size = 5000
		}
		p.rings[0].Alloc(p.next(), 0x1000, size, 0, 7)
		p.rings[0].Write(wire.RecordFree, p.next(), 0x1000)
		p.drain(t)
		p.Timeline().Tick(time.Duration(tick)*time.Second, func() uint64 { return 1 })
	}
	moments, peakTime := p.Timeline().Moments(ticks*time.Second, 1)
	require.Equal(t, peakTick*time.Second, peakTime)
	require.InDelta(t, 768, len(moments), 256)
	for i, moment := range moments[1:] {
		require.Greater(t, moment.Time, moments[i].Time)
		require.Equal(t, moments[i].Time < peakTime && peakTime <= moment.Time, moment.Highest == 5000)
	}
}
