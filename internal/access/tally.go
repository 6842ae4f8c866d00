package access

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"memtrack/internal/model"
	"memtrack/internal/perf"
	"memtrack/internal/place"
	"memtrack/internal/symbol/ctype"
)

const (
	// mostKeys bounds each table. What comes later is counted by its location alone.
	mostKeys = 1 << 15
	// leastUntouched is the size from which a site is worth a mention for having no samples.
	leastUntouched = 1 << 20
)

// data is a model.Data with a site for its stack.
type data struct {
	location                         model.AccessLocation
	symbol, function, module, detail string
	site                             uint32
}

func (d data) overflow() data { return data{location: d.location, detail: model.SmallerEntries} }

func (d data) describe(stack func(site uint32) []model.Frame) model.Data {
	out := model.Data{Location: d.location, Symbol: d.symbol, Function: d.function, Module: d.module, Detail: d.detail, Stack: stack(d.site)}
	if d.site != 0 && out.Stack == nil {
		out.Detail = "inherited"
	}
	return out
}

type entryKey struct {
	data
	kind, member string
	offset       uint64
}

type structKey struct {
	name string
	size uint64
}

type tally struct {
	samples    uint64
	unresolved map[string]uint64
	// entries have only their counts, and a sequence that keeps equal ones in a steady order.
	entries  map[entryKey]*model.Access
	sequence []entryKey
	structs  map[structKey]*model.HotStruct
	faults   map[data]uint64
	touched  map[uint32]bool
}

func newTally() tally {
	return tally{
		unresolved: map[string]uint64{}, entries: map[entryKey]*model.Access{}, structs: map[structKey]*model.HotStruct{},
		faults: map[data]uint64{}, touched: map[uint32]bool{},
	}
}

func (t *tally) markTouched(site uint32) { t.touched[site] = true }

func count(store bool, loads, stores *uint64) {
	if store {
		*stores++
	} else {
		*loads++
	}
}

func (t *tally) add(key entryKey, p *place.Place, a *touch, e *perf.Event) {
	if t.entries[key] == nil && len(t.entries) >= mostKeys {
		key = entryKey{data: key.overflow()}
	}
	entry := t.entries[key]
	if entry == nil {
		entry = new(model.Access)
		t.entries[key], t.sequence = entry, append(t.sequence, key)
	}
	t.samples++
	if count(a.Store, &entry.Loads, &entry.Stores); a.inferred {
		entry.Inferred++
	}
	if e.Kind == perf.Precise {
		if hardware := e.Source.Decode(); hardware.Level != "" {
			if entry.Levels == nil {
				entry.Levels = map[string]uint64{}
			}
			entry.Levels[hardware.Served()]++
		}
	}
	if p.Type != nil && p.Type.Kind == ctype.Struct && !p.Part.Padding {
		t.addToStruct(p.Type, p.TypeOffset, a.Store)
	}
}

func (t *tally) addToStruct(kind *ctype.Type, offset uint64, store bool) {
	key := structKey{kind.Name, kind.Size}
	hot := t.structs[key]
	if hot == nil {
		hot = &model.HotStruct{Type: kind.Name, Size: kind.Size, Members: []model.HotMember{}}
		for _, field := range kind.Fields() {
			hot.Members = append(hot.Members, model.HotMember{Name: field.Pattern, Offset: field.Offset, Size: field.Size})
		}
		t.structs[key] = hot
	}
	if after := sort.Search(len(hot.Members), func(i int) bool { return hot.Members[i].Offset > offset }); after > 0 {
		count(store, &hot.Members[after-1].Loads, &hot.Members[after-1].Stores)
	}
}

func (t *tally) addFault(d data) {
	if t.faults[d] == 0 && len(t.faults) >= mostKeys {
		d = d.overflow()
	}
	t.faults[d]++
}

func (t *tally) result(sitesByStack [][]Site, stack func(site uint32) []model.Frame) *model.Accesses {
	out := &model.Accesses{Samples: t.samples, Unresolved: t.unresolved}
	for _, key := range t.sequence {
		entry := *t.entries[key]
		entry.Data, entry.Type, entry.Member, entry.Offset = key.describe(stack), key.kind, key.member, key.offset
		out.Entries = append(out.Entries, entry)
	}
	for _, hot := range t.structs {
		out.Structs = append(out.Structs, *hot)
	}
	// To name a stack takes debug information, which the few faults of a program's start are not worth.
	const leastFaults, mostFaulted = 16, 100
	faulted := slices.SortedFunc(maps.Keys(t.faults), func(a, b data) int { return cmp.Compare(t.faults[b], t.faults[a]) })
	for _, d := range faulted[:min(len(faulted), mostFaulted)] {
		if t.faults[d] >= leastFaults {
			out.FirstTouches = append(out.FirstTouches, model.FirstTouch{Data: d.describe(stack), Faults: t.faults[d]})
		}
	}
	for _, sites := range sitesByStack {
		var sum model.UntouchedSite
		for _, site := range sites {
			sum.PeakBytes, sum.LiveBytes = sum.PeakBytes+site.PeakBytes, sum.LiveBytes+site.LiveBytes
			sum.Faults += t.faults[data{location: model.InHeap, site: site.Number}]
		}
		if sum.PeakBytes >= leastUntouched && !slices.ContainsFunc(sites, func(s Site) bool { return t.touched[s.Number] }) {
			sum.Stack = stack(sites[0].Number)
			out.Untouched = append(out.Untouched, sum)
		}
	}
	return out
}
