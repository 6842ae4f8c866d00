package access

import (
	"cmp"
	"strings"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/symbol/ctype"
)

// maxKeys bounds each table. Once a table is full, new data is counted by its location alone.
const maxKeys = 1 << 15

// data is a model.Data that can be a map key: it has a site in place of a stack.
type data struct {
	location                         model.AccessLocation
	symbol, function, module, detail string
	site                             uint32
}

func (d data) overflow() data { return data{location: d.location, detail: model.SmallerEntries} }

func (d data) describe(stack []model.Frame) model.Data {
	out := model.Data{
		Location: d.location, Symbol: d.symbol, Function: d.function, Module: d.module, Detail: d.detail, Stack: stack,
	}
	if d.site != 0 && out.Stack == nil {
		out.Detail = "inherited"
	}
	return out
}

type entryKey struct {
	data
	typeName, member string
	offset           uint64
}

func dataOf(m *place.Map, p *place.Place) data {
	d := data{location: model.InOther, symbol: p.Symbol, function: p.Function}
	if p.Module != nil {
		d.module = p.Module.Path
	}
	switch p.Location {
	case model.HeapMemory:
		d.location, d.site = model.InHeap, p.Block.Site
		if d.site == 0 {
			d.detail = string(m.Untracked)
		}
	case model.StaticMemory:
		d.location = model.InStatic
	case model.StackMemory:
		d.location = model.InStack
	case model.CodeMemory:
		d.location = model.InCode
	case model.TLSMemory:
		d.detail = "thread-local"
	case model.FreedMemory:
		d.detail = "allocator or freed"
	default:
		d.detail = "unknown memory"
		if mapping := m.Mapping(p.Address); mapping != nil {
			d.detail = cmp.Or(mapping.Path, "anonymous mapping")
		}
	}
	return d
}

// keyOf returns the entry that an access counts for. All the elements of an array share one entry.
func keyOf(m *place.Map, p *place.Place, t *located) entryKey {
	key := entryKey{data: dataOf(m, p)}
	switch {
	case p.Type != nil:
		key.typeName, key.offset = p.Type.Name, inFirstElement(p.Type, p.Part.Offset)
		key.member = strings.TrimPrefix(trimIndexes(p.Part.Pattern), ".")
	case p.Block.Site != 0 && uint64(t.Displacement) == p.Offset:
		// The type is unknown, but the instruction adds a constant to the block's start, as it would for a member.
		key.offset = p.Offset
	}
	return key
}

func trimIndexes(pattern string) string {
	for before := ""; pattern != before; {
		before, pattern = pattern, strings.TrimSuffix(strings.TrimPrefix(pattern, "[]"), "[]")
	}
	return pattern
}

// inFirstElement moves an offset in a type to the first element of each array that it lies in.
func inFirstElement(t *ctype.Type, offset uint64) uint64 {
	if item, _, within := t.Item(offset); item != t {
		return inFirstElement(item, within)
	}
	for i := len(t.Members) - 1; i >= 0 && t.Kind == ctype.Struct; i-- {
		m := &t.Members[i]
		if m.Offset <= offset && (offset-m.Offset < m.Size || i == len(t.Members)-1 && m.Size == 0) {
			return m.Offset + inFirstElement(m.Type, offset-m.Offset)
		}
	}
	return offset
}
