package wire_test

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

type diary struct{ lines []string }

func (d *diary) Apply(batch wire.Batch) {
	for record := range batch.Records() {
		line, body := fmt.Sprintf("%d: ", record.Sequence), record.Body()
		switch record.Kind() {
		case wire.RecordAlloc:
			line += fmt.Sprintf("alloc %#x, %d bytes", record.Value(), record.SizeWord().Size())
		case wire.RecordStack:
			line += fmt.Sprintf("keep %d, %x", record.StackWord().Kept(), record.Frames())
		case wire.RecordFree:
			line += fmt.Sprintf("free %#x", record.Value())
		default:
			line += fmt.Sprintf("%q", body.Text())
		}
		if err := body.Err(); err != nil {
			batch.Fail(err)
		}
		d.lines = append(d.lines, line)
	}
}

func merger(sink wire.Sink, rings ...*wiretest.Ring) *wire.Merger {
	m := &wire.Merger{Discover: func() error { return nil }}
	for _, ring := range rings {
		m.Readers = append(m.Readers, ring.Reader(sink))
	}
	return m
}

func TestRecordsComeInTheOrderOfTheirSequenceNumbers(t *testing.T) {
	var a, b wiretest.Ring
	a.Alloc(1, 0x1000, 24, 0, 0xa, 0xb)
	b.Write(wire.RecordFree, 2, 0x1000)
	b.Write(wire.RecordArgument, 7, 0, wiretest.Text("nine byte")...)
	a.Alloc(5, 0x1000, 1<<40, 1, 0xc)
	var d diary
	words, err := merger(&d, &b, &a).Drain()
	require.NoError(t, err)
	require.Equal(t, []string{
		"1: keep 0, [a b]", "1: alloc 0x1000, 24 bytes", "2: free 0x1000",
		"5: keep 1, [c]", "5: alloc 0x1000, 1099511627776 bytes", `7: "nine byte"`,
	}, d.lines)
	require.EqualValues(t, 7+2+5+6, words)
	require.Equal(t, a.Control.Head, a.Control.Tail)
}

func TestARingWraps(t *testing.T) {
	var ring wiretest.Ring
	var d diary
	m := merger(&d, &ring)
	const records = wire.RingWords
	for sequence := range uint64(records) {
		if ring.Room() < 20 {
			_, err := m.Drain()
			require.NoError(t, err)
		}
		ring.Stack(sequence, 0, make([]uint64, sequence%7)...)
	}
	_, err := m.Drain()
	require.NoError(t, err)
	require.Len(t, d.lines, records)
	require.Equal(t, "65535: keep 0, [0]", d.lines[records-1])
}

func TestDamageIsAnError(t *testing.T) {
	for name, damage := range map[string]func(*wiretest.Ring){
		"zeroed record":         func(r *wiretest.Ring) { r.Words[0] = 0 },
		"unknown type":          func(r *wiretest.Ring) { r.Words[0] &^= 1<<wire.TypeBits - 1 },
		"length past the head":  func(r *wiretest.Ring) { r.Words[0] += 1 << wire.TypeBits },
		"half a record":         func(r *wiretest.Ring) { r.Control.Head-- },
		"head beyond the ring":  func(r *wiretest.Ring) { r.Control.Head = wire.RingWords + 1 },
		"padding past the head": func(r *wiretest.Ring) { r.Words[0] = wire.RecordPad },
		"text past its record":  func(r *wiretest.Ring) { r.Words[2] = 9 },
		"allocation with no size": func(r *wiretest.Ring) {
			r.Words[0], r.Control.Head = wire.RecordAlloc|2<<wire.TypeBits, 2
		},
	} {
		t.Run(name, func(t *testing.T) {
			var ring wiretest.Ring
			ring.Write(wire.RecordArgument, 1, 0, wiretest.Text("text")...)
			damage(&ring)
			_, err := merger(&diary{}, &ring).Drain()
			require.ErrorIs(t, err, wire.ErrCorrupt)
		})
	}
}

// A relay checks that the records about each address come in the order in which they were made.
type relay struct {
	turns [4]uint64
	late  int
}

func (r *relay) Apply(batch wire.Batch) {
	for record := range batch.Records() {
		baton, turn := record.Value()%4, record.Value()/4
		if r.turns[baton] != turn {
			r.late++
		}
		r.turns[baton] = turn + 1
	}
}

func TestConcurrentWritersKeepTheOrderOfEachAddress(t *testing.T) {
	const writers, turns = 3, 20000
	var sink relay
	var batons [len(sink.turns)]struct {
		sync.Mutex
		turn, sequence uint64
	}
	rings := make([]*wiretest.Ring, writers)
	var running atomic.Int32
	running.Store(writers)
	for i := range rings {
		ring := new(wiretest.Ring)
		rings[i] = ring
		go func() {
			defer running.Add(-1)
			// These are Lamport clocks: a writer's may lag far behind those that others have published.
			var sequence uint64
			for turn := range uint64(turns) {
				for ring.Room() < 4 {
					runtime.Gosched()
				}
				which := (turn/50 + uint64(i)) % 4
				baton := &batons[which]
				baton.Lock()
				sequence = max(sequence, baton.sequence) + 1
				ring.Write(wire.RecordFree, sequence, baton.turn*4+which)
				baton.turn, baton.sequence = baton.turn+1, sequence
				baton.Unlock()
			}
		}()
	}
	m := merger(&sink, rings...)
	for last := false; !last; {
		last = running.Load() == 0
		_, err := m.Drain()
		require.NoError(t, err)
	}
	require.Zero(t, sink.late)
	require.EqualValues(t, writers*turns, sink.turns[0]+sink.turns[1]+sink.turns[2]+sink.turns[3])
}
