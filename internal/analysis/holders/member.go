package holders

import (
	"strings"

	"memtrack/internal/analysis/place"
	"memtrack/internal/symbol/ctype"
)

func variableType(p place.Place) *ctype.Type {
	if p.Type != nil && p.Count > 0 {
		return ctype.ArrayOf(p.Type, p.Count)
	}
	return p.Type
}

// pointerAt returns the pointer at an offset of a block that is known only by the type of a pointer to its start. Such a
// block begins with that type; what follows may be more of it or the rest of a derived one, which cannot be told apart
// unless the type is itself a pointer or ends in a flexible array.
func pointerAt(pointee *ctype.Type, size, offset uint64) ctype.Part {
	if pointee == nil || pointee.Size > size {
		return ctype.Part{}
	}
	if pointee.Kind == ctype.Pointer {
		pointee = pointee.Fill(size)
	}
	if part := pointee.At(offset); part.Type != nil && part.Type.Kind == ctype.Pointer && part.Offset == offset {
		return part
	}
	return ctype.Part{}
}

// memberWords gives ".slots[3]" or "[7].next". It stops at the C++ library's own members, which tell a reader nothing.
func memberWords(part ctype.Part) string {
	if part.Type == nil || part.Path == "" {
		return ""
	}
	path := part.Path
	if path[0] != '[' {
		path = "." + path
	}
	for _, private := range []string{"._M_", ".{_M_", ".__", ".{__"} {
		path, _, _ = strings.Cut(path, private)
	}
	return path
}
