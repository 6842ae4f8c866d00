package inventory

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// The addresses of a made-up process. Its heap is low, as without PIE, where a safe link looks most like a plain one.
const (
	libcData      = 0x400000
	threadData    = 0x401000
	heapStart     = 0x402000
	heapEnd       = 0x406000
	arenaStart    = libcData + 256
	threadPointer = threadData + 0x400
)

// previousInUse is the flag in a chunk's size that says that the chunk before it is not in a bin.
const previousInUse = 1

// A version is how one range of glibc's releases lays out what differs between them.
type version struct {
	cacheChunk, cacheHeads uint64
	safe                   bool
	// fastBins and top are offsets in the arena. fastBins is 0 if there are none.
	fastBins, top uint64
}

var versions = map[string]version{
	"2.26": {0x250, 0x40, false, 8, 88},
	"2.28": {0x250, 0x40, false, 16, 96},
	"2.31": {0x290, 0x80, false, 16, 96},
	"2.32": {0x290, 0x80, true, 16, 96},
	"2.42": {0x300, 0x98, true, 16, 96},
	"2.43": {0x310, 0x98, true, 0, 8},
}

// image is the made-up process's memory, from libcData on.
type image []byte

func (m image) Read(buffer []byte, address uint64) error {
	if address < libcData || address > heapEnd || uint64(len(buffer)) > heapEnd-address {
		return errors.New("not mapped")
	}
	copy(buffer, m[address-libcData:])
	return nil
}

func (image) KnowsPages() bool              { return false }
func (image) Touched(r span.Range) span.Set { return span.Of(r) }
func (image) Copied(r span.Range) span.Set  { return span.Of(r) }
func (image) Filled(r span.Range) span.Set  { return span.Of(r) }

func (image) Resident(r span.Range) span.Set { return span.Of(r) }

func (m image) put(address, word uint64) { binary.LittleEndian.PutUint64(m[address-libcData:], word) }

// build lays out a cache; three live blocks of 20 bytes; three chunks of 48 in the cache; three of 32 in a fast bin,
// or else in the cache; one of 1,024 in a bin; a live block of 100; and the top.
func build(v version) (image, *Process) {
	m, table, next := make(image, heapEnd-libcData), heap.New(), uint64(heapStart)
	chunk := func(size, flags uint64) uint64 {
		m.put(next+8, size|flags)
		next += size
		return next - size
	}
	list := func(head, size, offset uint64) {
		var link uint64
		for range 3 {
			at := chunk(size, previousInUse)
			if v.safe {
				link ^= (at + 16) >> 12
			}
			m.put(at+16, link)
			link = at + offset
		}
		m.put(head, link)
	}
	cache := chunk(v.cacheChunk, previousInUse) + 16
	m.put(threadPointer-72, cache)
	for range 3 {
		table.Add(chunk(32, previousInUse)+16, 20, 1, 1, false)
	}
	list(cache+v.cacheHeads+8, 48, 16)
	if v.fastBins != 0 {
		list(arenaStart+v.fastBins, 32, 0)
	} else {
		list(cache+v.cacheHeads, 32, 16)
	}
	m.put(chunk(1024, previousInUse)+1024, 1024)
	table.Add(chunk(112, 0)+16, 100, 1, 2, false)
	m.put(arenaStart+v.top, chunk(heapEnd-next, previousInUse))
	lastBin := arenaStart + v.top + 16 + 126*16
	m.put(lastBin+32, arenaStart)
	m.put(lastBin, lastBin-16)
	m.put(lastBin+8, lastBin-16)

	libcRange := span.Range{Start: libcData, End: threadData}
	return m, &Process{
		Process: roots.Process{
			Libc:   libc.Glibc,
			Memory: m, Blocks: table.Index(), Layout: wire.Layout{Libc: libcRange, Allocator: libcRange, MainThreadPointer: threadPointer},
			Mappings: []proc.Mapping{
				{Range: libcRange, Readable: true, Writable: true, Inode: 1, Path: "/lib/libc.so.6"},
				{Range: span.Range{Start: threadData, End: heapStart}, Readable: true, Writable: true},
				{Range: span.Range{Start: heapStart, End: heapEnd}, Readable: true, Writable: true, Path: "[heap]"},
			},
		},
		Totals:   func() (proc.Totals, bool) { return proc.Totals{}, false },
		IsShared: func(*proc.Mapping) bool { return false },
	}
}

func TestEachVersionOfGlibc(t *testing.T) {
	for name, v := range versions {
		t.Run(name, func(t *testing.T) {
			_, p := build(v)
			result := Take(p)
			inventory := result.Inventory
			require.EqualValues(t, 160, inventory.LiveBytes)
			require.Equal(t, &model.SlopParts{PaddingBytes: 16, HeaderBytes: 32, RecordBytes: v.cacheChunk}, inventory.Slop)
			free := &model.FreeParts{TopBytes: 14912 - v.cacheChunk, BinBytes: 1024, FastBinBytes: 96, ThreadCacheBytes: 144}
			if v.fastBins == 0 {
				free.FastBinBytes, free.ThreadCacheBytes = 0, 240
			}
			require.Equal(t, free, inventory.Free)
			require.EqualValues(t, 16384, inventory.SystemBytes)
			require.Zero(t, *inventory.UnaccountedBytes)
			require.Equal(t, Waste{1: {36, 60, 3}, 2: {12, 100, 1}}, result.Slop)
			require.Equal(t, Waste{2: {1264, 100, 1}}, result.Pinned)
			require.Nil(t, inventory.Mappings[0].ResidentBytes)
			require.Nil(t, inventory.VMRSSBytes)
		})
	}
}

func TestAnUnknownLayoutGivesNoFigure(t *testing.T) {
	for part, v := range map[string]version{"caches": {0x400, 0x100, true, 16, 96}, "arenas": {0x290, 0x80, true, 32, 112}} {
		_, p := build(v)
		inventory := Take(p).Inventory
		require.EqualValues(t, 160, inventory.LiveBytes)
		require.EqualValues(t, 16384, inventory.SystemBytes)
		require.Nil(t, inventory.SlopBytes)
		require.Nil(t, inventory.FreeBytes)
		require.Nil(t, inventory.UnaccountedBytes)
		require.Contains(t, inventory.Notes[1], part+" is not recognised")
	}
}

func TestDamageLeavesTheOtherRowsAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, p := build(versions[rapid.SampledFrom([]string{"2.28", "2.42"}).Draw(t, "version")])
		inHeap := rapid.Uint64Range(heapStart, heapStart+2400)
		for range rapid.IntRange(1, 60).Draw(t, "words") {
			at := rapid.OneOf(inHeap, rapid.Uint64Range(arenaStart+8, arenaStart+128)).Draw(t, "address") &^ 7
			m.put(at, rapid.OneOf(rapid.Uint64(), rapid.Uint64Range(0, 200), inHeap).Draw(t, "word"))
		}
		inventory := Take(p).Inventory
		require.EqualValues(t, 160, inventory.LiveBytes)
		require.EqualValues(t, 16384, inventory.SystemBytes)
		if inventory.Free != nil {
			require.LessOrEqual(t, inventory.Free.BinBytes, inventory.SystemBytes)
		}
	})
}
