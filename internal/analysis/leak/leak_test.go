package leak_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Seeded(m) }

const (
	rootsAt   = 0x1000
	heapAt    = 0x100000
	blockSize = 64
)

// A world is a process made of words. Block i lies at address(i) and has site i+1.
type world struct {
	proc.AddressSpace
	words  map[uint64]uint64
	table  *heap.Table
	broken uint64
}

func address(block int) uint64 { return heapAt + uint64(block)*(blockSize+16) }

func newWorld(blocks int) *world {
	w := &world{words: map[uint64]uint64{}, table: heap.New()}
	for i := range blocks {
		w.table.Add(address(i), blockSize, uint64(i+1), uint32(i+1), false)
	}
	return w
}

func (w *world) Read(buffer []byte, at uint64) error {
	if w.broken-at < uint64(len(buffer)) {
		return errors.New("unreadable")
	}
	for i := 0; i < len(buffer); i += 8 {
		binary.LittleEndian.PutUint64(buffer[i:], w.words[at+uint64(i)])
	}
	return nil
}

func (w *world) Touched(r span.Range) span.Set { return span.Of(r) }

func (w *world) process() *leak.Process {
	never := func(uint32) bool { return false }
	return &leak.Process{
		Memory: w, Blocks: w.table.Index(), Roots: span.Of(span.Range{Start: rootsAt, End: rootsAt + blockSize}),
		Exempt: never, Inherited: never,
	}
}

func groupsByBlock(t require.TestingT, p *leak.Process, how leak.Grouping) map[int]*leak.Group {
	result, err := leak.Scan(p)
	require.NoError(t, err)
	how.ListReachable = true
	groups := map[int]*leak.Group{}
	for _, group := range result.Groups(how) {
		groups[int(group.Site)-1] = group
	}
	return groups
}

type edge struct {
	from, to int
	interior bool
}

const root = -1

// reach returns what the edges that pass a test lead to, in one step or more, in the most obvious way.
func reach(edges []edge, from []int, passes func(edge) bool) map[int]bool {
	reached := map[int]bool{}
	for changed := true; changed; {
		changed = false
		for _, e := range edges {
			if (reached[e.from] || slices.Contains(from, e.from)) && passes(e) && !reached[e.to] {
				reached[e.to], changed = true, true
			}
		}
	}
	return reached
}

func anyEdge(edge) bool { return true }

func drawGraph(t *rapid.T) (w *world, blocks int, edges []edge) {
	blocks = rapid.IntRange(1, 14).Draw(t, "blocks")
	w = newWorld(blocks)
	for from := root; from < blocks; from++ {
		place := uint64(rootsAt)
		if from != root {
			place = address(from)
		}
		for slot := range rapid.IntRange(0, 3).Draw(t, "pointers") {
			e := edge{from, rapid.IntRange(0, blocks-1).Draw(t, "to"), rapid.IntRange(0, 3).Draw(t, "interior") == 0}
			w.words[place+8*uint64(slot+2)] = address(e.to)
			if e.interior {
				w.words[place+8*uint64(slot+2)] += rapid.Uint64Range(1, blockSize-1).Draw(t, "offset")
			}
			edges = append(edges, e)
		}
	}
	return w, blocks, edges
}

func TestRandomGraphsAgreeWithNaiveReachability(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, blocks, edges := drawGraph(t)
		groups := groupsByBlock(t, w.process(), leak.Grouping{})
		reachable, possible := reach(edges, []int{root}, func(e edge) bool { return !e.interior }), reach(edges, []int{root}, anyEdge)
		var indirectBytes, heldBytes uint64
		for block := range blocks {
			kind := groups[block].Kind
			heldBytes += groups[block].IndirectBytes
			if reachable[block] || possible[block] {
				require.Equal(t, map[bool]model.Kind{true: model.Reachable, false: model.Possible}[reachable[block]], kind)
				continue
			}
			// A lost block's cycle has one definite member, unless something outside the cycle points into it.
			below, definiteInCycle, heldFromOutside := reach(edges, []int{block}, anyEdge), 0, false
			for other := range blocks {
				above := reach(edges, []int{other}, anyEdge)[block]
				if other == block || above && below[other] {
					definiteInCycle += map[model.Kind]int{model.Definite: 1}[groups[other].Kind]
				} else if above {
					heldFromOutside = true
				}
			}
			require.Contains(t, []model.Kind{model.Definite, model.Indirect}, kind)
			require.Equal(t, map[bool]int{false: 1}[heldFromOutside], definiteInCycle)
			indirectBytes += map[model.Kind]uint64{model.Indirect: blockSize}[kind]
		}
		require.Equal(t, indirectBytes, heldBytes)
	})
}

