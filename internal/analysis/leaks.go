package analysis

import (
	"encoding/binary"
	"slices"
	"strconv"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/sampler"
)

// Estimate returns a sampled figure as reports give it. unseen is as for [sampler.Estimate.Interval].
func Estimate(e *sampler.Estimate, unseen float64) (uint64, model.Interval) {
	low, high := e.Interval(unseen)
	return e.Value(), model.Interval{Low: low, High: high}
}

// groups sums the scanned blocks by site, kind, suppression and test case.
func (r *Result) groups() []*leak.Group {
	how := leak.Grouping{SampleInterval: r.process.sampleInterval(), ListReachable: r.request.Reachable}
	how.Test = r.symbols.Sites.Cases(r.symbols.Stacks)
	if rules := r.symbols.Rules; !r.symbols.AddressesOnly && rules.HasSuppressions() {
		how.Suppression = func(site uint32, kind model.Kind, size uint64) string {
			if r.discards(site, kind) {
				return ""
			}
			return r.symbols.suppression(site, kind, size)
		}
	}
	if rules := r.symbols.Rules; !r.request.LostOnly && rules.HostsOwnCode() {
		how.IsOwn = func(site uint32) bool {
			stack, _ := r.symbols.namedStack(site)
			return rules.InOwnModule(stack)
		}
	}
	return r.scan.Groups(how)
}

func amountOf(group *leak.Group, sampled bool) model.Amount {
	if sampled {
		return model.Amount{Bytes: group.EstimatedBytes.Value(), Blocks: group.EstimatedBlocks.Value()}
	}
	return model.Amount{Bytes: group.Bytes, Blocks: group.Blocks}
}

// LostBytes returns how much each site has lost, less what is suppressed. The request must have asked for a scan.
func (r *Result) LostBytes() map[uint32]uint64 {
	lost := map[uint32]uint64{}
	for _, group := range r.groups() {
		if group.SuppressedBy == "" && group.Kind.IsLost() {
			lost[group.Site] += amountOf(group, r.process.sampled()).Bytes
		}
	}
	return lost
}

// A groupedLeak is a leak with the blocks that it was made from.
type groupedLeak struct {
	leak  model.Leak
	group *leak.Group
}

// listLeaks adds a scan's leaks to a report.
func listLeaks(r *Result, out *Report) {
	p := r.process
	task := p.Display.Start("reading the symbols of " + p.Name)
	defer task.End()
	groups := r.groups()
	out.Leaked = map[uint32]model.Amount{}
	for _, group := range groups {
		if r.doubt != "" && group.Kind != model.Reachable {
			group.Kind, group.IndirectBytes = model.Unfreed, 0
		}
		if leaked := out.Leaked[group.Site]; group.Kind.IsLost() {
			leaked.Add(amountOf(group, p.sampled()))
			out.Leaked[group.Site] = leaked
		}
	}
	groups = mergeEqualStacks(groups, r.symbols)
	leaks, mark := make([]groupedLeak, len(groups)), r.symbols.Rules.NewMarker()
	for i, group := range groups {
		leaks[i] = groupedLeak{r.describeLeak(group), group}
		for at := range leaks[i].leak.Stack {
			mark(&leaks[i].leak.Stack[at])
		}
		task.Update(i, len(groups))
	}
	linkHolders(leaks)
	if !p.sampled() {
		countReachable(&out.Process, leaks)
	}
	if r.chains != nil {
		leaks = r.chains.describe(leaks, out)
	}
	out.Run.Leaks = slices.Grow(out.Run.Leaks, len(leaks))
	for _, listed := range leaks {
		out.Run.Leaks = append(out.Run.Leaks, listed.leak)
	}
}

func (r *Result) describeLeak(group *leak.Group) model.Leak {
	symbols, sampleInterval := r.symbols, r.process.sampleInterval()
	entry := model.Leak{
		Kind: group.Kind, Bytes: group.Bytes, Blocks: group.Blocks, IndirectBytes: group.IndirectBytes,
		Space: symbols.Sites.Space(group.Site), SuppressedBy: group.SuppressedBy, HeldByOwn: group.HeldByOwn,
		FirstAllocation: group.FirstOrdinal, FirstThread: symbols.Sites.Thread(group.FirstSite), Test: group.Test,
	}
	if sampleInterval > 1 {
		entry.BytesInterval, entry.BlocksInterval = new(model.Interval), new(model.Interval)
		entry.Bytes, *entry.BytesInterval = Estimate(&group.EstimatedBytes, float64(sampleInterval))
		entry.Blocks, *entry.BlocksInterval = Estimate(&group.EstimatedBlocks, 0)
	}
	if r.discards(group.Site, group.Kind) {
		entry.Stack = symbols.roughStack(group.Site)
	} else {
		entry.Stack, entry.StackCut = symbols.Stack(group.Site)
	}
	return entry
}

// discards reports whether the request's sieve is sure to leave out a site's blocks of a kind.
func (r *Result) discards(site uint32, kind model.Kind) bool {
	sieve := r.request.Sieve
	return sieve != nil && kind == model.Reachable && r.symbols.Sites.Space(site) == "" &&
		sieve.Discards(&model.Leak{Kind: kind, Stack: r.symbols.roughStack(site)})
}

// countReachable takes the leaks from what is live. The objects of pools are not part of the heap's totals.
func countReachable(p *model.Process, leaks []groupedLeak) {
	p.ReachableBytes, p.ReachableBlocks = p.LiveBytes, p.LiveBlocks
	for i := range leaks {
		if entry := &leaks[i].leak; entry.Kind != model.Reachable && entry.Space == "" {
			p.ReachableBytes -= entry.Bytes
			p.ReachableBlocks -= entry.Blocks
		}
	}
}

// mergeEqualStacks joins the groups whose sites differ only in where a library was loaded, in their threads, or in
// frames that no report shows.
func mergeEqualStacks(groups []*leak.Group, symbols *Symbolizer) []*leak.Group {
	first := make(map[string]*leak.Group, len(groups))
	// files numbers the file of each module from 1. Generated code, which has no module, comes first with 0.
	files, numbers := []uint64{0}, map[*symbol.Object]uint64{nil: 0}
	for _, module := range symbols.Modules {
		if _, known := numbers[module.Object]; !known {
			numbers[module.Object] = uint64(len(numbers))
		}
		files = append(files, numbers[module.Object])
	}
	var key []byte
	return slices.DeleteFunc(groups, func(group *leak.Group) bool {
		node, function := symbols.Sites.Stack(group.Site)
		frames, _ := symbols.shownFrames(node)
		key = append(append(append(key[:0], group.Kind...), group.SuppressedBy...), 0, byte(function))
		key = append(append(strconv.AppendBool(key, group.HeldByOwn), symbols.Sites.Space(group.Site)...), 0)
		key = append(append(key, group.Test...), 0)
		for _, frame := range frames {
			_, address := symbols.locate(frame)
			key = binary.AppendUvarint(binary.AppendUvarint(key, files[frame.Module-stacks.NoModule]), address)
		}
		same := first[string(key)]
		if same == nil {
			first[string(key)] = group
			return false
		}
		same.Merge(group)
		return true
	})
}
