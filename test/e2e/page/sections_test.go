package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestARunThatWasNotCheckedIsNotShownAsClean(t *testing.T) {
	t.Run("no process", func(t *testing.T) {
		run := cleanRun()
		run.Verdict, run.Processes, run.Errors = model.Error, []model.Process{}, []string{"the program is static"}
		p := open(t, page(t, 0, "report", asJSON(t, run)))
		require.Equal(t, "ERROR the run could not be checked", p.text("h1"))
		require.Equal(t, "error: the program is static", p.text("main"))
	})
	t.Run("killed", func(t *testing.T) {
		run := cleanRun()
		process := &run.Processes[0]
		run.Verdict, process.End, process.Signal, process.Status, process.Scanned = model.Incomplete, model.Signaled, 9, nil, false
		p := open(t, page(t, 0, "report", asJSON(t, run)))
		require.Equal(t, "INCOMPLETE", p.text("#verdict"))
		require.Contains(t, p.text("#process"), "killed by SIGKILL")
		require.Contains(t, p.texts("#totals > div"), "Leaked unknown not scanned")
		require.Equal(t, []string{"Live at end"}, p.texts(`[aria-label="Measure"] button`))
	})
}

func TestOneOfThousandsOfProcessesIsPicked(t *testing.T) {
	run := cleanRun()
	for id := 2; id <= 5000; id++ {
		child := run.Processes[0]
		child.ID, child.Parent, child.PID, child.Argv, child.PeakBytes = id, new(1), 1000+id, []string{fmt.Sprintf("test_%d", id)}, uint64(id)
		run.Processes = append(run.Processes, child)
	}
	run.Verdict = model.Leaks
	run.Leaks = []model.Leak{{Process: 77, PID: 1077, Kind: model.Definite, Bytes: 8, Blocks: 1, Gating: true, Own: true, Stack: stackOf("lose", "main")}}
	p := open(t, page(t, 0, "report", asJSON(t, run)))
	require.Equal(t, "test_77 pid 1077 · exit status 0", p.text("#process"), "the page opens on the process that failed")
	require.Equal(t, []string{"lose"}, p.row(2), "a JSON report has the stacks of its leaks")
	require.Contains(t, p.text("#flame-graph"), "--record")

	p.click("#picker", "5,000 processes")
	p.click("dialog th button", "Peak")
	require.Equal(t, "test_5000 6000 exit status 0 5,000 B 0 B 0 B", p.texts("dialog tbody tr")[0])
	p.picture("picker")
	p.click("dialog th button", "Leaked")
	require.Equal(t, "test_77", p.texts("dialog .link")[0])
	p.do(chromedp.SendKeys(chromedp.CSS("dialog input"), " test_432"+kb.Enter))
	require.Len(t, p.texts("dialog .link"), 11, "Enter takes none of several matches")
	p.do(chromedp.KeyEvent("1 "))
	require.Equal(t, []string{"test_4321"}, p.texts("dialog .link"))
	p.do(chromedp.KeyEvent(kb.Enter))
	require.Empty(t, p.texts("dialog"))
	require.Equal(t, "4,321 B", p.texts("#totals dt + dd")[0])
	require.Equal(t, "Nothing here.", p.text("#flame-graph .empty"))
}

