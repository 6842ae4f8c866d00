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

// A tally counts the samples in each entry, and in each member of a struct.
type tally struct {
	samples uint64
	// entries hold only their counts. sequence has their keys in order of arrival, which makes the result repeatable.
	entries  map[entryKey]*model.Access
	sequence []entryKey
	structs  map[structKey]*model.HotStruct
}

func count(store bool, loads, stores *uint64) {
	if store {
		*stores++
	} else {
		*loads++
	}
}

func (t *tally) add(key entryKey, p *place.Place, a *located, e *perf.Event) {
	if t.entries[key] == nil && len(t.entries) >= maxKeys {
		key = entryKey{data: key.overflow()}
	}
	entry := t.entries[key]
	if entry == nil {
		entry = new(model.Access)
		t.entries[key] = entry
		t.sequence = append(t.sequence, key)
	}
	t.samples++
	count(a.Store, &entry.Loads, &entry.Stores)
	if a.inferred {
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

func (t *tally) addToStruct(structure *ctype.Type, offset uint64, store bool) {
	key := structKey{structure.Name, structure.Size}
	hot := t.structs[key]
	if hot == nil {
		hot = &model.HotStruct{Type: structure.Name, Size: structure.Size, Members: []model.HotMember{}}
		for _, field := range structure.Fields() {
			member := model.HotMember{Name: field.Pattern, Offset: field.Offset, Size: field.Size}
			hot.Members = append(hot.Members, member)
		}
		t.structs[key] = hot
	}
	after := sort.Search(len(hot.Members), func(i int) bool { return hot.Members[i].Offset > offset })
	if after > 0 {
		count(store, &hot.Members[after-1].Loads, &hot.Members[after-1].Stores)
	}
}

func (t *tally) result(stack stackOf) *model.Accesses {
	out := &model.Accesses{Samples: t.samples}
	for _, key := range t.sequence {
		entry := *t.entries[key]
		entry.Data = key.describe(stack(key.site))
		entry.Type, entry.Member, entry.Offset = key.typeName, key.member, key.offset
		out.Entries = append(out.Entries, entry)
	}
	for _, hot := range t.structs {
		out.Structs = append(out.Structs, *hot)
	}
	return out
}
