package analysis

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"memtrack/internal/analysis/inventory"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

const (
	// maxWastefulSites is the length of an inventory's lists of sites.
	maxWastefulSites = 20
	// maxSitesJoined bounds the sites whose stacks are compared for those lists, since that reads their symbols.
	maxSitesJoined = 4096
)

// takeInventory accounts for all of a process's memory.
func takeInventory(s *Snapshot) (*inventory.Result, error) {
	if err := s.checkReadable(); err != nil {
		return nil, err
	}
	p := s.Process
	if p.HasGuards && !p.sampled() {
		return nil, errors.New("guards change the layout of its heap; run it without --strict and without bad-access")
	}
	task := p.Display.Start("taking the inventory of " + p.Name)
	defer task.End()
	input := &inventory.Process{
		Process: s.forRoots(), OwnMappings: p.Ledger.OwnMappings(), Totals: s.KernelTotals,
		SampleInterval: p.sampleInterval(),
		IsShared: func(m *proc.Mapping) bool {
			return strings.HasPrefix(m.Path, "/memfd:"+shm.RegionName) || s.isSystemVRegion(*m)
		},
	}
	input.WholeHeap = p.Flags&wire.FlagUnknownBlocks != 0
	result := inventory.Take(input)
	// The process may have been killed meanwhile.
	if err := s.checkReadable(); err != nil {
		return nil, err
	}
	return result, nil
}

func describeInventory(result *inventory.Result, symbols *Symbolizer) *model.Inventory {
	described := result.Inventory
	described.SlopSites = wastefulSites(result.Slop, symbols)
	described.PinningSites = wastefulSites(result.Pinned, symbols)
	return &described
}

// wastefulSites joins the sites that have one stack, and describes the costliest. Unknown waste gives nil.
func wastefulSites(waste inventory.Waste, symbols *Symbolizer) []model.WastefulSite {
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
		if !symbols.Sites.Inherited(site) {
			if rank >= maxSitesJoined {
				continue
			}
			call = symbols.callOf(site)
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
			Inherited: symbols.Sites.Inherited(j.site), Stack: []model.Frame{},
		}
		if entry.WastedBytes == 0 {
			break
		}
		if !entry.Inherited {
			entry.Stack, entry.StackCut = symbols.Stack(j.site)
			symbols.Rules.MarkOwn(entry.Stack, false)
		}
		listed = append(listed, entry)
	}
	return listed
}
