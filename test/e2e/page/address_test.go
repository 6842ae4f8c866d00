package page

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

const pressed = `#flame-graph [aria-pressed="true"]`

// pick chooses the process in a row of the picker, counted from 0.
func (p *tab) pick(row int) {
	p.t.Helper()
	p.click("#picker", "")
	evaluate[chromedp.Void](p, `document.querySelectorAll("dialog .link")[a].focus()`, row)
	p.do(chromedp.KeyEvent(kb.Enter))
	require.Empty(p.t, p.texts("dialog"))
}

func TestAReaderMovesThroughAProcessTree(t *testing.T) {
	p := open(t, page(t, 23, "run", rig.Compile(t, "page/family.c", "-O0")))
	step := func(name string, test func(*testing.T)) { p.step(t, name, test) }
	const parent, firstChild = 0, 1
	explore := func() {
		p.pick(firstChild)
		p.press("Leaked")
		p.press("Bottom-up")
		p.search("child_", "1,000 B, 100.0%")
		p.until("the whole query", func() bool { return p.address().Get("search") == "child_" })
		p.click(".frame", "child_loses")
	}
	requireExplored := func(t *testing.T) {
		require.Equal(t, "1,000 B", p.texts("#totals dt + dd")[0])
		require.Equal(t, []string{"Leaked", "Bytes", "Bottom-up"}, p.texts(pressed))
		require.Equal(t, "child_", evaluate[string](p, `document.getElementById("search").value`))
		require.Contains(t, p.text("#sites .heading"), "only those under child_loses that match the search")
	}

	step("the view is in the address", func(t *testing.T) {
		explore()
		require.Equal(t, []string{"malloc", "child_loses"}, p.address()["zoom"])
		p.click("nav a", "Sites")
		p.reload()
		requireExplored(t)

		copied := p.address().Encode()
		p.visit("")
		require.Equal(t, []string{"Peak", "Bytes", "Top-down"}, p.texts(pressed))
		p.visit(copied)
		requireExplored(t)
	})
	step("Back undoes a zoom, a search and the choice of a process", func(t *testing.T) {
		explore()
		p.travel(-1)
		require.Empty(t, p.texts("#reset"))
		require.Contains(t, p.text("#status"), "Stacks that match")
		p.travel(+1)
		requireExplored(t)
		p.travel(-2)
		require.NotContains(t, p.text("#status"), "Stacks that match")
		p.travel(-3)
		require.Equal(t, "3,000 B", p.texts("#totals dt + dd")[0])
		require.Equal(t, []string{"Peak", "Bytes", "Top-down"}, p.texts(pressed))
	})
	step("an address that does not fit the page is ignored", func(t *testing.T) {
		p.visit("process=length&measure=__proto__&unit=x&zoom=gone&smaller=9-1&pool=x&owner=x&rows=x&sort=x&leaks=x")
		require.Equal(t, []string{"Peak", "Bytes", "Top-down"}, p.texts(pressed))
		require.Equal(t, []string{"parent_loses"}, p.texts(siteNames))
	})
	step("each process keeps the view that was left", func(t *testing.T) {
		explore()
		p.pick(parent)
		require.Equal(t, []string{"parent_loses"}, p.texts(siteNames))
		p.pick(firstChild)
		requireExplored(t)
	})
	step("the leaks name their process and can be narrowed to one", func(t *testing.T) {
		const names = "#leaks summary .name"
		require.Contains(t, p.text("#leaks .heading"), "2 entries, of all processes")
		require.Equal(t, []string{"parent_loses", "child_loses"}, p.texts(names))
		tags := p.texts("#leaks summary .tag")
		require.Len(t, tags, 2)
		require.Regexp(t, `^in \S*family\S* \(pid \d+\)$`, tags[0])
		require.NotEqual(t, tags[0], tags[1])
		p.click("#leaks button", "Chosen process")
		require.Equal(t, []string{"parent_loses"}, p.texts(names))
		p.pick(firstChild)
		p.reload()
		require.Equal(t, []string{"child_loses"}, p.texts(names))
		require.Contains(t, p.text("#leaks .heading"), "1 of the 2 listed, "+tags[1])
		p.picture("family")
		p.pick(2)
		require.Equal(t, "No listed leak matches.", p.text("#leaks .empty"))
	})
	step("the picker shows the tree and the current process", func(t *testing.T) {
		p.pick(firstChild)
		p.click("#picker", "")
		require.Equal(t, []string{"", "1", "2", "1"},
			evaluate[[]string](p, `[...document.querySelectorAll("dialog .link")].map(e => e.style.getPropertyValue("--depth"))`))
		require.Equal(t, []string{"1,000 B", "1,000 B", "1,000 B"}, p.texts("dialog tr:has([aria-current]) .number")[1:])
		p.picture("picker-tree")
		p.requireFits(360)
		p.requireInView("dialog th, dialog td")
		p.picture("picker-narrow")
	})
}
