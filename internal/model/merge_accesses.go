package model

import (
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"maps"
	"slices"

	"memtrack/internal/base/lists"
)

// These limits keep the report small, however long the run is and however many processes it has. The entries beyond
// maxAccessEntries are summed by location; the other lists are cut.
const (
	maxAccessEntries = 1000
	maxFirstTouches  = 100
	maxHotStructs    = 50
	maxUntouched     = 100
)

// MergeAccesses joins the accesses of two runs or processes, without changing them. Either may be nil. The result is
// sorted, and has one entry for each thing.
func MergeAccesses(a, b *Accesses) *Accesses {
	if a == nil && b == nil {
		return nil
	}
	a, b = cmp.Or(a, &Accesses{}), cmp.Or(b, &Accesses{})
	merged := &Accesses{Source: a.Source, SharesOf: a.SharesOf, Samples: a.Samples + b.Samples}
	merged.Unresolved = addCounts(a.Unresolved, b.Unresolved)
	switch {
	case a.Source == "" || a.Source == SourceNone && b.Source != "":
		merged.Source, merged.SharesOf = b.Source, b.SharesOf
	case b.Source != "" && b.Source != SourceNone && b.Source != a.Source:
		merged.Source = SourceMixed
		if a.SharesOf != b.SharesOf {
			merged.SharesOf = ""
		}
	}
	keys := dataKeys{maphash.MakeSeed()}
	entries := slices.Concat(a.Entries, b.Entries)
	merged.Untouched = keys.mergeUntouched(slices.Concat(a.Untouched, b.Untouched), entries)
	merged.Entries = lists.NotNil(keys.mergeEntries(entries))
	merged.FirstTouches = keys.mergeFirstTouches(slices.Concat(a.FirstTouches, b.FirstTouches))
	merged.Structs = mergeStructs(slices.Concat(a.Structs, b.Structs))
	return merged
}

func addCounts(a, b map[string]uint64) map[string]uint64 {
	if len(a) == 0 {
		return maps.Clone(b)
	}
	sum := maps.Clone(a)
	for name, count := range b {
		sum[name] += count
	}
	return sum
}

// joinRanked adds up the items that have equal keys, in place, and puts the heaviest first.
func joinRanked[T any, K comparable](items []T, key func(*T) K, add func(to, from *T), weight func(*T) uint64) []T {
	places, joined := make(map[K]int, len(items)), items[:0]
	for _, item := range items {
		k := key(&item)
		if at, seen := places[k]; seen {
			add(&joined[at], &item)
		} else {
			places[k] = len(joined)
			joined = append(joined, item)
		}
	}
	slices.SortStableFunc(joined, func(a, b T) int { return cmp.Compare(weight(&b), weight(&a)) })
	return joined
}

// dataKeys makes map keys for data. A stack is reduced to a hash of its modules and addresses.
type dataKeys struct{ seed maphash.Seed }

type dataKey struct {
	location                         AccessLocation
	symbol, function, module, detail string
	stack                            uint64
}

func (k dataKeys) ofStack(stack []Frame) (sum uint64) {
	for i := range stack {
		module := maphash.String(k.seed, stack[i].Module)
		sum = maphash.Comparable(k.seed, [3]uint64{sum, uint64(stack[i].Address), module})
	}
	return sum
}

func (k dataKeys) of(d *Data) dataKey {
	return dataKey{d.Location, d.Symbol, d.Function, d.Module, d.Detail, k.ofStack(d.Stack)}
}

func (k dataKeys) mergeEntries(entries []Access) []Access {
	type key struct {
		dataKey
		kind, member string
		offset       uint64
	}
	keyOf := func(e *Access) key { return key{k.of(&e.Data), e.Type, e.Member, e.Offset} }
	add := func(to, from *Access) {
		to.Loads += from.Loads
		to.Stores += from.Stores
		to.Inferred += from.Inferred
		to.Levels = addCounts(to.Levels, from.Levels)
	}
	entries = joinRanked(entries, keyOf, add, (*Access).Samples)
	if len(entries) <= maxAccessEntries {
		return entries
	}
	const locations = 5 // Each AccessLocation may need an entry for its sum.
	for i := maxAccessEntries - locations; i < len(entries); i++ {
		e := &entries[i]
		e.Data = Data{Location: e.Location, Detail: SmallerEntries}
		e.Type, e.Member, e.Offset = "", "", 0
	}
	return joinRanked(entries, keyOf, add, (*Access).Samples)
}

func (k dataKeys) mergeFirstTouches(touches []FirstTouch) []FirstTouch {
	touches = joinRanked(touches, func(t *FirstTouch) dataKey { return k.of(&t.Data) },
		func(to, from *FirstTouch) { to.Faults += from.Faults }, func(t *FirstTouch) uint64 { return t.Faults })
	return touches[:min(len(touches), maxFirstTouches)]
}

// mergeUntouched drops each site that has samples in another process. Peaks do not add up, so it keeps the highest.
func (k dataKeys) mergeUntouched(sites []UntouchedSite, entries []Access) []UntouchedSite {
	if len(sites) == 0 {
		return nil
	}
	touched := map[uint64]bool{}
	for i := range entries {
		touched[k.ofStack(entries[i].Stack)] = true
	}
	key := func(s *UntouchedSite) uint64 { return k.ofStack(s.Stack) }
	sites = slices.DeleteFunc(sites, func(s UntouchedSite) bool { return touched[key(&s)] })
	sites = joinRanked(sites, key, func(to, from *UntouchedSite) {
		to.PeakBytes = max(to.PeakBytes, from.PeakBytes)
		to.LiveBytes += from.LiveBytes
		to.Faults += from.Faults
	}, func(s *UntouchedSite) uint64 { return s.PeakBytes })
	return sites[:min(len(sites), maxUntouched)]
}

func mergeStructs(structs []HotStruct) []HotStruct {
	// The key includes the layout, because two programs may have different types of one name.
	key := func(s *HotStruct) string {
		layout := binary.AppendUvarint([]byte(s.Type), s.Size)
		for _, m := range s.Members {
			layout = binary.AppendUvarint(append(layout, m.Name...), m.Offset)
		}
		return string(layout)
	}
	structs = joinRanked(structs, key, func(to, from *HotStruct) {
		to.Members = slices.Clone(to.Members)
		for i := range min(len(to.Members), len(from.Members)) {
			to.Members[i].Loads += from.Members[i].Loads
			to.Members[i].Stores += from.Members[i].Stores
		}
	}, (*HotStruct).Samples)
	return structs[:min(len(structs), maxHotStructs)]
}
