package ledger_test

import (
	"testing"

	"memtrack/internal/ledger"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

const heapStart = 0x5555_0000_0000

// A script is a program's records, written in advance so that a benchmark measures only the collector.
type script struct {
	rings []wiretest.Ring
	// rounds holds copies of the rings, taken whenever one of them was nearly full.
	rounds  [][]wiretest.Ring
	records uint64
}

// next returns a ring that has room for one more record, and that record's sequence number.
func (s *script) next(ring uint64) (*wiretest.Ring, uint64) {
	if s.rings[ring].Room() < 64 {
		s.endRound()
	}
	s.records++
	return &s.rings[ring], s.records
}

func (s *script) endRound() {
	s.rounds = append(s.rounds, append([]wiretest.Ring{}, s.rings...))
	for i := range s.rings {
		s.rings[i].Control.Tail = s.rings[i].Control.Head
	}
}

// alloc writes the i-th allocation, whose stack is one of the 16 in the ring's cache.
func (s *script) alloc(ring, i, address uint64) {
	r, sequence := s.next(ring)
	r.AllocAt(sequence, address, 16+i%48, i%16)
}

func (s *script) free(kind uint32, ring, address uint64) {
	r, sequence := s.next(ring)
	r.Write(kind, sequence, address, freeWord)
}

func newScript(rings uint64) *script {
	s := &script{rings: make([]wiretest.Ring, rings)}
	for ring := range rings {
		r, sequence := s.next(ring)
		r.Write(wire.RecordThread, sequence, ring+1, 0)
		for number := range uint64(16) {
			r, sequence = s.next(ring)
			r.Stack(sequence, number, 0x401000, 0x402000, 0x403000+number)
		}
	}
	return s
}

// churn keeps 1,000 blocks live and replaces the oldest. The rings take turns of so many records.
func churn(kind uint32, turn uint64) func(*script) {
	return func(s *script) {
		ring := func() uint64 { return s.records / turn % uint64(len(s.rings)) }
		for i := range uint64(100_000) {
			address := heapStart + i%1000*64
			if i >= 1000 {
				s.free(kind, ring(), address)
			}
			s.alloc(ring(), i, address)
		}
	}
}

// spelledOut sends the three inner frames of each allocation's stack, and cycles through so many distinct stacks.
func spelledOut(stacks uint64) func(*script) {
	return func(s *script) {
		for n := range uint64(50_000) {
			i := n % stacks
			r, sequence := s.next(0)
			r.Alloc(sequence, heapStart, 32, 2, 0x410000+i/256, 0x420000+i/16%16, 0x430000+i%16)
			s.free(wire.RecordFree, 0, heapStart)
		}
	}
}

// bigHeap allocates a million blocks, and frees them in a scattered order.
func bigHeap(s *script) {
	const blocks, stride = 1 << 20, 40503
	for i := range uint64(blocks) {
		s.alloc(0, i, heapStart+i*64)
	}
	for i := range uint64(blocks) {
		s.free(wire.RecordFree, 0, heapStart+i*stride%blocks*64)
	}
}

// BenchmarkDrain measures the collector's hot loop: from the rings through the merger and the ledger to the table.
func BenchmarkDrain(b *testing.B) {
	for _, c := range []struct {
		name            string
		rings, interval uint64
		write           func(*script)
	}{
		{"churn", 1, 1, churn(wire.RecordFree, 1)},
		{"known_stacks", 1, 1, spelledOut(500)},
		{"new_stacks", 1, 1, spelledOut(50_000)},
		{"big_heap", 1, 1, bigHeap},
		{"realloc", 1, 1, churn(wire.RecordReallocFree, 1)},
		{"two_rings_interleaved", 2, 1, churn(wire.RecordFree, 1)},
		{"eight_rings_in_bursts", 8, 1, churn(wire.RecordFree, 64)},
		{"sampled", 1, 512 << 10, churn(wire.RecordFree, 1)},
	} {
		b.Run(c.name, func(b *testing.B) {
			s := newScript(c.rings)
			c.write(s)
			s.endRound()
			for b.Loop() {
				s.play(b, c.interval)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(s.records), "ns/record")
		})
	}
}

func (s *script) play(b *testing.B, interval uint64) {
	b.StopTimer()
	p := attach(ledger.New(interval, deaf{}), len(s.rings))
	for _, round := range s.rounds {
		for i, ring := range p.rings {
			ring.Words = round[i].Words
			ring.Control.Head = round[i].Control.Head
		}
		b.StartTimer()
		p.drain(b)
		b.StopTimer()
	}
	b.StartTimer()
}