func TestPoolsActorsAndSteadyGrowth(t *testing.T) {
	var tree model.Tree
	site := func(function string, bytes uint64) model.Site {
		all := model.Amount{Bytes: bytes, Blocks: 1}
		return model.Site{Call: tree.Add(stackOf(function, "main"), false), Allocated: all, Peak: all, Live: all}
	}
	sites := []model.Site{site("new_arena", 6000), site("log_request", 2000), site("new_node", 4000)}
	sites[1].Actor, sites[1].Growth = 1, 64
	sites[2].Space, sites[2].Leaked = "nodes", sites[2].Live
	run := cleanRun()
	process := &run.Processes[0]
	process.PeakBytes, process.LiveBytes, process.AllocatedBytes = 8000, 8000, 8000
	process.Actors = []model.Actor{{Name: "main", Thread: true, LiveBytes: 6000, PeakBytes: 6000}, {Name: "tenant", LiveBytes: 2000, PeakBytes: 2000}}
	process.Spaces = []model.Space{{Name: "nodes", Allocations: 1, AllocatedBytes: 4000, PeakBytes: 4000, LiveBytes: 4000, LiveBlocks: 1}}
	process.Profile = &model.Profile{
		Frames: tree.Frames, Calls: tree.Calls, Sites: sites, Actors: []model.Owner{{Name: "main", Thread: true}, {Name: "tenant"}},
		Elapsed: 30 * time.Second, PeakTime: 30 * time.Second,
		Timeline: []model.Moment{{Heap: 6000, Highest: 6000, Resident: 9000}, {Time: 30 * time.Second, Heap: 8000, Highest: 8000, Resident: 9900}},
	}
	p := open(t, page(t, 0, "report", asRecording(t, run)))
	requireWidths(t, p, map[string]float64{"new_arena": 0.75, "log_request": 0.25, "new_node": 0})
	require.Subset(t, p.texts("#totals > div"), []string{"Leaked 0 B 0 blocks", "Growing steadily 64 B/s at 1 site"})
	require.Equal(t, "64 B more each second log_request app.c:10", p.text("#steady-growth summary"))
	require.Contains(t, p.texts("#sites tbody tr")[1], "64 B/s")
	require.Equal(t, []string{"main thread 6,000 B 6,000 B", "tenant actor 2,000 B 2,000 B", "nodes 4,000 B 4,000 B 1 0 4,000 B 1"}, p.texts("#owners tbody tr"))
	p.do(chromedp.Focus(chromedp.CSS("#timeline .chart")), chromedp.KeyEvent(kb.End))
	require.Equal(t, "30 s Heap: 8,000 B Highest between points: 8,000 B Resident: 9,900 B", p.text("#tooltip"))
	require.Equal(t, 1, p.count("polyline.resident"))
	p.click("#timeline label", "Resident")
	require.Zero(t, p.count("polyline.resident"))
	p.picture("pools")

	p.choose("Heap or pool", "pool nodes")
	require.Equal(t, []string{"new_node"}, p.row(2))
	require.Contains(t, p.text("#flame-graph"), "the sites at the heap's peak only", "a released recording has no own peaks")
	p.choose("Heap or pool", "heap")
	p.choose("Thread or actor", "tenant")
	require.Equal(t, []string{"log_request"}, p.row(2))
}

func TestAnAxisHasRoundNumbers(t *testing.T) {
	run := cleanRun()
	const peak = 2_300_000
	run.Processes[0].PeakBytes = peak
	run.Processes[0].Profile = &model.Profile{Timeline: []model.Moment{{}, {Time: 1234 * time.Millisecond, Heap: peak, Highest: peak}}}
	p := open(t, page(t, 0, "report", asRecording(t, run)))
	require.Equal(t, []string{"0 B", "0.5 MiB", "1 MiB", "1.5 MiB", "2 MiB", "0 s", "0.1 s", "0.2 s", "0.3 s"}, p.texts("#timeline text")[:9])
}

