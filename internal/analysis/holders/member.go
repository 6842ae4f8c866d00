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

// pointerAt returns the pointer member at an offset of a block whose type is known only from a pointer to its start.
// The block begins with pointee. What follows could be more elements or the rest of a derived class, so it is named
// only if pointee is itself a pointer or ends in a flexible array.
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

// memberPath returns a path such as ".slots[3]" or "[7].next". It stops at the C++ library's private members, which
// tell a reader nothing.
func memberPath(part ctype.Part) string {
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
