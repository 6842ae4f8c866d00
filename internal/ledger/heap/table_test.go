package heap

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// A modelled table has a plain map beside it.
type modelled struct {
	*Table
	blocks map[uint64]Block
}

func (m modelled) holder(address uint64) (Block, bool) {
	for _, b := range m.blocks {
		if holds(b.Address, b.Size, address) {
			return b, true
		}
	}
	return Block{}, false
}

func (m modelled) overlapping(start, end uint64) (found []uint64) {
	for _, b := range m.blocks {
		if b.Address < end && start < b.Address+max(b.Size, 1) {
			found = append(found, b.Address)
		}
	}
	return found
}

// anyAddress clusters around the borders of pages and regions of both tiers.
var anyAddress = rapid.Custom(func(t *rapid.T) uint64 {
	border := rapid.SampledFrom([]uint64{1 << 21, 1<<21 + 4096, 1 << 27, 1<<27 + 1<<18, 1 << 46}).Draw(t, "border")
	offset := rapid.Int64Range(-600, 600).Draw(t, "offset")
	return border + uint64(offset)*rapid.SampledFrom([]uint64{8, 8, 16, 1024}).Draw(t, "unit")
})

func (m modelled) check(t *rapid.T) {
	index := m.Index()
	listed := map[uint64]Block{}
	for id, b := range index.Blocks(0, index.Len()) {
		listed[b.Address] = b
		require.Equal(t, b, index.Block(id))
	}
	require.Equal(t, m.blocks, listed)
	probes := []uint64{0, ^uint64(0), anyAddress.Draw(t, "probe")}
	for _, b := range m.blocks {
		probes = append(probes, b.Address-1, b.Address, b.Address+1, b.Address+b.Size/2, b.Address+b.Size-1, b.Address+b.Size)
	}
	low, extent := index.Bounds()
	for _, address := range probes {
		want, held := m.holder(address)
		id, offset, ok := index.Find(address)
		require.Equal(t, held, ok, "%#x", address)
		holder, ok := m.Holding(address)
		require.Equal(t, held, ok, "%#x", address)
		require.Equal(t, want, holder, "%#x", address)
		if held {
			require.Equal(t, want, index.Block(id))
			require.Equal(t, address-want.Address, offset)
			require.Less(t, address-low, extent)
			require.True(t, index.MayHold(address))
		}
	}
	start := anyAddress.Draw(t, "start")
	var found []uint64
	for b := range index.Overlapping(start, start+5000) {
		found = append(found, b.Address)
	}
	require.ElementsMatch(t, m.overlapping(start, start+5000), found)
}

func TestTablesAndTheirForksAgreeWithPlainMaps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tables := []modelled{{New(), map[uint64]Block{}}}
		pick := func(t *rapid.T) modelled { return tables[rapid.IntRange(0, len(tables)-1).Draw(t, "table")] }
		add := func(t *rapid.T) {
			m := pick(t)
			b := Block{
				Address: anyAddress.Draw(t, "address"), Site: rapid.Uint32Min(1).Draw(t, "site"),
				Size:    rapid.SampledFrom([]uint64{0, 1, 8, 24, 511, 512, 700, 5000, 1 << 19, 1 << 33}).Draw(t, "size"),
				Ordinal: rapid.Uint64Max(maxOrdinal).Draw(t, "ordinal"),
			}
			for ; len(m.overlapping(b.Address, b.Address+max(b.Size, 1))) == 0 && len(m.blocks) < 200; b.Address += 32 {
				_, replaced := m.Add(b.Address, b.Size, b.Ordinal, b.Site, false)
				require.Zero(t, replaced)
				m.blocks[b.Address] = b
				if rapid.IntRange(0, 9).Draw(t, "more") == 0 {
					break
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"add": add, "add again": add,
			"add sorted": func(t *rapid.T) {
				m, address := pick(t), anyAddress.Draw(t, "address")
				var blocks []Block
				for _, size := range rapid.SliceOfN(rapid.SampledFrom([]uint64{1, 24, 500, 512}), 1, 20).Draw(t, "sizes") {
					if len(m.overlapping(address, address+size)) == 0 {
						blocks = append(blocks, Block{Address: address, Size: size, Ordinal: address % 1000, Site: 3})
						m.blocks[address] = blocks[len(blocks)-1]
					}
					address += (size + 31) &^ 31
				}
				m.AddSorted(blocks, func(uint64, uint32) { t.Fatal("a block was replaced") })
			},
			"remove": func(t *rapid.T) {
				m := pick(t)
				for _, address := range append(slices.Sorted(maps.Keys(m.blocks)), anyAddress.Draw(t, "not a block")) {
					if rapid.Bool().Draw(t, "this one") {
						size, _, site := m.Remove(address)
						require.Equal(t, [2]uint64{m.blocks[address].Size, uint64(m.blocks[address].Site)}, [2]uint64{size, uint64(site)})
						delete(m.blocks, address)
					}
				}
			},
			"ignore": func(t *rapid.T) {
				m, address := pick(t), anyAddress.Draw(t, "inside")
				m.Ignore(address)
				if b, ok := m.holder(address); ok {
					b.Ignored = true
					m.blocks[b.Address] = b
				}
			},
			"fork": func(t *rapid.T) {
				m := pick(t)
				tables = append(tables, modelled{m.Fork(), maps.Clone(m.blocks)})
			},
			"sweep": func(t *rapid.T) { pick(t).small.sweep() },
			"check": func(t *rapid.T) { pick(t).check(t) },
		})
		for _, m := range tables {
			m.check(t)
		}
	})
}

func TestAnAllocationAtALiveAddressReplacesTheBlock(t *testing.T) {
	table := New()
	table.Add(0x1000, 24, 1, 7, false)
	size, site := table.Add(0x1000, 40, 2, 8, false)
	require.Equal(t, [2]uint64{24, 7}, [2]uint64{size, uint64(site)})
	got, _ := table.Get(0x1000)
	require.Equal(t, Block{Address: 0x1000, Size: 40, Ordinal: 2, Site: 8}, got)
}

func TestAHeapThatWandersLeavesTheTableFlat(t *testing.T) {
	table := New()
	const window = 100
	for i := uint64(window); i < 200_000; i++ {
		table.Add(i<<12, 16, i, 1, false)
		table.Remove((i - window) << 12)
	}
	require.Less(t, table.small.pages, window+2*minSweep)
	require.Less(t, len(table.small.regions), 8)
}
