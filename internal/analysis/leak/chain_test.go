package leak_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv"
)

// eachItsOwn gives every site a stack and a line of its own, so that no step collapses.
var eachItsOwn = leak.Inquiry{Single: true, Call: func(site uint32) leak.Call { return leak.Call{Stack: int32(site), Line: int32(site)} }}

// scanLocated scans, and returns the pointers of the roots in the order of their addresses.
func scanLocated(t require.TestingT, p *leak.Process) (*leak.Result, []leak.Pointer) {
	result, err := leak.Scan(p)
	require.NoError(t, err)
	require.NoError(t, result.LocatePointers())
	pointers, err := result.RootPointers(p.Roots)
	require.NoError(t, err)
	slices.SortFunc(pointers, func(a, b leak.Pointer) int { return int(a.At) - int(b.At) })
	return result, pointers
}

// A drawn graph has roots of several ranks. Root i is the edges from -1-i.
type drawn struct {
	*world
	blocks int
	edges  []edge
	roots  []leak.Root
	result *leak.Result
	kinds  []model.Kind
}

func drawRootedGraph(t *rapid.T) drawn {
	var d drawn
	d.world, d.blocks, d.edges = drawGraph(t)
	d.edges = slices.DeleteFunc(d.edges, func(e edge) bool { return e.from == root })
	d.roots = make([]leak.Root, rapid.IntRange(1, 4).Draw(t, "roots"))
	for i := range d.roots {
		d.roots[i].Rank = leak.Rank(rapid.IntRange(0, int(leak.Register)).Draw(t, "rank"))
	}
	owners := map[uint64]int{}
	for at := uint64(rootsAt); at < rootsAt+blockSize; at += 8 {
		d.words[at] = 0
		if rapid.IntRange(0, 2).Draw(t, "set") == 0 {
			owners[at] = rapid.IntRange(0, len(d.roots)-1).Draw(t, "owner")
			e := edge{-1 - owners[at], rapid.IntRange(0, d.blocks-1).Draw(t, "to"), rapid.IntRange(0, 3).Draw(t, "interior") == 0}
			d.words[at], d.edges = address(e.to)+map[bool]uint64{true: 5}[e.interior], append(d.edges, e)
		}
	}
	var pointers []leak.Pointer
	d.result, pointers = scanLocated(t, d.process())
	for _, pointer := range pointers {
		d.roots[owners[pointer.At]].Pointers = append(d.roots[owners[pointer.At]].Pointers, pointer)
	}
	for block := range d.blocks {
		kind, _ := d.result.Judgement(uint32(block))
		d.kinds = append(d.kinds, kind)
	}
	return d
}

// counts leaves out the edges into a reachable block that would not have made it so.
func (d drawn) counts(e edge) bool {
	return d.kinds[e.to] != model.Reachable || !e.interior && (e.from < 0 || d.kinds[e.from] == model.Reachable)
}

func (d drawn) rootsWhere(passes func(i int, rank leak.Rank) bool) (from []int) {
	for i, r := range d.roots {
		if passes(i, r.Rank) {
			from = append(from, -1-i)
		}
	}
	return from
}

func (d drawn) distance(from []int, to int) int {
	for steps := 1; steps <= d.blocks; steps++ {
		next := slices.Clone(from)
		for _, e := range d.edges {
			if slices.Contains(from, e.from) && d.counts(e) && !slices.Contains(next, e.to) {
				next = append(next, e.to)
			}
		}
		from = next
		if slices.Contains(from, to) {
			return steps
		}
	}
	return 0
}

// requireReal checks each step against the memory.
func (w *world) requireReal(t require.TestingT, chain *leak.Chain) {
	for i, step := range chain.Steps {
		if i > 0 || chain.Root >= 0 {
			require.Equal(t, step.To.Address+uint64(step.Pointer.Interior), w.words[step.From.Address+step.Pointer.At])
		}
	}
}

func TestChainsAreRealAndShortestFromTheBestRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawRootedGraph(t)
		holding, _ := d.result.HoldAlive(d.roots, eachItsOwn)
		for block, kind := range d.kinds {
			chain := holding.ChainTo(leak.Subject{Stack: int32(block + 1), Kind: kind})
			require.Equal(t, chain, holding.ChainToBlock(uint32(block)))
			if kind == model.Definite || kind == model.Indirect {
				require.Nil(t, chain)
				continue
			}
			d.requireReal(t, chain)
			require.Equal(t, address(block), chain.Steps[len(chain.Steps)-1].To.Address)
			for i, step := range chain.Steps[1:] {
				require.Equal(t, chain.Steps[i].To, step.From)
			}
			rank := d.roots[chain.Root].Rank
			require.Zero(t, d.distance(d.rootsWhere(func(_ int, r leak.Rank) bool { return r < rank }), block))
			require.Len(t, chain.Steps, d.distance(d.rootsWhere(func(_ int, r leak.Rank) bool { return r == rank }), block))
			require.Equal(t, kind == model.Possible, slices.ContainsFunc(chain.Steps, func(s leak.Step) bool { return s.Pointer.Interior > 0 }))
		}
	})
}

func TestARootKeepsAliveWhatWouldGoWithoutIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawRootedGraph(t)
		_, shares := d.result.HoldAlive(d.roots, eachItsOwn)
		alone, total := make([]uint64, len(d.roots)), 0
		for _, share := range shares {
			alone[share.Root] = share.Bytes
			total += int(share.Bytes + share.SharedBytes)
			require.Equal(t, share.Bytes, share.Blocks*blockSize)
		}
		require.Equal(t, len(reach(d.edges, d.rootsWhere(func(int, leak.Rank) bool { return true }), anyEdge))*blockSize, total)
		for i, r := range d.roots {
			tier := max(r.Rank, leak.Region)
			with := reach(d.edges, d.rootsWhere(func(_ int, rank leak.Rank) bool { return rank <= tier }), d.counts)
			without := reach(d.edges, d.rootsWhere(func(j int, rank leak.Rank) bool { return rank <= tier && j != i }), d.counts)
			require.Equal(t, uint64(len(with)-len(without))*blockSize, alone[i], "root %d", i)
		}
	})
}

func TestLostBlocksNameTheirHoldersAndCycles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := drawRootedGraph(t)
		loss := d.result.HoldLost(eachItsOwn)
		cycleOf := func(block int) (members []uint64) {
			for other := range reach(d.edges, []int{block}, anyEdge) {
				if reach(d.edges, []int{other}, anyEdge)[block] {
					members = append(members, address(other))
				}
			}
			return members
		}
		for block, kind := range d.kinds {
			subject := leak.Subject{Stack: int32(block + 1), Kind: kind}
			cycles := loss.Cycles(subject)
			if want := cycleOf(block); kind == model.Definite && len(want) > 1 {
				var members []uint64
				for _, line := range cycles.Lines {
					members = append(members, line.To.Address)
				}
				require.ElementsMatch(t, want, members)
				require.Equal(t, address(block), members[0])
				require.Equal(t, cycles, loss.CycleOf(uint32(block)))
			} else {
				require.Nil(t, cycles)
			}
			if kind == model.Indirect {
				chain := loss.ChainTo(subject)
				d.requireReal(t, chain)
				require.Equal(t, model.Definite, chain.Steps[0].Kind)
				require.Equal(t, address(block), chain.Steps[len(chain.Steps)-1].To.Address)
				require.Equal(t, len(cycleOf(int(chain.Steps[0].To.Site)-1)) > 1, chain.Root == leak.CycleRoot)
				require.Equal(t, chain, loss.ChainToBlock(uint32(block)))
			}
		}
	})
}

// linked returns a world with a block for each site, in which nothing points anywhere yet.
func linked(sites ...uint32) *world {
	w := &world{words: map[uint64]uint64{}, table: heap.New()}
	for i, site := range sites {
		w.table.Add(address(i), blockSize, uint64(i+1), site, false)
	}
	return w
}

// point sets the first free word of a block, or of the roots.
func (w *world) point(from, to int) {
	at := uint64(rootsAt)
	if from != root {
		at = address(from)
	}
	for w.words[at] != 0 {
		at += 8
	}
	w.words[at] = address(to)
}

// outline gives the site and the count of each step.
func outline(chain *leak.Chain) (steps [][2]int) {
	for _, step := range chain.Steps {
		steps = append(steps, [2]int{int(step.To.Site), int(step.Count)})
	}
	return steps
}

