package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

const siteNames = "#sites .opener .name"

func requireWidths(t *testing.T, p *tab, want map[string]float64) {
	t.Helper()
	got := p.widths()
	for name, width := range want {
		require.InDelta(t, width, got[name], 0.001, name)
	}
}

// The steps share a browser, because one takes seconds to start. Each begins on a fresh page.
func TestAReaderExploresAKnownHeap(t *testing.T) {
	p := open(t, page(t, 23, "run", shop(t)))
	step := func(name string, test func(*testing.T)) { p.step(t, name, test) }

	step("the verdict, the totals and the leak", func(t *testing.T) {
		require.Equal(t, "FAIL 1 leak, 96 B in 2 blocks", p.text("h1"))
		require.Equal(t, []string{"9.8 KiB", "98 KiB", "88 KiB", "96 B", "3,096 B"}, p.texts("#totals dt + dd"))
		require.Contains(t, p.text("#leaks summary"), "96 B in 2 blocks, definitely lost print_receipt shop.c:29")
		require.Equal(t, "held[3] = malloc(48); /* lost */", p.text("#leaks .source"))
		require.Equal(t, "peak 9.8 KiB", p.text("#timeline text.peak"))
		require.Equal(t, "Over 64 B, up to 128 B 88 KiB in 900 blocks, 99.4% of the blocks", p.hover(".histogram > div", "900"))
		require.NotContains(t, p.text("main"), "~")
		require.Empty(t, p.texts("#picker"))
		p.picture("shop")
	})
	step("each measure", func(t *testing.T) {
		requireWidths(t, p, map[string]float64{"start": 1, "load_catalogue": 0.6, "fill_cache": 0.3, "build_index": 0.1, "format_price": 0})
		require.Contains(t, p.hover(".frame", "fill_cache"), "3,000 B in 1 block, 30.0% of all")
		require.Zero(t, evaluate[int](p, `document.querySelector(".flame").scrollTop`), "a graph that fits does not scroll")
		p.press("Allocated")
		requireWidths(t, p, map[string]float64{"format_price": 90_000.0 / 100_096, "start": 10_000.0 / 100_096})
		p.press("Temporary")
		requireWidths(t, p, map[string]float64{"format_price": 1, "start": 0})
		p.press("Leaked")
		requireWidths(t, p, map[string]float64{"print_receipt": 1, "start": 0})
		p.press("Live at end")
		requireWidths(t, p, map[string]float64{"fill_cache": 3000.0 / 3096, "print_receipt": 96.0 / 3096})
		p.press("Blocks")
		requireWidths(t, p, map[string]float64{"fill_cache": 1.0 / 3, "print_receipt": 2.0 / 3})
	})
	step("bottom-up", func(t *testing.T) {
		require.Equal(t, []string{"main"}, p.row(1))
		p.press("Bottom-up")
		require.Equal(t, []string{"malloc"}, p.row(1))
		require.Equal(t, []string{"load_catalogue", "fill_cache", "build_index"}, p.row(2))
	})
	step("a zoom narrows the table and outlasts a change of measure", func(t *testing.T) {
		p.click(".frame", "fill_cache")
		requireWidths(t, p, map[string]float64{"fill_cache": 1, "main": 1, "load_catalogue": 0})
		require.Equal(t, []string{"fill_cache"}, p.texts(siteNames))
		p.press("Allocated")
		requireWidths(t, p, map[string]float64{"fill_cache": 1})
		p.press("Reset zoom")
		require.Len(t, p.texts(siteNames), 5)
		require.Empty(t, p.texts("#reset"))
	})
	step("search", func(t *testing.T) {
		p.search("^(FILL|build)_", "4,000 B, 40.0%")
		require.Equal(t, []string{"fill_cache", "build_index"}, p.texts(`.frame[data-tone="match"]`))
		require.Equal(t, []string{"fill_cache", "build_index"}, p.texts(siteNames))
		p.search("[(", "0 B, 0.0%")
		p.search("shop.c", "9.8 KiB, 100.0%")
	})
	step("sorting, and the stack of a site", func(t *testing.T) {
		require.Equal(t, "load_catalogue shop.c:9 6,000 B 6,000 B 1 – – –", p.texts("#sites tbody tr")[0])
		p.click("#sites th button", "Allocations")
		require.Equal(t, []string{"format_price", "print_receipt"}, p.texts(siteNames)[:2])
		p.click("#sites th button", "Allocations")
		require.Equal(t, []string{"print_receipt", "format_price"}, p.texts(siteNames)[3:])
		p.click("#sites th button", "Site")
		require.Equal(t, []string{"build_index", "fill_cache", "format_price", "load_catalogue", "print_receipt"}, p.texts(siteNames))
		p.click("#sites button", "By stack")
		require.Contains(t, p.text("#sites .opener"), "fill_cache shop.c:12 ← start ← main")
		p.click("#sites .opener", "fill_cache")
		require.Equal(t, []string{"malloc", "fill_cache", "start", "main"}, p.texts("#sites .stack .name")[:4])
		require.Contains(t, p.text("#sites .source"), "held[2] = malloc(bytes);")
	})
	step("a click on a site zooms to it", func(t *testing.T) {
		p.click("#sites tbody tr:nth-child(2) .triangle", "")
		require.Contains(t, p.text("#sites .source"), "held[2] = malloc(bytes);")
		require.Empty(t, p.texts("#reset"), "the triangle only opens the row")
		p.click("#sites td.number", "1,000 B")
		requireWidths(t, p, map[string]float64{"build_index": 1, "fill_cache": 0})
		require.Equal(t, []string{"main", "start", "build_index"}, p.address()["zoom"])
		p.press("Reset zoom")
		p.click("#sites .opener", "format_price")
		requireWidths(t, p, map[string]float64{"format_price": 1})
		require.Equal(t, "Allocated", p.texts(pressed)[0], "it has nothing at the peak")
	})
	step("a search is trimmed", func(t *testing.T) {
		p.search("  fill_cache ", "3,000 B, 30.0%")
		p.search("   ", "What was live")
		require.Len(t, p.texts(siteNames), 5)
	})
	step("a chart is one tab stop", func(t *testing.T) {
		p.do(chromedp.Focus(chromedp.CSS("#timeline .chart")), chromedp.KeyEvent(kb.Tab+kb.Tab+kb.ArrowRight))
		require.Contains(t, p.text("#tooltip"), "in 900 blocks")
		p.do(chromedp.KeyEvent(kb.Tab))
		require.Equal(t, []string{"Peak"}, p.texts(":focus"))
		p.do(chromedp.KeyEvent(kb.ArrowRight + kb.Enter + strings.Repeat(kb.Tab, 4)))
		require.Equal(t, "Allocated", p.texts(pressed)[0])
		require.Equal(t, 1, p.count(".flame:focus"))
	})
	step("Escape leaves one level", func(t *testing.T) {
		p.click(".frame", "fill_cache")
		for _, want := range [][]string{{"main", "start"}, {"main"}, nil, nil} {
			p.do(chromedp.KeyEvent(kb.Escape))
			require.Equal(t, want, p.address()["zoom"])
		}
	})
	step("the keyboard alone", func(t *testing.T) {
		p.press("Bottom-up")
		p.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.ArrowDown + kb.ArrowDown + kb.ArrowRight))
		require.True(t, strings.HasPrefix(p.text("#tooltip"), "fill_cache 3,000 B"), p.text("#tooltip"))
		p.do(chromedp.KeyEvent(kb.Enter))
		require.Equal(t, []string{"fill_cache"}, p.row(2))
		p.do(chromedp.KeyEvent(kb.Escape))
		require.Len(t, p.row(2), 3)
		p.do(chromedp.Focus(chromedp.CSS("#timeline .chart")), chromedp.KeyEvent(kb.End))
		require.Contains(t, p.text("#tooltip"), "Heap: 3,096 B")
		p.do(chromedp.KeyEvent("/"))
		require.Equal(t, 1, p.count("#search:focus"))
	})
	step("light and dark", func(t *testing.T) {
		brightness := func() int {
			return evaluate[int](p, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]`)
		}
		require.Greater(t, brightness(), 200)
		_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}})
		require.NoError(t, err)
		require.Less(t, brightness(), 50)
		p.picture("shop-dark")
		p.click("#theme", "")
		require.Greater(t, brightness(), 200)
	})
	step("a narrow window", func(t *testing.T) {
		for _, width := range []int64{961, 700} {
			p.requireFits(width)
			p.requireInView("#sites th, #sites td")
		}
		p.requireFits(360)
		requireWidths(t, p, map[string]float64{"load_catalogue": 0.6})
		p.requireInView("#sites th, #sites td, #sites .place")
		p.picture("shop-narrow")
	})
}

func TestALeaksLibraryFramesUnfold(t *testing.T) {
	p := open(t, page(t, 23, "run", rig.Compile(t, "../../examples/address_book.c", "-O0")))
	require.Equal(t, "contact->name = strdup(name);", p.text("#leaks .source"))
	require.Equal(t, []string{"add_contact", "main"}, p.texts("#leaks .stack .name"))
	p.picture("address-book")
	p.click("#leaks button", "Show every frame")
	require.Regexp(t, `^malloc\n\w*strdup\nadd_contact\nmain$`, p.text("#leaks .stack .name"))
}

func TestFiftyThousandStacksAreDrawnInFewFramesThatAddUp(t *testing.T) {
	p := open(t, page(t, 0, "run", wide(t)))
	require.Contains(t, p.hover(".frame", "all"), "781 KiB in 50,001 blocks")
	require.Less(t, p.count(".frame"), 3000)
	// Only malloc frames have bytes of their own, so every other frame must be as wide as its children.
	require.Empty(t, evaluate[[]string](p, `[...document.querySelectorAll(".frame")].map(f => f.__data__.data)
		.filter(f => f.children.length > 0 && f.children.reduce((sum, c) => sum + c.value, 0) !== f.value).map(f => f.name)`))
	p.picture("wide")

	p.search("^rare$", "16 B, <0.1%")
	require.Equal(t, []string{"rare"}, p.texts(siteNames))
	p.search("", "What was live")
	narrow := evaluate[string](p, `[...document.querySelectorAll(".frame")].map(f => f.textContent).find(name => /^\d+ smaller$/.test(name))`)
	p.click(".frame", narrow)
	require.Contains(t, p.text("#sites .heading"), "only those under "+narrow)
	opened := p.row(p.count(".frame.fade") + 1)
	p.reload()
	require.Equal(t, opened, p.row(p.count(".frame.fade")+1))
	require.Equal(t, narrow, fmt.Sprint(len(opened), " smaller"))
	require.Subset(t, []string{"north", "east", "south", "west"}, opened)
	p.press("Reset zoom")
	p.click("#sites button", "By stack")
	require.Equal(t, "Show 100 more of 49,986", p.text("#sites .more"))
	p.click("#sites .more", "")
	require.Len(t, p.texts(siteNames), 115)
	p.press("Bottom-up")
	requireWidths(t, p, map[string]float64{"malloc": 1})
}

func TestADiffShowsWhatGrewShrankAppearedAndVanished(t *testing.T) {
	// The second build is at another path and has other addresses.
	p := open(t, page(t, 0, "diff", record(t, shop(t)), record(t, shop(t, "-no-pie", "-fstack-protector-all"), "later")))
	require.Equal(t, "DIFF peak +2,500 B", p.text("h1"))
	requireWidths(t, p, map[string]float64{"load_catalogue": 6000.0 / 13_500, "fill_cache": 6000.0 / 13_500, "build_index": 1000.0 / 13_500})
	require.Contains(t, p.texts(`.frame[data-tone="same"]`), "load_catalogue")
	require.Subset(t, p.texts(`.frame[data-tone="grew"]`), []string{"fill_cache", "open_journal", "main"})
	require.Equal(t, []string{"build_index", "malloc"}, p.texts(`.frame[data-tone="shrank"]`))
	require.Equal(t, "build_index Change: −1,000 B Before: 1,000 B in 1 block After: 0 B in 0 blocks", p.hover(".frame", "build_index"))
	require.Equal(t, []string{
		"fill_cache shop.c:12 3,000 B 6,000 B +3,000 B", "build_index shop.c:10 1,000 B – gone −1,000 B",
		"open_journal shop.c:11 – 500 B new +500 B", "load_catalogue shop.c:9 6,000 B 6,000 B 0",
	}, p.texts("#sites tbody tr"))
	p.picture("diff")
	p.press("Changes only")
	requireWidths(t, p, map[string]float64{"load_catalogue": 0, "fill_cache": 3000.0 / 4500, "build_index": 1000.0 / 4500})
}

func TestAPoolAThreadAndAnActorShowTheirOwnPeaks(t *testing.T) {
	program := rig.Compile(t, "page/owners.c", "-O0", "-pthread", "-I"+rig.Repository("include"))
	p := open(t, page(t, 0, "report", record(t, program)))
	p.choose("Thread or actor", "thread 2")
	require.Equal(t, "What was live when thread 2 had the most.", p.text("#status"))
	requireWidths(t, p, map[string]float64{"read_request": 0.75, "write_reply": 0.25, "log_reply": 0})
	require.Equal(t, "3,000 B", p.texts("#sites td.number")[0])
	p.choose("Thread or actor", "tenant")
	require.Contains(t, p.hover(".frame", "bill_tenant"), "700 B in 1 block")
	p.choose("Thread or actor", "all threads and actors")
	p.choose("Heap or pool", "pool nodes")
	p.reload()
	require.Contains(t, p.hover(".frame", "new_node"), "600 B in 6 blocks")

	p.press("Leaked")
	require.Equal(t, "Nothing here.", p.text("#flame-graph .empty"))
	require.Empty(t, p.texts("#sites tr"), "an empty measure has an empty table")
}

func TestASiteWithSeveralCallersIsZoomedToAsAWhole(t *testing.T) {
	p := open(t, page(t, 0, "run", rig.Compile(t, "page/churn.c", "-O0")))
	p.press("Leaked")
	require.Empty(t, p.texts("#sites tr"), "an empty measure has an empty table")
	p.press("Allocated")
	p.click("#sites .opener", "use")
	require.Equal(t, []string{"malloc", "use"}, p.address()["zoom"])
	require.Equal(t, []string{"load", "format", "trace"}, p.row(3))
}

func TestEstimatesAreMarked(t *testing.T) {
	p := open(t, page(t, 0, "run", "--sample", "4K", wide(t)))
	require.Contains(t, p.text("#notes"), "~ marks an estimate")
	require.Contains(t, p.text("#totals"), "95% interval")
	for _, figure := range []string{p.texts("#totals dt + dd")[0], p.texts("#sites td.number")[0], strings.TrimPrefix(p.text("text.peak"), "peak ")} {
		require.Regexp(t, `^~\d`, figure)
	}
	require.Regexp(t, `^all ~\d+ KiB in ~[\d,]+ blocks`, p.hover(".frame", "all"))
}
