package collector

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
)

func isLost(kind model.Kind) bool { return kind == model.Definite || kind == model.Indirect }

func (n *namer) grouping(f findings) leak.Grouping {
	c := n.collector
	how := leak.Grouping{SampleInterval: c.Options.Sample, ListReachable: f.reachable}
	if n.withSymbols && (c.policy.HasSuppressions() || f.suppressions.Len() > 0) {
		how.Suppression = func(site uint32, kind model.Kind) string {
			stack, _ := n.stack(site)
			name, _ := c.policy.Suppression(kind, stack, f.suppressions)
			return name
		}
	}
	return how
}

func (n *namer) amountOf(group *leak.Group) model.Amount {
	if n.collector.Options.Sampled() {
		return model.Amount{Bytes: group.EstimatedBytes.Value(), Blocks: group.EstimatedBlocks.Value()}
	}
	return model.Amount{Bytes: group.Bytes, Blocks: group.Blocks}
}

func (n *namer) listLeaks(o *outcome, f findings) {
	c := n.collector
	task := c.display.Start("reading the symbols of " + n.name())
	defer task.End()
	groups := f.result.Groups(n.grouping(f))
	o.leaked = map[uint32]model.Amount{}
	for _, group := range groups {
		if f.doubt != "" && group.Kind != model.Reachable {
			group.Kind, group.IndirectBytes = model.Unfreed, 0
		}
		if leaked := o.leaked[group.Site]; isLost(group.Kind) {
			leaked.Add(n.amountOf(group))
			o.leaked[group.Site] = leaked
		}
	}
	groups = n.mergeEqualStacks(groups)
	if !c.Options.Sampled() {
		o.process.ReachableBytes, o.process.ReachableBlocks = o.process.LiveBytes, o.process.LiveBlocks
	}
	for i, group := range groups {
		entry := model.Leak{
			Kind: group.Kind, Bytes: group.Bytes, Blocks: group.Blocks, IndirectBytes: group.IndirectBytes, Space: n.books.Sites().Space(group.Site),
			FirstAllocation: group.FirstOrdinal, FirstThread: n.books.Sites().Thread(group.FirstSite), SuppressedBy: group.SuppressedBy,
		}
		if c.Options.Sampled() {
			entry.BytesInterval, entry.BlocksInterval = new(model.Interval), new(model.Interval)
			entry.Bytes, *entry.BytesInterval = estimate(&group.EstimatedBytes, float64(c.Options.Sample))
			entry.Blocks, *entry.BlocksInterval = estimate(&group.EstimatedBlocks, 0)
		}
		if entry.Kind != model.Reachable && !c.Options.Sampled() && entry.Space == "" {
			o.process.ReachableBytes -= entry.Bytes
			o.process.ReachableBlocks -= entry.Blocks
		}
		entry.Stack, entry.StackCut = n.stack(group.Site)
		o.leaks = append(o.leaks, entry)
		task.Update(i, len(groups))
	}
	f.holders.describe(n, o, groups)
}

// mergeEqualStacks joins the groups whose sites differ only in where a library was loaded, in their threads, or in
// frames that no report shows.
func (n *namer) mergeEqualStacks(groups []*leak.Group) []*leak.Group {
	first := map[string]*leak.Group{}
	files := map[*symbol.Object]uint64{}
	var key []byte
	return slices.DeleteFunc(groups, func(group *leak.Group) bool {
		frames, function, _ := n.frames(group.Site)
		key = append(append(append(key[:0], group.Kind...), group.SuppressedBy...), 0, byte(function))
		key = append(append(key, n.books.Sites().Space(group.Site)...), 0)
		for _, frame := range frames {
			object, address := n.locate(frame)
			if _, known := files[object]; !known {
				files[object] = uint64(len(files))
			}
			key = binary.AppendUvarint(binary.AppendUvarint(key, files[object]), address)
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
