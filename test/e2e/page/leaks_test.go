package page

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

const entries = "#leaks > div > div > div > .finding"

func TestOneMistakeIsOneEntry(t *testing.T) {
	path := filepath.Join(rig.Directory(t), "report.html")
	result := rig.Subcommand("run", "--report", "html="+path, "--report", "text=-", rig.Compile(t, "page/playlist.c", "-O0")).Run(t)
	const headline = "2 leaks, 3,049 B in 6 blocks"
	require.Contains(t, result.Stdout+result.Stderr, "FAIL  "+headline)

	p := open(t, path)
	require.Equal(t, "FAIL "+headline, p.text("h1"))
	require.Equal(t, []string{
		"32 B in 1 block, definitely lost, holding 3,006 B in 4 more", "11 B in 1 block, definitely lost",
	}, p.texts(entries+" > summary strong"))
	require.Equal(t, []string{"3,000 B in 3 blocks, indirectly lost", "6 B in 1 block, indirectly lost"}, p.texts(".held summary strong"))
	p.click(".held summary", "add_songs")
	require.Equal(t, "playlist->songs[i] = calloc(1, 1000);", p.text(".held .source"))
	require.Contains(t, p.texts("#totals > div"), "Leaked 3,049 B 6 blocks")
	require.Contains(t, p.text("#leaks > .note"), "--explain")
	p.picture("held")

	p.forbidScripts()
	require.Equal(t, "FAIL "+headline, p.text("h1"))
	plain := p.texts("#leaks li")
	require.Len(t, plain, 2)
	require.Regexp(t, `holding 3,006 B in 4 more.* > drop_playlist \S*playlist.c:18 > current = calloc\(1, sizeof \*current\);`, plain[0])
	require.Regexp(t, `> main \S*playlist.c:29 > current->title = strdup\("favourites"\);`, plain[1])
}

func TestAnExplainedRunMarksTheLineThatLostTheBlock(t *testing.T) {
	testenv.Watchpoints(t)
	path := filepath.Join(rig.Directory(t), "report.html")
	program := rig.Compile(t, "page/playlist.c", "-O0")
	result := rig.Subcommand("run", "--explain", "--report", "html="+path, program).NeedsPtrace(t).Run(t)
	require.Equal(t, 23, result.Status, result.Stderr)
	p := open(t, path)
	require.Equal(t, []string{"drop_playlist playlist.c:21", "retitle playlist.c:24"}, p.texts(entries+" > summary .label"))
	require.Equal(t, "current = NULL;", p.text(".loss .source"))
	p.click("#leaks summary", "retitle")
	require.Contains(t, p.text(".loss h4"), "lost when retitle overwrote playlist->title")
	p.picture("explain")
}

func TestEveryPartMarksTheFunctionThatKeepsTheBlock(t *testing.T) {
	program := rig.Compile(t, "page/constructor.c", "-O0")
	before, after := record(t, program), record(t, program, "later")
	const marked = "greet constructor.c:10"
	p := open(t, page(t, 0, "diff", before, after))
	require.Equal(t, marked, p.text("#sites .opener"))
	p.load(page(t, 0, "report", after))
	require.Equal(t, []string{marked, marked}, p.texts("#leaks summary .label, #sites .opener"))
	require.Equal(t, "held = text_new(length);", p.text("#leaks .source"))
	p.forbidScripts()
	require.Regexp(t, `> greet \S*constructor.c:10 > held = text_new`, p.text("#leaks li"))
}

// lossRun has a leak with a place of loss and a reference count, and one for which --explain gave up. The text goes
// into every field that a program can choose.
func lossRun(text string) *model.Run {
	source := rig.Repository("test", "c", "page", "playlist.c")
	at := func(function string, line int) model.Frame {
		return model.Frame{Function: function, File: source, Line: line, Module: "/srv/app", Address: 0x200, Own: true}
	}
	leak := model.Leak{Process: 1, PID: 400, Kind: model.Definite, Bytes: 11, Blocks: 1, Gating: true, Own: true}
	placed, unplaced := leak, leak
	placed.Stack, placed.Test, placed.NewRoute = append(stackOf(), at("main", 29)), "Playlist.Rename"+text, true
	placed.LostAt = &model.Loss{
		How: model.Overwritten, Holder: "playlist->title" + text, Stack: []model.Frame{at("retitle", 24), at("main", 30)},
		References: &model.References{Member: "users" + text, Left: 1, Changes: []model.CountChange{
			{From: 1, To: 2, Stack: stackOf("retain", "share")[1:]}, {From: 2, To: 1, Stack: stackOf("release", "close")[1:]},
		}},
	}
	unplaced.Bytes, unplaced.Stack, unplaced.Space = 8, stackOf("new_node", "main"), "nodes"
	unplaced.LostAt = &model.Loss{How: model.Unexplained, Reason: "the program did not allocate the block again" + text}
	run := cleanRun()
	run.Verdict, run.Leaks = model.Leaks, []model.Leak{placed, unplaced}
	return run
}

