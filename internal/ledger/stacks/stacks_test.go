package stacks

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/testenv"
	"memtrack/wire"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

// add adds a stack that is given outermost first.
func add(t require.TestingT, tree *Tree, node Node, pcs ...uint64) Node {
	for _, pc := range pcs {
		var err error
		node, err = tree.Child(node, pc)
		require.NoError(t, err)
	}
	return node
}

func module(name string, start, end uint64) Module {
	return Module{Range: wire.Range{Start: start, End: end}, Name: name}
}

func TestEachStackHasOneNodeThatGivesItBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tree, nodes := New(), map[string]Node{}
		// A hundred stacks are enough to make the hash table grow, and to fill a chunk.
		for range 100 {
			root := rapid.SampledFrom([]Node{Whole, Cut}).Draw(t, "root")
			pcs := rapid.SliceOfN(rapid.Uint64Range(0, 3), 1, 8).Draw(t, "pcs")
			node := add(t, tree, root, pcs...)
			if earlier, seen := nodes[fmt.Sprint(root, pcs)]; seen {
				require.Equal(t, earlier, node)
			}
			nodes[fmt.Sprint(root, pcs)] = node

			var want []Frame
			for _, pc := range slices.Backward(pcs) {
				want = append(want, Frame{pc, NoModule})
			}
			frames, cut := tree.Stack(node)
			require.Equal(t, want, frames)
			require.Equal(t, root == Cut, cut)
		}
	})
}

func TestStacksShareTheirOuterFrames(t *testing.T) {
	tree := New()
	outer := add(t, tree, Whole, 1, 2)
	size := tree.Len()
	inner := add(t, tree, Whole, 1, 2, 3)
	assert.Equal(t, size+1, tree.Len())
	assert.EqualValues(t, 3, tree.Innermost(inner))

	frame, outside, ok := tree.Caller(inner)
	assert.Equal(t, []any{Frame{3, NoModule}, outer, true}, []any{frame, outside, ok})
	_, _, ok = tree.Caller(Cut)
	assert.False(t, ok)
}

func TestOnlyABranchTakesACellOfTheHashTable(t *testing.T) {
	tree := New()
	for outermost := range uint64(1000) {
		for range 2 {
			add(t, tree, Whole, outermost, 1, 2, 3, 4)
		}
	}
	assert.Equal(t, int(firstFrame)+5000, tree.Len())
	assert.Equal(t, 1000, tree.branches.used)
}

func TestEachFrameOfAStackHasItsOwnModule(t *testing.T) {
	tree := New()
	tree.Load(module("low", 0x1000, 0x2000))
	tree.Load(module("high", 0x2000, 0x3000))
	outer := add(t, tree, Whole, 0x2001, 0x2000, 0x1001, 0x1000, 0x1001)
	tree.Unload(0x1000)
	frames, _ := tree.Stack(add(t, tree, outer, 0x1002))
	want := []Frame{{0x1002, NoModule}, {0x1001, 0}, {0x1000, NoModule}, {0x1001, 0}, {0x2000, 0}, {0x2001, 1}}
	assert.Equal(t, want, frames)
}

func TestAReturnAddressBelongsToTheModuleOfItsCall(t *testing.T) {
	tree := New()
	tree.Load(module("high", 0x2000, 0x3000))
	tree.Load(module("low", 0x1000, 0x2000))
	for pc, want := range map[uint64]int{0x1000: NoModule, 0x1001: 1, 0x2000: 1, 0x2001: 0, 0x3000: 0, 0x3001: NoModule} {
		assert.Equal(t, Frame{pc, want}, tree.FrameAt(pc))
	}
}

func TestAnAddressGetsANodeForEachModuleThatWasThere(t *testing.T) {
	tree, first := New(), module("first", 0x1000, 0x2000)
	require.True(t, tree.Load(first))
	inFirst := add(t, tree, Whole, 0x1900)
	// No unload comes between these two.
	require.True(t, tree.Load(module("second", 0x1800, 0x2800)))
	inSecond := add(t, tree, Whole, 0x1900)
	tree.Unload(0x1800)
	inNone := add(t, tree, Whole, 0x1900)
	require.False(t, tree.Load(first))

	assert.Equal(t, inFirst, add(t, tree, Whole, 0x1900))
	for want, node := range map[int]Node{0: inFirst, 1: inSecond, NoModule: inNone} {
		frames, _ := tree.Stack(node)
		assert.Equal(t, []Frame{{0x1900, want}}, frames)
	}
}

func TestAFrozenTreeDoesNotGrow(t *testing.T) {
	tree := New()
	node := add(t, tree, Whole, 1, 2)
	frozen, size := tree.Frozen(), tree.Len()
	tree.Load(module("later", 0, 0x1000))
	for pc := range uint64(1000) {
		add(t, tree, node, pc)
	}
	frames, _ := frozen.Stack(node)
	assert.Equal(t, []Frame{{2, NoModule}, {1, NoModule}}, frames)
	assert.Equal(t, size, frozen.Len())
	assert.Empty(t, frozen.Modules)
}

func TestThroughFindsAFrameAtAnyDepth(t *testing.T) {
	tree := New()
	outer, inner, never := add(t, tree, Whole, 15, 1, 2), add(t, tree, Cut, 1, 15), add(t, tree, Whole, 1, 20)
	through := tree.Through(wire.Range{Start: 10, End: 20})
	assert.Equal(t, []bool{true, true, false}, []bool{through[outer], through[inner], through[never]})
}
