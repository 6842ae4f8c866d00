package leak_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch/vector"
	"memtrack/internal/platform/libc"
)

// meteredWorld counts the bytes that are read.
type meteredWorld struct {
	*world
	bytes atomic.Uint64
}

func (m *meteredWorld) Read(buffer []byte, at uint64) error {
	m.bytes.Add(uint64(len(buffer)))
	return m.world.Read(buffer, at)
}

// newList has block 0, and after it a reachable list of blocks that are of site 2.
func newList(length uint64) (w *world, node func(uint64) uint64) {
	w, node = newHighWorld(), func(i uint64) uint64 { return highAt + (i+1)*blockSize }
	w.put(rootsAt, node(0))
	for i := range length {
		w.table.Add(node(i), blockSize-16, i+2, 2, false)
		if i > 0 {
			w.put(node(i-1), node(i))
		}
	}
	return w, node
}

func TestASecondLookReadsOnlyTheBlocksThatHintAtALostOne(t *testing.T) {
	const length = 80_000
	for value, want := range map[uint64]model.Kind{0: model.Definite, highAt | 1<<60: model.Possible} {
		w, node := newList(length)
		w.put(node(length/2)+19, value)
		w.put(node(5)+19, node(9)) // It hints at a block that is not lost.
		p, memory := w.process(), &meteredWorld{world: w}
		p.Memory = memory

		require.Equal(t, want, groupsByBlock(t, p, leak.Grouping{})[0].Kind)
		reads := float64(memory.bytes.Load()) / (length * blockSize)
		if vector.IsFast {
			require.InDelta(t, map[model.Kind]float64{model.Definite: 1, model.Possible: 1.2}[want], reads, 0.05)
		}
	}
}

func TestAPointerIsFoundAmongMoreHintsThanAreKept(t *testing.T) {
	const length = 5000
	w, node := newList(length)
	for i := range uint64(length) {
		w.put(node(i)+8, node(i)|1<<60)
	}
	w.put(node(length-1)+19, highAt)
	require.Equal(t, model.Possible, groupsByBlock(t, w.process(), leak.Grouping{})[0].Kind)
}

// Without the vector code there are no hints, and a second look tries every byte.
func TestHintsAndVectorsChangeNoResult(t *testing.T) {
	const readBytes = 64 << 10
	defer func(was bool) { vector.IsFast = was }(vector.IsFast)
	modes := []bool{vector.IsFast, false}
	rapid.Check(t, func(t *rapid.T) {
		base := rapid.SampledFrom([]uint64{highAt, 0x7f00_ffff_ff00, 0x1234_5670}).Draw(t, "base")
		target := base + rapid.SampledFrom([]uint64{0, 1 << 20, 1 << 40}).Draw(t, "distance")
		targetSize := rapid.SampledFrom([]uint64{0, 1, 8, 16, 64, 512}).Draw(t, "target size")
		holder := base + 1024
		holderSize := rapid.SampledFrom([]uint64{0, 200, readBytes, 2 * readBytes}).Draw(t, "holder size") +
			rapid.Uint64Range(1, 24).Draw(t, "more")
		at := holder + max(12, rapid.SampledFrom([]uint64{0, holderSize / 2, holderSize, holderSize &^ 63}).Draw(t, "near")) -
			rapid.Uint64Range(0, 12).Draw(t, "before")
		value := target + rapid.SampledFrom([]uint64{0, 3, 8, 15, targetSize}).Draw(t, "offset") |
			rapid.SampledFrom([]uint64{0, 1 << 47, 0xfffc << 48}).Draw(t, "tag")
		slop := rapid.SampledFrom([]libc.Slop{libc.NoSlop, libc.ChunkSlop, libc.SizeClassSlop}).Draw(t, "slop")

		w := newWorld(0)
		w.table.Add(target, targetSize, 1, 1, false)
		w.table.Add(holder, holderSize, 2, 2, false)
		w.put(holder-8, (holderSize+8+15)&^15)
		w.put(rootsAt, holder)
		w.put(at, value)
		var kinds []model.Kind
		for _, vector.IsFast = range modes {
			p := w.process()
			p.Slop, p.MayBeArray = slop, func(uint32) bool { return true }
			kinds = append(kinds, groupsByBlock(t, p, leak.Grouping{})[0].Kind)
		}
		require.Equal(t, kinds[1], kinds[0])
	})
}