func TestStructuresCollapse(t *testing.T) {
	// The sites from 10 on are different stacks that end in one line.
	inquiry := leak.Inquiry{Single: true, Call: func(site uint32) leak.Call { return leak.Call{Stack: int32(site), Line: int32(min(site, 10))} }}
	list := [][2]int{{root, 0}, {0, 1}, {1, 2}, {2, 3}, {3, 4}}
	for name, tc := range map[string]struct {
		sites []uint32
		edges [][2]int
		of    int32
		want  [][2]int
	}{
		"a list":                  {[]uint32{1, 2, 2, 2, 2}, list, 2, [][2]int{{1, 1}, {2, 4}}},
		"behind a list":           {[]uint32{2, 2, 2, 2, 3}, list, 3, [][2]int{{2, 4}, {3, 1}}},
		"two sites take turns":    {[]uint32{1, 2, 1, 2, 1}, list, 2, [][2]int{{1, 3}, {2, 2}}},
		"one line, three callers": {[]uint32{10, 11, 12, 11, 3}, list, 3, [][2]int{{10, 4}, {3, 1}}},
		"a container in a container's element": {
			[]uint32{10, 2, 11, 3, 3}, list, 3, [][2]int{{10, 1}, {2, 1}, {11, 1}, {3, 2}},
		},
		"the longer way holds more": {
			[]uint32{1, 2, 2, 2}, [][2]int{{root, 1}, {root, 0}, {0, 2}, {0, 3}}, 2, [][2]int{{1, 1}, {2, 2}},
		},
		"buckets that begin with different callers": {
			[]uint32{10, 11, 12, 12}, [][2]int{{root, 0}, {root, 1}, {0, 2}, {1, 3}}, 12, [][2]int{{10, 2}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := linked(tc.sites...)
			for _, e := range tc.edges {
				w.point(e[0], e[1])
			}
			result, pointers := scanLocated(t, w.process())
			holding, _ := result.HoldAlive([]leak.Root{{Pointers: pointers}}, inquiry)
			chain := holding.ChainTo(leak.Subject{Stack: tc.of, Kind: model.Reachable})
			require.Equal(t, tc.want, outline(chain))
			w.requireReal(t, chain)
		})
	}
}

func TestAnUnsuppressedLeakNamesAnUnsuppressedHolder(t *testing.T) {
	w := linked(1, 2, 3, 3, 3)
	for _, e := range [][2]int{{0, 2}, {0, 3}, {0, 4}, {1, 4}} {
		w.point(e[0], e[1])
	}
	result, _ := scanLocated(t, w.process())
	result.Groups(leak.Grouping{Suppression: func(site uint32, _ model.Kind, _ uint64) string { return map[uint32]string{1: "known"}[site] }})
	loss := result.HoldLost(eachItsOwn)
	require.Equal(t, [][2]int{{2, 1}, {3, 1}}, outline(loss.ChainTo(leak.Subject{Stack: 3, Kind: model.Indirect})))
	require.Equal(t, [][2]int{{1, 1}, {3, 2}}, outline(loss.ChainTo(leak.Subject{Stack: 3, Kind: model.Indirect, SuppressedBy: "known"})))
}

func TestTheLoadersBlocksHaveARootOfTheirOwn(t *testing.T) {
	p := linked(1, 2).process()
	p.Exempt = func(site uint32) bool { return site == 2 }
	result, _ := scanLocated(t, p)
	holding, shares := result.HoldAlive(nil, eachItsOwn)
	require.Equal(t, []leak.Share{{Root: leak.RuntimeRoot, Bytes: blockSize, Blocks: 1}}, shares)
	require.Equal(t, leak.RuntimeRoot, holding.ChainTo(leak.Subject{Stack: 2, Kind: model.Reachable}).Root)
}

func TestAPointerDeepInAHugeBlockIsLocated(t *testing.T) {
	const huge, at = 1 << 30, 300_008
	w := linked(1)
	w.table.Add(huge, 1<<20, 2, 2, false)
	w.words[rootsAt], w.words[huge+at] = huge, address(0)
	result, pointers := scanLocated(t, w.process())
	holding, _ := result.HoldAlive([]leak.Root{{Pointers: pointers}}, eachItsOwn)
	require.Equal(t, uint64(at), holding.ChainTo(leak.Subject{Stack: 1, Kind: model.Reachable}).Steps[1].Pointer.At)
}

