package why_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/test/e2e/rig"
)

const (
	entriesChain = "global cache.table -> table_new (held.c:33) .slots[0] -> entry_new (held.c:40) x 90,000"
	peersCycle   = "a cycle of peer_new (held.c:48) x 2"
)

func TestTheExampleAtExit(t *testing.T) {
	program := buildExample(t)
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		asked := way(t, program).With(showAll).Run(t)
		require.Contains(t, asked.Stderr, "held by "+entriesChain+"\n")
		require.Contains(t, asked.Stderr, "5.5 MiB       90,001 blocks  global cache\n")
		root := leakFrom(t, asked.Report, model.Reachable, "entry_new").HeldBy[0]
		require.Equal(t, []any{"cache", uint64(16), ".table", program}, []any{root.Symbol, root.Offset, root.Member, root.Module})
		require.Equal(t, uint64(90_000*64+64*8), asked.Report.Processes[0].Retainers[0].Bytes)

		plain := way(t, program).Run(t)
		require.Contains(t, plain.Stderr, "held only by "+peersCycle+"\n")
		require.Contains(t, plain.Stderr, "held by lost peer_new (held.c:48) in a cycle -> peer_new (held.c:48)\n")
		require.Empty(t, plain.Report.Processes[0].Retainers)
		require.Equal(t, plain.Report.Leaks[0].HeldBy, leakFrom(t, asked.Report, plain.Report.Leaks[0].Kind, "peer_new").HeldBy)
	})
}

func requireRoots(t *testing.T, run *model.Run, output string) {
	main, worker := numberAfter(t, output, "pid "), numberAfter(t, output, "worker ")
	for function, want := range map[string]string{
		"for_global":       `global plain -> for_global \S+`,
		"for_array":        `global array\[2\] -> for_array \S+ x 6`,
		"for_static":       `global memo in remember -> for_static \S+`,
		"for_tls":          fmt.Sprintf(`thread-local local of thread %d -> for_tls \S+`, main),
		"for_stack":        fmt.Sprintf(`stack of thread %d -> for_stack \S+`, worker),
		"for_mapping":      `mapping at 0x\w+000\+40 -> for_mapping \S+`,
		"for_region":       `registered region at 0x\w+040\+8 -> for_region \S+`,
		"for_ignored":      `ignored by the program -> for_ignored \S+`,
		"for_both":         `global also_on_stack -> for_both \S+`,
		"for_few_and_many": `global many\[0\] -> for_few_and_many \S+ x 4`,
	} {
		require.Regexp(t, "^"+want+"$", chainFrom(t, run, model.Reachable, function))
	}
	require.Regexp(t, `^global middle -> \[interior \+40\] for_interior \S+$`, chainFrom(t, run, model.Possible, "for_interior"))

	process := run.Processes[0]
	var total uint64
	bySymbol := map[string]model.Retainer{}
	for _, retainer := range process.Retainers {
		bySymbol[retainer.Symbol] = retainer
		total += retainer.Bytes + retainer.SharedBytes
	}
	require.Equal(t, process.LiveBytes, total)
	require.Equal(t, []model.Retainer{bySymbol["plain"], bySymbol["array"]}, process.Retainers[:2])
	require.Equal(t, uint64(6000), bySymbol["array"].Bytes)
	require.Equal(t, uint64(109), bySymbol["also_on_stack"].Bytes)
	require.Zero(t, bySymbol["first"].Bytes+bySymbol["second"].Bytes)
	require.Equal(t, uint64(110), bySymbol["first"].SharedBytes+bySymbol["second"].SharedBytes)
}

func TestEverySortOfRoot(t *testing.T) {
	eachBuild(t, "why/roots.c", func(t *testing.T, program string) {
		result := rig.Collect(t, program).With(showAll).Run(t)
		requireRoots(t, result.Report, result.Stdout)
		require.Regexp(t, `110 B shared between roots, by the nearest:\n +110 B  global (first|second)\n`, result.Stderr)
	})
}