func TestALeakSaysWhereItWasLostAndInWhichTest(t *testing.T) {
	const markup = `</pre><img src=x>{{plain}}`
	requireAll := func(text string, leaks []string) {
		require.Len(t, leaks, 2)
		for _, want := range []string{
			"in test Playlist.Rename" + text, "a new route to a known site", "lost when retitle overwrote playlist->title" + text,
			`playlist->title = strdup("new");`, "playlist.c:24", "(users" + text + ") was left at 1", "1 -> 2 retain (app.c:10)",
			"allocated by", `current->title = strdup("favourites");`,
		} {
			require.Contains(t, leaks[0], want)
		}
		require.Contains(t, leaks[1], "the program did not allocate the block again"+text)
		require.Equal(t, 1, strings.Count(leaks[1], "nodes"), "a pool is named once")
	}

	plain := page(t, 0, "report", asJSON(t, lossRun("")))
	p := open(t, plain)
	p.click("#leaks summary", "retitle")
	require.Equal(t, "11 B in 1 block, definitely lost retitle playlist.c:24 test Playlist.Rename new route", p.texts("#leaks summary")[0])
	p.click("#leaks summary", "retitle")
	require.Equal(t, []string{"retitle"}, p.texts("#leaks .loss .marked .name"))
	p.click("#leaks summary", "new_node")
	requireAll("", p.texts(entries))
	require.NotContains(t, p.text("main"), "--explain")
	p.picture("loss")
	p.requireFits(360)
	p.requireInView("#leaks .place, #leaks .source")
	p.picture("loss-narrow")

	p.load(page(t, 0, "report", asJSON(t, lossRun(markup))))
	p.click("#leaks summary", "new_node")
	requireAll(markup, p.texts(entries))
	require.Zero(t, p.count("img"))
	p.forbidScripts()
	requireAll(markup, p.texts("#leaks li"))
	require.NotContains(t, p.text("#leaks"), "> main", "an entry marks one line")
	require.Zero(t, p.count("img"))
	p.requireFits(360)
	p.picture("loss-plain-narrow")
}

func TestTheLeakedTileSaysWhatIsSuppressed(t *testing.T) {
	run := cleanRun()
	run.Verdict = model.Leaks
	for _, leak := range []model.Leak{{Bytes: 3000, SuppressedBy: "old code"}, {Bytes: 1000, Gating: true}, {Bytes: 500, SuppressedBy: model.InBaseline}} {
		leak.Process, leak.Kind, leak.Blocks, leak.Own, leak.Stack = 1, model.Definite, 1, true, stackOf(fmt.Sprint("lose_", leak.Bytes), "main")
		run.Leaks = append(run.Leaks, leak)
	}
	p := open(t, page(t, 0, "report", asJSON(t, run)))
	require.Contains(t, p.texts("#totals > div"), "Leaked 1,000 B 1 block and 3,000 B suppressed and 500 B in the baseline")
	require.Equal(t, []string{"1,000 B"}, p.texts("#totals .bad"))

	run.Verdict, run.Leaks = model.Clean, run.Leaks[:1]
	p.load(page(t, 0, "report", asJSON(t, run)))
	require.Contains(t, p.texts("#totals > div"), "Leaked 0 B 0 blocks and 3,000 B suppressed")
	require.Empty(t, p.texts("#totals .bad, #totals .warn"))
}

func TestAHundredThousandLeaksMakeASmallPage(t *testing.T) {
	run := cleanRun()
	run.Verdict = model.Leaks
	for i := range 100_000 {
		run.Leaks = append(run.Leaks, model.Leak{
			Process: 1, PID: 400, Kind: model.Definite, Bytes: uint64(100_000 - i), Blocks: 1, Gating: true, Own: true,
			Stack: stackOf(fmt.Sprint("lose_", i%1000), fmt.Sprint("case_", i/1000), "main"),
		})
	}
	path := page(t, 0, "report", asRecording(t, run))
	file, err := os.Stat(path)
	require.NoError(t, err)
	require.Less(t, file.Size(), int64(8<<20))

	p := open(t, path)
	require.Contains(t, p.text("h1"), "100,000 leaks")
	require.Contains(t, p.text("#leaks > .note"), "Not listed: 99,000 more entries")
	require.Less(t, p.count("*"), 20_000)
	p.do(chromedp.SendKeys(chromedp.CSS("#leaks input"), " LOSE_987 "))
	p.until("the filter", func() bool { return p.count(entries) == 1 })
	require.Equal(t, []string{"lose_987"}, p.texts("#leaks summary .name"))
	p.forbidScripts()
	require.Equal(t, 1000, p.count("#leaks li"))
	require.Contains(t, p.text("#leaks li:last-child"), "> lose_999 /src/app.c:10")
}
