package access

import (
	"sort"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol/ctype"
)

type structKey struct {
	name string
	size uint64
}

type tally struct {
	samples uint64
	// entries have only their counts, and a sequence that keeps equal ones in a steady order.
	entries  map[entryKey]*model.Access
	sequence []entryKey
	structs  map[structKey]*model.HotStruct
}

func newTally() tally {
	return tally{entries: map[entryKey]*model.Access{}, structs: map[structKey]*model.HotStruct{}}
}

func count(store bool, loads, stores *uint64) {
	if store {
		*stores++
	} else {
		*loads++
	}
}

func (t *tally) add(key entryKey, p *place.Place, a *touch, e *perf.Event) {
	if t.entries[key] == nil && len(t.entries) >= maxKeys {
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

func (t *tally) result(stack func(site uint32) []model.Frame) *model.Accesses {
	out := &model.Accesses{Samples: t.samples}
	for _, key := range t.sequence {
		entry := *t.entries[key]
		entry.Data, entry.Type, entry.Member, entry.Offset = key.describe(stack(key.site)), key.kind, key.member, key.offset
		out.Entries = append(out.Entries, entry)
	}
	for _, hot := range t.structs {
		out.Structs = append(out.Structs, *hot)
	}
	return out
}
