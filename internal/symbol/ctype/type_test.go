package ctype_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol/ctype"
)

func member(name string, offset uint64, t *ctype.Type) ctype.Member {
	return ctype.Member{Name: name, Offset: offset, Size: t.Size, Type: t}
}

func record(kind ctype.Kind, name string, size uint64, members ...ctype.Member) *ctype.Type {
	return &ctype.Type{Name: name, Kind: kind, Size: size, Members: members}
}

var (
	char   = &ctype.Type{Name: "char", Kind: ctype.Scalar, Size: 1}
	long   = &ctype.Type{Name: "long", Kind: ctype.Scalar, Size: 8}
	pair   = record(ctype.Struct, "pair", 16, member("key", 0, long), member("tag", 8, char))
	either = record(ctype.Union, "either", 8, member("number", 0, long), member("letter", 0, char))
	// derived keeps a member in its base's padding.
	derived = record(ctype.Struct, "derived", 56,
		member("", 0, pair), member("own", 9, char), member("slots", 16, ctype.ArrayOf(pair, 2)), member("as", 48, either))
	text = record(ctype.Struct, "text", 8, member("length", 0, long), member("bytes", 8, ctype.ArrayOf(char, 0)))
)

func TestAt(t *testing.T) {
	counted := ctype.ArrayOf(pair, 2)
	counted.Cookie, counted.Size = 8, 40
	for name, tc := range map[string]struct {
		in     *ctype.Type
		offset uint64
		want   ctype.Part
	}{
		"base's member":       {derived, 3, ctype.Part{Path: "key", Pattern: "key", Size: 8, Type: long}},
		"in base's padding":   {derived, 9, ctype.Part{Path: "own", Pattern: "own", Offset: 9, Size: 1, Type: char}},
		"element":             {derived, 40, ctype.Part{Path: "slots[1].tag", Pattern: "slots[].tag", Offset: 40, Size: 1, Type: char}},
		"padding":             {derived, 45, ctype.Part{Path: "slots[1]", Pattern: "slots[]", Offset: 41, Size: 7, Padding: true}},
		"union":               {derived, 48, ctype.Part{Path: "as.{number|letter}", Pattern: "as.{number|letter}", Offset: 48, Size: 8, Type: either, Ambiguous: true}},
		"union's longest":     {derived, 49, ctype.Part{Path: "as.number", Pattern: "as.number", Offset: 48, Size: 8, Type: long}},
		"beyond the end":      {derived, 56, ctype.Part{}},
		"flexible array":      {text, 108, ctype.Part{Path: "bytes[100]", Pattern: "bytes[]", Offset: 108, Size: 1, Type: char}},
		"count before new[]":  {counted, 7, ctype.Part{Size: 8}},
		"element after count": {counted, 24, ctype.Part{Path: "[1].key", Pattern: "[].key", Offset: 24, Size: 8, Type: long}},
		"no type":             {nil, 0, ctype.Part{}},
	} {
		require.Equal(t, tc.want, tc.in.At(tc.offset), name)
	}
}

func TestFields(t *testing.T) {
	var got []string
	for _, field := range derived.Fields() {
		got = append(got, fmt.Sprint(field.Path, " ", field.Offset, "+", field.Size))
	}
	require.Equal(t, []string{"key 0+8", "tag 8+1", "own 9+1", "slots 16+32", "as.{number|letter} 48+8"}, got)
}

func TestFill(t *testing.T) {
	require.Same(t, pair, pair.Fill(16))
	require.Equal(t, "pair[3]", pair.Fill(48).Name)
	require.Same(t, text, text.Fill(16))
	for _, size := range []uint64{0, 8, 17} {
		require.Nil(t, pair.Fill(size), size)
	}
	require.Nil(t, text.Fill(7))
}