// A longList is a list, or a ring, whose memory is worked out as it is read.
type longList struct {
	proc.AddressSpace
	blocks int
	ring   bool
}

func (l longList) Read(buffer []byte, at uint64) error {
	w := &world{words: map[uint64]uint64{rootsAt: address(0)}}
	if l.ring {
		clear(w.words)
	}
	for block := int(max(at, heapAt)-heapAt) / (blockSize + 16); block < l.blocks && address(block) < at+uint64(len(buffer)); block++ {
		if block+1 < l.blocks || l.ring {
			w.words[address(block)] = address((block + 1) % l.blocks)
		}
	}
	clear(buffer)
	for place := range w.words {
		if place-at < uint64(len(buffer)) {
			_ = w.Read(buffer[place-at:][:8], place)
		}
	}
	return nil
}

func (l longList) scan(t *testing.T, site func() uint32) (*leak.Result, []leak.Pointer) {
	w := linked()
	for i := range l.blocks {
		w.table.Add(address(i), blockSize, 1, site(), false)
	}
	p := w.process()
	p.Memory, p.Locate = l, true
	return scanLocated(t, p)
}

func TestAListAMillionDeep(t *testing.T) {
	const blocks = 1_000_000
	one := func() uint32 { return 1 }
	result, pointers := longList{blocks: blocks}.scan(t, one)
	holding, shares := result.HoldAlive([]leak.Root{{Pointers: pointers}}, eachItsOwn)
	require.Equal(t, []leak.Share{{Bytes: blocks * blockSize, Blocks: blocks}}, shares)
	require.Equal(t, [][2]int{{1, blocks}}, outline(holding.ChainTo(leak.Subject{Stack: 1, Kind: model.Reachable})))
	require.Equal(t, [][2]int{{1, blocks - 1}, {1, 1}}, outline(holding.ChainToBlock(blocks-1)))

	result, _ = longList{blocks: blocks, ring: true}.scan(t, one)
	cycles := result.HoldLost(eachItsOwn).Cycles(leak.Subject{Stack: 1, Kind: model.Definite})
	require.Equal(t, [][2]int{{1, blocks}}, outline(&leak.Chain{Steps: cycles.Lines}))
}

func TestChainsStayShortWhenSitesFollowInEveryOrder(t *testing.T) {
	testenv.Slow(t)
	const blocks, sites = 1_500_000, 3000
	random := rand.New(rand.NewPCG(1, 2))
	result, pointers := longList{blocks: blocks}.scan(t, func() uint32 { return 1 + random.Uint32N(sites) })
	holding, shares := result.HoldAlive([]leak.Root{{Pointers: pointers}}, eachItsOwn)
	require.Equal(t, uint64(blocks), shares[0].Blocks)
	gaps := 0
	for site := uint32(1); site <= sites; site++ {
		steps := holding.ChainTo(leak.Subject{Stack: int32(site), Kind: model.Reachable}).Steps
		require.LessOrEqual(t, len(steps), 24)
		require.Equal(t, site, steps[len(steps)-1].To.Site)
		for i, step := range steps {
			if step.AfterGap {
				gaps++
			} else if i > 0 {
				require.Equal(t, steps[i-1].To.Site, step.From.Site)
			}
		}
	}
	require.Positive(t, gaps)
}

func TestALongChainKeepsItsStartAndItsEnd(t *testing.T) {
	var site uint32
	result, pointers := longList{blocks: 40}.scan(t, func() uint32 { site++; return site })
	holding, _ := result.HoldAlive([]leak.Root{{Pointers: pointers}}, eachItsOwn)
	chain := holding.ChainTo(leak.Subject{Stack: 40, Kind: model.Reachable})
	require.Equal(t, [][2]int{{22, 1}, {23, 1}, {40, 1}}, outline(chain)[21:])
	require.Equal(t, 23, slices.IndexFunc(chain.Steps, func(step leak.Step) bool { return step.AfterGap }))
}
