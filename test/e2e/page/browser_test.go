// Package page opens html reports in headless Chromium, and uses them as a reader would.
package page

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// picturesVariable names a directory for screenshots, which are for a person to look at.
const picturesVariable = "TEST_SCREENSHOTS"

// A tab is a page in a browser of its own. The test fails if the page logs an error or makes a network request.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu     sync.Mutex
	faults []string
	// file is the address of the page, without a fragment.
	file string
	// scriptless is set once the page may not run scripts.
	scriptless bool
}

func open(t *testing.T, path string) *tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.UserDataDir(rig.Directory(t)), chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.StartTimeout(rig.Timeout), chromedp.WSURLReadTimeout(rig.Timeout))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	p := &tab{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		p.mu.Lock()
		defer p.mu.Unlock()
		require.Empty(t, p.faults)
	})
	require.NoError(t, chromedp.Listen(ctx, p.watch))
	p.load(path)
	return p
}

// load opens another page in the tab, in a wide window.
func (p *tab) load(path string) {
	p.t.Helper()
	p.mu.Lock()
	p.file = "file://" + path
	p.mu.Unlock()
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(p.file))
	p.await("nav")
}

func (p *tab) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
	p.await("nav")
}

// visit loads the page afresh, with a fragment in its address.
func (p *tab) visit(fragment string) {
	p.t.Helper()
	evaluate[chromedp.Void](p, `history.replaceState(null, "", "#" + a)`, fragment)
	p.reload()
}

// address returns the parameters in the fragment of the page's address.
func (p *tab) address() url.Values {
	p.t.Helper()
	values, err := url.ParseQuery(evaluate[string](p, `location.hash.slice(1)`))
	require.NoError(p.t, err)
	return values
}

// travel presses Forward that many times, or Back for a negative number.
func (p *tab) travel(steps int) {
	p.t.Helper()
	evaluate[chromedp.Void](p, `new Promise(done => { addEventListener("popstate", () => done()); history.go(a) })`, steps)
}

// forbidScripts reloads the page as a CI server would show it.
func (p *tab) forbidScripts() {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(p.t, err)
	p.scriptless = true
	p.do(chromedp.Reload())
	p.await("#plain")
}

// step runs a subtest on a fresh copy of the page.
func (p *tab) step(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(step *testing.T) {
		p.t = step
		defer func() { p.t = t }()
		p.do(chromedp.EmulateViewport(1280, 900))
		p.visit("")
		test(step)
	})
}

