package leak_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
)

const highAt = 0x55d0_1234_5670

// put stores a word at any address.
func (w *world) put(at, value uint64) {
	w.words[at&^7] |= value << (8 * (at % 8))
	w.words[at&^7+8] |= value >> (64 - 8*(at%8))
}

// newHighWorld has one block, at an address like those of a position-independent program.
func newHighWorld() *world {
	w := newWorld(0)
	w.table.Add(highAt, blockSize, 1, 1, false)
	return w
}

func TestAPointerIsFoundWhereTwoReadsMeet(t *testing.T) {
	const readBytes = 64 << 10
	for at := uint64(readBytes - 24); at < readBytes+8; at++ {
		w := newHighWorld()
		w.put(rootsAt+at, highAt|0xfffc<<48)
		p := w.process()
		p.Roots = span.Of(span.Range{Start: rootsAt, End: rootsAt + 2*readBytes})
		require.Equal(t, model.Possible, groupsByBlock(t, p, leak.Grouping{})[0].Kind, "at offset %d", at)
	}
}

func TestBytesPastTheEndOfAHolderAreNoPointer(t *testing.T) {
	const holderAt = highAt + 0x1000
	for size, want := range map[uint64]model.Kind{17: model.Possible, 12: model.Definite} {
		w := newHighWorld()
		w.table.Add(holderAt, size, 2, 2, false)
		w.put(rootsAt, holderAt)
		w.put(holderAt+9, highAt)
		require.Equal(t, want, groupsByBlock(t, w.process(), leak.Grouping{})[0].Kind, "in %d bytes", size)
	}
}

func TestARegisterOrTheKernelMayHaveATaggedPointer(t *testing.T) {
	tagged := []uint64{highAt | 1<<60}
	inRegister, inKernel := newHighWorld().process(), newHighWorld().process()
	inRegister.Registers = tagged
	inKernel.Kernel = func() ([]uint64, int) { return tagged, 0 }
	for _, p := range []*leak.Process{inRegister, inKernel} {
		require.Equal(t, model.Possible, groupsByBlock(t, p, leak.Grouping{})[0].Kind)
	}
}

func TestCopiesOfATaggedPointerAreKeptOnce(t *testing.T) {
	const copies = 1000
	w := newHighWorld()
	for i := range uint64(copies) {
		w.put(rootsAt+8*i, highAt|0xfffc<<48)
	}
	p := w.process()
	p.Roots = span.Of(span.Range{Start: rootsAt, End: rootsAt + 8*copies})
	result, err := leak.Scan(p)
	require.NoError(t, err)
	pointers, err := result.RootPointers(p.Roots)
	require.NoError(t, err)
	require.Equal(t, []leak.Pointer{{At: rootsAt, Disguised: true}}, pointers)
}

func TestASampledBlockIsNotHeldByItsOwnTaggedPointer(t *testing.T) {
	for holder, want := range map[uint64]bool{highAt + 8: true, highAt + blockSize: false} {
		w := newHighWorld()
		w.put(highAt, highAt|0xfffc<<48)
		w.put(holder, highAt|0xfffc<<48)
		p := w.process()
		p.Roots = span.Of(span.Range{Start: highAt, End: highAt + 2*blockSize})
		result, err := leak.ScanSampled(p)
		require.NoError(t, err)
		require.Equal(t, want, result.IsLost(0))
	}
}

func TestAPointerToTheEndKeepsOnlyAnEmptyArray(t *testing.T) {
	const perturbed = 0xa5a5_a5a5_a5a5_a5a5
	kinds := map[uint64]model.Kind{0: model.Reachable, perturbed: model.Reachable, 'x': model.Definite}
	for firstWord, want := range kinds {
		w := newHighWorld()
		w.put(highAt, firstWord)
		w.put(rootsAt, highAt+blockSize)
		p := w.process()
		p.MayBeArray = func(uint32) bool { return true }
		require.Equal(t, want, groupsByBlock(t, p, leak.Grouping{ListReachable: true})[0].Kind)
	}
}

func TestAWideCookieMayHavePerturbedPadding(t *testing.T) {
	w := newHighWorld()
	w.put(highAt, 0xa5a5_a5a5_a5a5_a5a5)
	w.put(highAt+8, 3)
	w.put(rootsAt, highAt+16)
	require.Equal(t, model.Reachable, groupsByBlock(t, w.process(), leak.Grouping{ListReachable: true})[0].Kind)
}

// countingWorld counts the reads of the roots.
type countingWorld struct {
	*world
	reads int
}

func (c *countingWorld) Read(buffer []byte, at uint64) error {
	if at == rootsAt {
		c.reads++
	}
	return c.world.Read(buffer, at)
}

func TestOnlyALostBlockCostsASecondLook(t *testing.T) {
	for _, scan := range []func(*leak.Process) (*leak.Result, error){leak.Scan, leak.ScanSampled} {
		for pointer, looks := range map[uint64]int{highAt: 1, 0: 2} {
			w, questions := &countingWorld{world: newHighWorld()}, 0
			w.put(rootsAt, pointer)
			p := w.process()
			p.Memory = w
			p.Kernel = func() ([]uint64, int) {
				questions++
				return nil, 0
			}
			_, err := scan(p)
			require.NoError(t, err)
			require.Equal(t, []int{looks, looks - 1}, []int{w.reads, questions})
		}
	}
}

func TestASampledScanEndsWhenEveryBlockHasAPointer(t *testing.T) {
	const rootBytes = 1 << 20
	for at, reads := range map[uint64]uint64{rootsAt: rootBytes / 16, rootsAt + rootBytes - 8: rootBytes} {
		w := &meteredWorld{world: newHighWorld()}
		w.put(at, highAt)
		p := w.process()
		p.Memory, p.Roots = w, span.Of(span.Range{Start: rootsAt, End: rootsAt + rootBytes})
		result, err := leak.ScanSampled(p)
		require.NoError(t, err)
		require.False(t, result.IsLost(0))
		require.Equal(t, reads, w.bytes.Load())
	}
}
