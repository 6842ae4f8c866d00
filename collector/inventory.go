package collector

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"memtrack/internal/analysis/inventory"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

const (
	// maxWastefulSites is the length of an inventory's lists of sites.
	maxWastefulSites = 20
	// maxSitesJoined bounds the sites whose stacks are compared for those lists, since that reads their symbols.
	maxSitesJoined = 4096
)

// A stock is an inventory whose sites have no names yet.
type stock inventory.Result

// takeStock runs while the process stands still.
func (s *standstill) takeStock() (*stock, error) {
	im, flags, options := s.image, s.image.flags(), s.image.collector.Options
	// What cannot be read is left unaccounted, which would say nothing of a process that cannot be read at all.
	canRead := func() error { return s.memory.Read(make([]byte, 1), im.layout.StackEnd) }
	if err := canRead(); err != nil {
		return nil, err
	}
	task := im.collector.display.Start("taking the inventory of " + im.name())
	defer task.End()
	family := im.slot.Region().Inode()
	result := inventory.Take(&inventory.Process{
		Process: roots.Process{
			Memory: s.memory, Mappings: s.mappings, Layout: im.layout, Threads: s.threads, Blocks: s.blocks, Claims: im.books.View().Claims,
			WholeHeap: flags&wire.FlagUnknownBlocks != 0, Sampled: options.Sampled(), Threaded: true, Forked: im.forked,
		},
		OwnMappings: im.books.View().OwnMappings(),
		Resident:    s.memory.Resident,
		Totals:      func() (proc.Totals, bool) { return proc.ReadTotals(s.memory.TID) },
		IsShared: func(m *proc.Mapping) bool {
			return strings.HasPrefix(m.Path, "/memfd:"+roots.SharedMemoryName) || strings.HasPrefix(m.Path, "/SYSV") && m.Inode == family
		},
		SampleInterval: options.Sample,
	})
	// It may have been killed meanwhile.
	if err := canRead(); err != nil {
		return nil, err
	}
	return (*stock)(result), nil
}

// describe runs once the process has been released, and sets o.process.Inventory. s may be nil.
func (s *stock) describe(n *namer, o *outcome) {
	if s == nil {
		return
	}
	books := s.Inventory
	books.SlopSites, books.PinningSites = n.wastefulSites(s.Slop), n.wastefulSites(s.Pinned)
	o.process.Inventory = &books
}

// wastefulSites joins the sites that have one stack, and names the costliest. Unknown waste gives nil.
func (n *namer) wastefulSites(waste inventory.Waste) []model.WastefulSite {
	if waste == nil {
		return nil
	}
	type joined struct {
		inventory.Cost
		site uint32
	}
	sites := slices.SortedFunc(maps.Keys(waste), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(waste[b].Wasted, waste[a].Wasted), cmp.Compare(a, b))
	})
	var all []*joined
	byCall := map[int32]*joined{}
	for rank, site := range sites {
		const inherited = math.MinInt32
		call := int32(inherited)
		if !n.books.Sites().Inherited(site) {
			if rank >= maxSitesJoined {
				continue
			}
			call = n.callOf(site)
		}
		if byCall[call] == nil {
			byCall[call] = &joined{site: site}
			all = append(all, byCall[call])
		}
		byCall[call].Add(*waste[site])
	}
	slices.SortStableFunc(all, func(a, b *joined) int { return cmp.Compare(b.Wasted, a.Wasted) })
	listed := []model.WastefulSite{}
	for _, j := range all[:min(len(all), maxWastefulSites)] {
		entry := model.WastefulSite{
			WastedBytes: uint64(math.Round(j.Wasted)), Bytes: uint64(math.Round(j.Bytes)), Blocks: uint64(math.Round(j.Blocks)),
			Inherited: n.books.Sites().Inherited(j.site), Stack: []model.Frame{},
		}
		if entry.WastedBytes == 0 {
			break
		}
		if !entry.Inherited {
			entry.Stack, entry.StackCut = n.stack(j.site)
			n.markOwn(entry.Stack, n.ofRoot)
		}
		listed = append(listed, entry)
	}
	return listed
}