func (p *tab) watch(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Request.URL != p.file {
			p.faults = append(p.faults, "requested "+e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		details, _ := json.Marshal(e.ExceptionDetails)
		p.faults = append(p.faults, "threw "+string(details))
	case *runtime.EventConsoleAPICalled:
		p.faults = append(p.faults, "called console."+string(e.Type))
	case *log.EventEntryAdded:
		// On a loaded machine the browser logs slow scripts at its lowest level. That is no error.
		if e.Entry.Level != "verbose" {
			p.faults = append(p.faults, "logged "+e.Entry.Text)
		}
	}
}

func run[T any](p *tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, rig.Timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return result
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

// evaluate runs an expression, in which a and b are the arguments, once the page has drawn what it had pending.
func evaluate[T any](p *tab, expression string, arguments ...any) T {
	p.t.Helper()
	encoded, err := json.Marshal(append([]any{}, arguments...))
	require.NoError(p.t, err)
	settle := `(async () => {
		const pending = () => [...document.querySelectorAll(".flame *")].some(e => e.__transition);
		for (let frames = 0; frames < 3 || pending(); frames++) await new Promise(requestAnimationFrame);
	})()`
	if p.scriptless { // No callback is called then.
		settle = "Promise.resolve()"
	}
	return run(p, chromedp.Evaluate[T](fmt.Sprintf("%s.then(() => %s).then(([a, b]) => %s)", settle, encoded, expression), chromedp.EvalAwaitPromise))
}

// until waits for the condition, and stops waiting if the page fails.
func (p *tab) until(what string, holds func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(rig.Timeout); !holds(); {
		p.mu.Lock()
		faults := p.faults
		p.mu.Unlock()
		require.Empty(p.t, faults)
		require.True(p.t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

func (p *tab) await(selector string) {
	p.t.Helper()
	p.until(selector, func() bool { return p.count(selector) > 0 })
}

func (p *tab) count(selector string) int {
	p.t.Helper()
	return evaluate[int](p, `document.querySelectorAll(a).length`, selector)
}

// texts returns what each visible element says, with single spaces between the words.
func (p *tab) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(a)].filter(e => e.checkVisibility())
		.map(e => (e.innerText ?? e.textContent).replace(/\s+/g, " ").trim())`, selector)
}

func (p *tab) text(selector string) string {
	p.t.Helper()
	return strings.Join(p.texts(selector), "\n")
}

// locate scrolls to the first element that matches and holds the text, and returns its middle.
func (p *tab) locate(selector, text string) (x, y float64) {
	p.t.Helper()
	at := evaluate[[]float64](p, `{
		const element = [...document.querySelectorAll(a)].find(e => e.checkVisibility() && e.textContent.includes(b));
		element?.scrollIntoView({block: "center", inline: "center"});
		const box = element?.getBoundingClientRect();
		return box ? [box.x + box.width / 2, box.y + box.height / 2] : [];
	}`, selector, text)
	require.Len(p.t, at, 2, "no %s with %q", selector, text)
	return at[0], at[1]
}

func (p *tab) click(selector, text string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.locate(selector, text)))
}

// hover returns the tooltip of an element.
func (p *tab) hover(selector, text string) string {
	p.t.Helper()
	x, y := p.locate(selector, text)
	p.do(chromedp.MouseEvent("mouseMoved", 0, 0), chromedp.MouseEvent("mouseMoved", x, y))
	return p.text("#tooltip")
}

// press presses one of the buttons above the flame graph.
func (p *tab) press(label string) {
	p.t.Helper()
	p.click("#flame-graph button", label)
}

// choose picks an option of one of the menus above the flame graph.
func (p *tab) choose(menu, option string) {
	p.t.Helper()
	position := evaluate[int](p, `[...document.querySelector(a).options].findIndex(o => o.text === b)`, `[aria-label="`+menu+`"]`, option)
	require.GreaterOrEqual(p.t, position, 0, "no option %q", option)
	p.do(chromedp.Focus(chromedp.CSS(`[aria-label="`+menu+`"]`)), chromedp.KeyEvent(kb.Home+strings.Repeat(kb.ArrowDown, position)))
}

// search replaces the query, and waits until the status line contains status. The line changes with each key, so it
// may match before the page has seen the whole query.
func (p *tab) search(query, status string) {
	p.t.Helper()
	p.do(chromedp.MouseClickXY(p.locate("#search", "")))
	evaluate[chromedp.Void](p, `document.getElementById("search").select()`)
	p.do(chromedp.KeyEvent("\b" + query))
	p.until(status, func() bool { return strings.Contains(p.text("#status"), status) })
}

// widths returns the width of the flame graph's frames by name, as a fraction of the graph's. Equal names add up.
func (p *tab) widths() map[string]float64 {
	p.t.Helper()
	return evaluate[map[string]float64](p, `{
		const widths = {}, whole = document.querySelector(".flame svg").width.baseVal.value;
		for (const frame of document.querySelectorAll(".frame")) {
			widths[frame.textContent] = (widths[frame.textContent] ?? 0) + frame.querySelector("rect").width.baseVal.value / whole;
		}
		return widths;
	}`)
}

// row returns the names of the frames at a depth of the flame graph, from the left.
func (p *tab) row(depth int) []string {
	p.t.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(".frame")].filter(f => f.__data__.depth === a).map(f => f.textContent)`, depth)
}

// requireFits narrows the window, and checks that the page does not scroll sideways.
func (p *tab) requireFits(width int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, 800))
	require.LessOrEqual(p.t, evaluate[int64](p, `document.documentElement.scrollWidth`), width)
}

// requireInView checks that no part of some elements is cut off at either side, by the window or by what they lie in.
func (p *tab) requireInView(selector string) {
	p.t.Helper()
	require.NotEmpty(p.t, p.texts(selector))
	require.Empty(p.t, evaluate[[]string](p, `[...document.querySelectorAll(a)].filter(e => {
		if (!e.checkVisibility()) return false;
		const {left, right} = e.getBoundingClientRect();
		for (let outer = e.parentElement; outer; outer = outer.parentElement) {
			const box = outer.getBoundingClientRect(), clips = getComputedStyle(outer).overflowX !== "visible" || !outer.parentElement;
			if (clips && (left < box.left - 1 || right > box.right + 1)) return true;
		}
		return e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0;
	}).map(e => e.textContent)`, selector))
}

// picture saves the whole page, if screenshots are asked for.
func (p *tab) picture(name string) {
	p.t.Helper()
	if directory := os.Getenv(picturesVariable); directory != "" {
		evaluate[chromedp.Void](p, `scrollTo(0, 0)`)
		require.NoError(p.t, os.WriteFile(filepath.Join(directory, name+".png"), run(p, chromedp.FullScreenshot(100)), 0o644))
	}
}
