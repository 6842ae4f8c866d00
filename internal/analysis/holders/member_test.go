package holders

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/symbol/ctype"
)

func TestMembersOfABlockKnownOnlyByAPointer(t *testing.T) {
	pointer, number := &ctype.Type{Kind: ctype.Pointer, Size: 8}, &ctype.Type{Kind: ctype.Scalar, Size: 8}
	record := func(first, second string, secondType *ctype.Type) *ctype.Type {
		return &ctype.Type{Kind: ctype.Struct, Size: 8 + secondType.Size, Members: []ctype.Member{
			{Name: first, Size: 8, Type: number}, {Name: second, Offset: 8, Size: secondType.Size, Type: secondType},
		}}
	}
	node := record("key", "next", pointer)
	for name, tc := range map[string]struct {
		pointee      *ctype.Type
		size, offset uint64
		want         string
	}{
		"a member":                         {node, 16, 8, ".next"},
		"a member of a base":               {node, 32, 8, ".next"},
		"a second element or derived part": {node, 32, 24, ""},
		"a member that is no pointer":      {node, 16, 0, ""},
		"a block too small for the type":   {record("key", "slots", ctype.ArrayOf(pointer, 4)), 16, 8, ""},
		"an array of pointers":             {pointer, 64, 24, "[3]"},
		"a flexible array":                 {record("count", "slots", ctype.ArrayOf(pointer, 0)), 64, 24, ".slots[2]"},
		"inside a std::string":             {record("key", "name", record("_M_length", "_M_p", pointer)), 24, 16, ".name"},
		"a pointer to void":                {nil, 16, 8, ""},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, tc.want, memberPath(pointerAt(tc.pointee, tc.size, tc.offset)))
		})
	}
}
