package page

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestAnEntryOfASweepHasItsFailureAndItsCommand(t *testing.T) {
	const command = `collect run --fail-allocation 1:7 -- ./mailq '<img src="x">'`
	run := sample.Sweep()
	run.Leaks[0].Injected.Command = command
	p := open(t, page(t, 0, "report", asJSON(t, run)))
	require.Equal(t, "FAIL 1 crash, 1 hang; 1 leak, 128 B in 2 blocks on error paths", p.text("h1"))
	require.Contains(t, p.texts(".note"), "Sweep: 412 of 412 stacks tried, 3 not reached again, in 9.1 s; 2 runs could not be checked")
	require.Subset(t, p.texts("h2"), []string{"Leaks", "Crashes", "Hangs"})
	require.Equal(t, []string{"peer_open peer.c:19", "peer_copy peer.c:52", "spool_lock spool.c:8"}, p.texts(".finding[open] > summary .label"))
	require.Equal(t, "after allocation 7 of thread 1 was made to fail", p.text("#leaks .failure h4"))
	require.Contains(t, p.text("#leaks .failure .marked"), "peer.c:24")
	require.NotContains(t, p.text("#leaks"), "pid")
	p.click("#leaks .repeat", "collect run")
	require.Equal(t, command, evaluate[string](p, `getSelection().toString().trim()`))
	p.picture("sweep")
	p.requireFits(375)

	p.forbidScripts()
	require.Equal(t, command, p.text("#leaks .repeat"))
}

func TestAFindingWithoutAStackIsNamedAfterItsOtherOne(t *testing.T) {
	run := cleanRun()
	late := sample.Defect(model.Overflow, "1")
	late.Noticed, late.AllocatedStack = model.AtExit, []model.Frame{sample.Hook("malloc"), sample.Own("cart_new", "cart.c", 3)}
	run.Verdict, run.Defects = model.Leaks, []model.Defect{late, sample.Defect(model.Hang, "2")}
	p := open(t, page(t, 0, "report", asJSON(t, run)))
	cards := p.texts(".finding")
	require.Len(t, cards, 2)
	require.Regexp(t, `cart_new cart.c:3 id 1 noticed at the exit To fix it, .* allocated by`, cards[0])
	require.Contains(t, cards[1], "no stack was recorded")
}
