package model

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargestKeepsEveryOriginsSums(t *testing.T) {
	// Each of 100 outermost functions comes through the same 8 to one of two that call xmalloc.
	p := &Profile{}
	for _, name := range []string{"xmalloc", "even", "odd", "step"} {
		p.Frames = append(p.Frames, Frame{Function: name})
	}
	for i := range int32(100) {
		p.Frames = append(p.Frames, Frame{Function: fmt.Sprint("start", i)})
		call := Outermost
		for _, frame := range []int32{4 + i, 3, 3, 3, 3, 3, 3, 3, 3, 1 + i%2, 0} {
			call, p.Calls = int32(len(p.Calls)), append(p.Calls, Call{Caller: call, Frame: frame})
		}
		p.Sites = append(p.Sites, Site{Call: call, Live: Amount{Bytes: uint64(i + 1), Blocks: 1}})
	}
	small := p.Largest(3)
	require.Len(t, small.Sites, 3+2)
	largest, cut := small.Stack(small.Sites[4].Call)
	require.Equal(t, []any{"start99", false}, []any{largest[10].Function, cut})
	for _, callers := range []int{0, MaxCallers} {
		origins := small.Origins(callers)
		require.Len(t, origins, 2)
		require.Equal(t, p.Origins(callers)[0].Frames, origins[0].Frames)
		require.Equal(t, []Amount{{Bytes: 2550, Blocks: 50}, {Bytes: 2500, Blocks: 50}}, []Amount{origins[0].Live, origins[1].Live})
	}
}
