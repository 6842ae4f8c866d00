package place

import (
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

// Describe converts a place for a report. The caller adds a block's allocation stack and its space.
func (r *Resolver) Describe(p Place) *model.Place {
	d := &model.Place{
		PID: r.PID, Address: model.Address(p.Address), Location: p.Location,
		Symbol: p.Symbol, Function: p.Function, Offset: p.Offset, Size: p.Size, Thread: p.Thread,
	}
	if mapping := r.Mapping(p.Address); mapping != nil {
		d.Mapping, d.Permissions = mapping.Path, permissions(mapping)
	}
	if p.Module != nil {
		d.Module = p.Module.Path
	}
	switch {
	case p.Location == model.CodeMemory && p.Module != nil:
		d.Stack = p.Module.Object.Frames(p.Address - p.Module.Bias)
	case p.Location == model.HeapMemory && p.Block.Site == 0:
		d.Untracked = r.Untracked
	case p.Location == model.HeapMemory:
		d.Ordinal = p.Block.Ordinal
	}
	if p.Type == nil {
		return d
	}
	d.Type, d.Member, d.Ambiguous, d.Padding = p.Type.Name, p.Part.Path, p.Part.Ambiguous, p.Part.Padding
	if p.Count > 0 {
		d.Count, d.Index = p.Count, &p.Index
	}
	if p.Part.Type != nil {
		d.MemberOffset = p.TypeOffset - p.Part.Offset
		if d.Member != "" {
			d.MemberType = p.Part.Type.Name
		}
	}
	return d
}

func permissions(m *proc.Mapping) string {
	text := []byte("---p")
	for i, allowed := range []bool{m.Readable, m.Writable, m.Executable, m.Shared} {
		if allowed {
			text[i] = "rwxs"[i]
		}
	}
	return string(text)
}