func TestAStrippedProgramHasOffsets(t *testing.T) {
	named := rig.Collect(t, rig.Compile(t, "why/roots.c")).With(showAll).Run(t).Report
	address := leakFrom(t, named, model.Reachable, "for_array").HeldBy[0].Address + 16

	run := rig.Collect(t, rig.Compile(t, "why/roots.c", "-s")).With(showAll).Run(t).Report
	at := slices.IndexFunc(run.Leaks, func(leak model.Leak) bool { return leak.Bytes == 6000 })
	require.Regexp(t, `^global roots\+`+address.String()+` -> roots\+0x\w+ x 6$`, words.ChainLine(run.Leaks[at].HeldBy))
	require.Equal(t, uint64(6000), run.Processes[0].Retainers[1].Bytes)
}

func TestContainersAndSharedPointers(t *testing.T) {
	eachBuild(t, "why/shop.cc", func(t *testing.T, program string) {
		run := rig.Collect(t, program).With(showAll).Run(t).Report
		require.Equal(t, "global shop::ledger -> main (shop.cc:66) .orders_ -> shop::Ledger::add (shop.cc:23) x 500 "+
			"-> shop::Ledger::open (shop.cc:27) x 500 .receipt -> shop::Ledger::open (shop.cc:28) x 500", chainFrom(t, run, model.Reachable, "open"))
		require.Equal(t, "global receipts in shop::archive -> shop::archive (shop.cc:53) -> shop::file_receipt (shop.cc:59) x 500 "+
			"-> shop::file_receipt (shop.cc:58) x 500", chainFrom(t, run, model.Reachable, "file_receipt"))
		require.Regexp(t, `^a cycle of shop::adopt \(shop.cc:4[78]\), shop::adopt \(shop.cc:4[78]\)$`, chainFrom(t, run, model.Definite, "adopt"))
	})
}

func TestALongList(t *testing.T) {
	program := rig.Compile(t, "why/list.c")
	run := func(way string) *model.Run { return rig.Collect(t, program, way, "300000").With(showAll).Run(t).Report }
	const push, note = "push (list.c:22)", "annotate (list.c:31)"

	require.Equal(t, "global head -> "+push+" x 300,000 .note -> "+note, chainFrom(t, run("keep"), model.Reachable, "annotate"))
	lost := run("lose")
	require.Empty(t, leakFrom(t, lost, model.Definite, "push").HeldBy)
	require.Equal(t, "lost "+push+" -> "+push+" x 299,999 -> "+note, chainFrom(t, lost, model.Indirect, "annotate"))
	require.Equal(t, "a cycle of "+push+" x 300,000", chainFrom(t, run("ring"), model.Definite, "push"))
	require.Equal(t, "global head -> inherited block x 300,000 .note -> "+note, chainFrom(t, run("fork"), model.Reachable, "annotate"))
}

func TestASampledRunNamesOnlyRootsThatPointStraightAtABlock(t *testing.T) {
	// One sample in 16 bytes misses the table of 512 once in e^32 runs.
	result := rig.Collect(t, "--sample", "16", "--show", "all", buildExample(t)).Run(t)
	require.Equal(t, "global cache.table -> table_new (held.c:33)", chainFrom(t, result.Report, model.Unfreed, "table_new"))
	require.Empty(t, leakFrom(t, result.Report, model.Unfreed, "entry_new").HeldBy)
	require.Empty(t, result.Report.Processes[0].Retainers)
	require.Contains(t, result.Stderr, "need exact mode")
}

func TestGrowthAndPoolsHaveChains(t *testing.T) {
	program := rig.Compile(t, "why/server.c", "-I", rig.Repository("include"))
	run := rig.Collect(t, program).Run(t).Report
	require.Len(t, run.Growth, 1)
	require.Equal(t, "global history -> serve (server.c:16) x 200", words.ChainLine(run.Growth[0].HeldBy))
	require.Empty(t, run.Processes[0].Retainers)

	run = rig.Collect(t, program).With(showAll).Run(t).Report
	require.Equal(t, "pool from fill_pool (server.c:24) -> fill_pool (server.c:25)", chainFrom(t, run, model.Reachable, "fill_pool"))
}