func TestASuppressionCoversWhatOnlyItsBlocksHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, blocks, edges := drawGraph(t)
		named := rapid.IntRange(0, blocks-1).Draw(t, "suppressed")
		groups := groupsByBlock(t, w.process(), leak.Grouping{Suppression: func(site uint32, _ model.Kind, _ uint64) string {
			return map[bool]string{true: "known"}[int(site)-1 == named]
		}})
		var heads []int
		for block, group := range groups {
			if group.Kind == model.Definite && block != named {
				heads = append(heads, block)
			}
		}
		heldByOthers := reach(edges, heads, func(e edge) bool { return e.from != named })
		for block, group := range groups {
			if group.Kind == model.Definite || group.Kind == model.Indirect {
				want := block == named || group.Kind == model.Indirect && !heldByOthers[block]
				require.Equal(t, want, group.SuppressedBy == "known", "block %d", block)
			}
		}
	})
}

func TestASampledBlockIsDefiniteOnlyIfNothingElsePointsIntoIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, blocks, edges := drawGraph(t)
		p := w.process()
		p.Roots = p.Roots.With(span.Range{Start: heapAt, End: address(blocks)})
		result, err := leak.ScanSampled(p)
		require.NoError(t, err)
		groups := result.Groups(leak.Grouping{})
		require.Len(t, groups, blocks)
		for _, group := range groups {
			block := int(group.Site) - 1
			held := slices.ContainsFunc(edges, func(e edge) bool { return e.to == block && e.from != block })
			require.Equal(t, map[bool]model.Kind{true: model.Unfreed, false: model.Definite}[held], group.Kind)
		}
	})
}

func TestAShuffledListAcrossManySegments(t *testing.T) {
	const blocks, stride, kept = 70_001, 30_011, 50_000
	w := newWorld(blocks)
	place := uint64(rootsAt)
	for i := range blocks {
		if i != kept {
			w.words[place] = address(i * stride % blocks)
		}
		place = address(i * stride % blocks)
	}
	counts := map[model.Kind]int{}
	for _, group := range groupsByBlock(t, w.process(), leak.Grouping{}) {
		counts[group.Kind]++
	}
	require.Equal(t, map[model.Kind]int{model.Reachable: kept, model.Definite: 1, model.Indirect: blocks - kept - 1}, counts)
}

func TestInteriorPointersThatKeepABlock(t *testing.T) {
	const table = 0x5000
	for name, tc := range map[string]struct {
		offset uint64
		words  map[uint64]uint64
		want   model.Kind
	}{
		"plain":                     {8, nil, model.Possible},
		"array cookie":              {8, map[uint64]uint64{heapAt: 7}, model.Reachable},
		"count that does not fit":   {8, map[uint64]uint64{heapAt: 5}, model.Possible},
		"length prefix":             {8, map[uint64]uint64{heapAt: blockSize - 8}, model.Reachable},
		"cookie at another offset":  {16, map[uint64]uint64{heapAt: 7}, model.Possible},
		"counted string":            {24, map[uint64]uint64{heapAt: 3, heapAt + 8: blockSize - 25}, model.Reachable},
		"second base":               {16, map[uint64]uint64{heapAt: table + 16, heapAt + 16: table + 64, table + 48: 1<<64 - 16}, model.Reachable},
		"member with its own table": {16, map[uint64]uint64{heapAt: table + 16, heapAt + 16: table + 64}, model.Possible},
		"one past the end":          {blockSize, nil, model.Definite},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(1)
			w.words[rootsAt] = heapAt + tc.offset
			for at, word := range tc.words {
				w.words[at] = word
			}
			p := w.process()
			p.Constant = span.Of(span.Range{Start: table, End: table + 4096})
			require.Equal(t, tc.want, groupsByBlock(t, p, leak.Grouping{})[0].Kind)
		})
	}
}

func TestAReadThatFailsIsAnErrorAndNotAnEmptyRoot(t *testing.T) {
	for _, broken := range []uint64{rootsAt, address(1)} {
		w := newWorld(2)
		w.broken = broken
		_, err := leak.Scan(w.process())
		require.ErrorContains(t, err, "unreadable")
	}
}