func explainedRun() *model.Run {
	run := cleanRun()
	entry, table := stackOf("entry_new", "main"), stackOf("table_new", "main")
	cache := model.Root{Kind: model.GlobalLink, Symbol: "cache", Module: "/srv/app"}
	chain := []model.Link{{Root: cache, Offset: 16}, {Root: model.Root{Kind: model.BlockLink, Frame: &entry[1]}, Count: 900}}
	run.Verdict = model.Leaks
	run.Leaks = []model.Leak{{Process: 1, PID: 400, Kind: model.Reachable, Bytes: 9000, Blocks: 900, Own: true, HeldBy: chain, Stack: entry}}
	run.Growth = []model.Growth{
		{Process: 1, PID: 400, Loop: "request", Iterations: 900, BytesPerIteration: 64, LiveBytes: 9000, Gating: true, Own: true, HeldBy: chain, Stack: entry},
	}
	run.Overruns = []model.Overrun{
		{Process: 1, PID: 400, Budget: model.PeakBudget, Limit: 4096, Actual: 9500, Sites: []model.Share{{Bytes: 9025, Blocks: 900, Stack: entry}}},
	}
	run.Accesses = &model.Accesses{
		Source: model.SourceTimer, SharesOf: model.OfTime, Samples: 1000, Unresolved: map[string]uint64{"no memory operand": 40},
		Entries: []model.Access{
			{Data: model.Data{Location: model.InHeap, Stack: entry}, Type: "struct entry", Member: "next", Offset: 72, Loads: 600},
			{Data: model.Data{Location: model.InStatic, Symbol: "counts", Module: "/srv/app"}, Type: "int", Loads: 100, Stores: 200},
			{Data: model.Data{Location: model.InHeap, Stack: entry}, Type: "struct entry", Member: "key", Offset: 8, Loads: 100},
		},
		Structs: []model.HotStruct{{Type: "struct entry", Size: 80, Members: []model.HotMember{
			{Name: "flags", Size: 4}, {Name: "key", Offset: 8, Size: 64, Loads: 100}, {Name: "next", Offset: 72, Size: 8, Loads: 600},
		}}},
		Untouched: []model.UntouchedSite{{PeakBytes: 300 << 20, Stack: table}},
	}
	process := &run.Processes[0]
	process.Loops = []model.Loop{{Name: "request", Iterations: 900, Live: []model.IterationEnd{{Iteration: 1, Bytes: 64}, {Iteration: 900, Bytes: 9000}}}}
	process.Retainers = []model.Retainer{{Root: cache, Bytes: 9000, Blocks: 900}}
	process.Inventory = &model.Inventory{
		Allocator: "glibc", LiveBytes: 9000, LiveBlocks: 900, SlopBytes: new(uint64(700)), SystemBytes: 9600, UnaccountedBytes: new(int64(-100)),
		Mappings:  []model.MemoryRow{{Use: model.HeapUse, MappedBytes: 9600, ResidentBytes: new(uint64(8192))}, {Use: model.StackUse, MappedBytes: 8192}},
		SlopSites: []model.WastefulSite{{WastedBytes: 700, Bytes: 9000, Blocks: 900, Stack: entry}},
	}
	return run
}

func TestWhatExplainsMemoryHasItsSection(t *testing.T) {
	p := open(t, page(t, 0, "report", "--show", "reachable", asJSON(t, explainedRun())))
	const chain = "Held by global cache+16 → entry_new (app.c:10) x 900"
	require.Equal(t, []string{chain, chain}, p.texts("#leaks .chain, #growth .chain"))
	require.Equal(t, "64 B more each iteration of request entry_new app.c:10", p.text("#growth summary"))
	require.Equal(t, "A peak of 9,500 B is over the budget of 4,096 B", p.text("#budgets h3"))
	require.Equal(t, "9,025 B in 900 blocks, 95.0% entry_new app.c:10", p.text("#budgets summary"))
	p.do(chromedp.Focus(chromedp.CSS("#loops .chart")), chromedp.KeyEvent(kb.End))
	require.Equal(t, "Iteration 900 Heap after the iteration: 9,000 B", p.text("#tooltip"))
	require.Equal(t, "global cache app 9,000 B 900 0 B", p.text("#roots tbody tr"))
	require.Equal(t, []string{
		"live 900 blocks, as requested 9,000 B", "slop 700 B", "free unknown", "unaccounted −100 B",
		"heap 9,600 B 8,192 B", "stacks 8,192 B unknown", "entry_new (app.c:10) 700 B 9,000 B 900",
	}, p.texts("#inventory tbody tr"))

	require.Contains(t, p.text("#accesses"), `1,000 samples from the source "timer", over all processes. Shares are of time`)
	require.Equal(t, []string{
		"entry_new (app.c:10) heap struct entry next 72 600 0 60.0%", "counts in app static int 0 100 200 30.0%",
		"entry_new (app.c:10) heap struct entry key 8 100 0 10.0%", "heap 700 70.0%", "static 300 30.0%", "table_new (app.c:10) 300 MiB 0 B 0",
	}, p.texts("#accesses tbody tr"))
	require.Equal(t, []string{"+0 flags key 12.5%", "+64 key next 87.5%"}, p.texts("#accesses .line"))
	require.Equal(t, "next 8 B at offset 72: 600 loads, 0 stores, 85.7% of the struct's samples", p.hover("#accesses .line span", "next"))
	p.click("#accesses .opener", "table_new")
	require.Equal(t, []string{"malloc", "table_new", "main"}, p.texts("#accesses .stack .name"))
	p.picture("explained")
	p.do(chromedp.Focus(chromedp.CSS("#accesses .line span")), chromedp.KeyEvent(kb.ArrowRight+kb.Tab))
	require.Zero(t, p.count("#accesses .line :focus"), "a struct is one tab stop")
	p.requireFits(360)
	p.requireInView("th, td")
	p.picture("explained-narrow")
}
