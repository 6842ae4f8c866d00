package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// A textReport is the report for people: the verdict, the leaks from the largest, and what to do next.
type textReport struct {
	summary
	out     *bytes.Buffer
	options Options
	repo    *repository
	// folded is set once a stack has lost frames that --full-stacks would show.
	folded bool
}

func (o Options) listsInText(leak *model.Leak) bool {
	return isOpen(leak) && o.shows(leak, model.Definite, model.Indirect, model.Unfreed)
}

// hasNews reports whether the text report would say more than that all is well.
func hasNews(run *model.Run, o Options) bool {
	return run.Verdict != model.Clean || len(run.Errors)+len(run.Warnings)+len(run.UnusedSuppressions) > 0 ||
		selectLeaks(run, o.listsInText) != nil || len(openGrowth(run)) > 0 || run.Accesses != nil ||
		slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Own && p.Inventory != nil })
}

func renderText(out *bytes.Buffer, run *model.Run, o Options) error {
	t := &textReport{summary: summarise(run), out: out, options: o, repo: findRepository(o)}
	entries := group(selectLeaks(run, o.listsInText), byLeak)
	printed := entries[:o.limit(len(entries))]

	t.verdict()
	t.problems(red, "error", run.Errors)
	t.problems(yellow, "warning", run.Warnings)
	t.heap()
	t.usage()
	t.fact("not counted", t.notCounted(o.listsInText))
	t.fact("not yours", t.notYours())
	t.hiddenFailures()
	for i, e := range printed {
		t.entry(i+1, e)
	}
	t.beyondCap(entries[len(printed):])
	t.overruns()
	t.growth()
	t.retainers()
	t.inventories()
	t.accesses()
	t.leftovers()
	t.debugHint(printed)
	t.next(entries, len(printed))
	return nil
}

// line is the only way that text reaches the report, so that all of it is made printable.
func (t *textReport) line(spans ...span) {
	for _, s := range spans {
		t.out.WriteString(s.render(t.options.colour))
	}
	t.out.WriteByte('\n')
}

func (t *textReport) fact(name, text string) {
	if text != "" {
		t.line(span{dim, name + ": " + text})
	}
}

func (t *textReport) verdict() {
	colour := red
	switch t.run.Verdict {
	case model.Clean:
		colour = green
	case model.Incomplete:
		colour = yellow
	}
	spans := []span{{plain, "memtrack: "}, {colour, t.word()}, {plain, "  "}, {bold, t.headline()}}
	if command := t.command(); command != "" {
		spans = append(spans, span{plain, "  (" + command + ")"})
	}
	t.line(spans...)
}

func (t *textReport) problems(colour style, name string, problems []string) {
	t.capped(distinct(problems), func(problem string) { t.line(span{colour, name + ":"}, span{plain, " " + problem}) })
}

// capped prints the items up to the cap, and counts the rest.
func (t *textReport) capped(items []string, printItem func(string)) {
	count := t.options.limit(len(items))
	for _, item := range items[:count] {
		printItem(item)
	}
	if rest := len(items) - count; rest > 0 {
		t.line(span{dim, fmt.Sprintf("  ... %s more (--max-entries all lists them)", commas(uint64(rest)))})
	}
}

// heap gives the counts of the user's processes. Peaks do not add up, so it gives the highest.
func (t *textReport) heap() {
	var allocations, frees, allocated, live, peak amount
	var dropped uint64
	for _, p := range t.run.Processes {
		dropped += p.DroppedEvents
		if !p.Own {
			continue
		}
		var intervals model.ProcessIntervals
		if p.Intervals != nil {
			intervals = *p.Intervals
		}
		allocations.add(p.Allocations, &intervals.Allocations)
		frees.add(p.Frees, &intervals.Frees)
		allocated.add(p.AllocatedBytes, &intervals.AllocatedBytes)
		if p.End != model.Execed {
			live.add(p.LiveBytes, &intervals.LiveBytes)
		}
		if p.PeakBytes > peak.value {
			peak = amount{}
			peak.add(p.PeakBytes, &intervals.PeakBytes)
		}
	}
	scope := ""
	if t.own > 1 {
		scope = " of " + plural(t.own, "process")
	}
	switch {
	case t.own == 0:
	case t.run.Sampled():
		t.fact("heap"+scope, "one sample per "+size(t.run.SampleInterval)+" allocated; ~ marks an estimate")
		t.estimate("allocations", allocations, commas)
		t.estimate("frees", frees, commas)
		t.estimate("allocated", allocated, size)
		t.estimate("peak", peak, size)
		t.estimate("in use at end", live, size)
	default:
		t.fact("heap"+scope, fmt.Sprintf("%s (%s), %s, peak %s, %s left",
			plural(allocations.value, "allocation"), size(allocated.value), plural(frees.value, "free"), size(peak.value), size(live.value)))
	}
	if dropped > 0 {
		t.line(span{yellow, "dropped:"}, span{plain, " " + plural(dropped, "event") + ", which the figures leave out"})
	}
}

func (t *textReport) estimate(name string, a amount, unit func(uint64) string) {
	text := fmt.Sprintf("  %-13s %14s", name, "~"+unit(a.value))
	if interval := a.interval(unit); interval != "" {
		text += "  95% interval: " + interval
	}
	t.line(span{dim, text})
}

// hiddenFailures keeps --show from hiding why the run failed.
func (t *textReport) hiddenFailures() {
	hidden := selectLeaks(t.run, func(leak *model.Leak) bool { return leak.Gating && !t.options.listsInText(leak) })
	var kinds []string
	for _, leak := range hidden {
		kinds = append(kinds, string(leak.Kind))
	}
	if hidden != nil {
		t.line(span{plain, fmt.Sprintf("failing but not listed: %s (--show %s)", t.count(hidden), strings.Join(distinct(kinds), ","))})
	}
}

func (t *textReport) entry(number int, e *entry) {
	const idColumn = 58
	colour, title := yellow, e.words(t.run.Sampled())+", "+kindWords(e.first.Kind)
	if e.first.Gating {
		colour = red
	} else if t.run.Verdict == model.Leaks {
		title += " (allowed)"
	}
	tag := fmt.Sprintf("[%d]", number)
	spans := []span{{colour, tag}, {plain, " "}, {bold, title}}
	if e.first.Fingerprint != "" {
		gap := strings.Repeat(" ", max(2, idColumn-len(tag)-len(title)))
		spans = append(spans, span{plain, gap}, span{dim, "id " + e.first.Fingerprint})
	}
	t.line()
	t.line(spans...)
	for _, detail := range t.details(e) {
		t.line(span{plain, "    " + detail})
	}
	t.stack(e.first.Stack, e.first.StackCut)
	t.heldBy(e.first.HeldBy)
	if generate := t.options.GenSuppressions; generate != nil {
		for _, line := range printableLines(generate(*e.first)) {
			t.line(span{plain, line})
		}
	}
}

func (t *textReport) stack(stack []model.Frame, cut bool) {
	rows := stackRows(&model.Leak{Stack: stack, StackCut: cut}, t.options.Full)
	t.folded = t.folded || slices.ContainsFunc(rows, func(r row) bool { return r.frames > 1 })
	for _, line := range stackLines(rows, t.repo, t.options.Full, true) {
		t.line(line)
	}
}

func (t *textReport) beyondCap(rest []*entry) {
	if len(rest) == 0 {
		return
	}
	var total tally
	for _, e := range rest {
		total.bytes.value += e.bytes.value
		total.blocks.value += e.blocks.value
	}
	t.line()
	t.line(span{plain, fmt.Sprintf("... %s, %s (--max-entries all lists them)", plural(len(rest), "more entry"), total.words(t.run.Sampled()))})
}

// leftovers lists what the baseline and the suppression files hold in vain.
func (t *textReport) leftovers() {
	list := func(title string, items []string) {
		if len(items) > 0 {
			t.line()
			t.line(span{bold, title})
			t.capped(items, func(item string) { t.line(span{plain, "  " + item}) })
		}
	}
	var unmet, unused []string
	for _, entry := range t.run.UnmetBaseline {
		unmet = append(unmet, unmetWords(entry))
	}
	for _, entry := range t.run.UnusedSuppressions {
		unused = append(unused, fmt.Sprintf("%s:%d  %s", t.repo.display(entry.File), entry.Line, entry.Name))
	}
	list(plural(len(unmet), "baseline entry")+" not met (fixed, or not reached by this run):", unmet)
	list(plural(len(unused), "suppression")+" not used:", unused)
}

// debugHint names the modules whose lack of line numbers keeps the report from pointing at a line.
func (t *textReport) debugHint(printed []*entry) {
	var modules []string
	for _, e := range printed {
		if at := slices.IndexFunc(e.first.Stack, isOwn); at >= 0 && !hasLine(e.first.Stack[at]) && e.first.Stack[at].Module != "" {
			modules = append(modules, filepath.Base(e.first.Stack[at].Module))
		}
	}
	if modules != nil {
		t.line()
		t.line(span{bold, "Hint:"}, span{plain, " no debug info in " + strings.Join(distinct(modules), ", ") + ", so no source lines."})
		t.line(span{plain, "  Build with -g and do not strip, or install the debug symbols."})
	}
}

func (t *textReport) next(entries []*entry, printed int) {
	if len(entries) == 0 {
		return
	}
	var tips [][2]string
	if t.folded {
		tips = append(tips, [2]string{"every frame", "--full-stacks"})
	}
	if first := entries[0].first; first.Gating {
		if first.FirstThread != 0 && !t.run.Sampled() {
			tips = append(tips, [2]string{"stop at [1]", fmt.Sprintf("--break-at %d:%d, under a debugger", first.FirstThread, first.FirstAllocation)})
		}
		tips = append(tips, [2]string{"accept for now", "--write-baseline FILE, and from then on --baseline FILE"})
		if t.options.GenSuppressions == nil {
			tips = append(tips, [2]string{"or suppress", "--gen-suppressions prints entries for --suppressions FILE"})
		}
	}
	if tips != nil && t.options.QuietWhenClean {
		tips = append(tips, [2]string{"with LD_PRELOAD", "a flag is a variable, as in MEMTRACK_MAX_ENTRIES=all"})
	}
	advice := advise(entries, printed)
	if advice == "" && tips == nil {
		return
	}
	t.line()
	if advice != "" {
		t.line(span{bold, "Next:"}, span{plain, " " + advice})
	}
	for _, tip := range tips {
		t.line(span{dim, fmt.Sprintf("  %-17s%s", tip[0]+":", tip[1])})
	}
}

// advise picks the printed leak whose fix frees the most. An indirect leak goes when its holder is freed.
func advise(entries []*entry, printed int) string {
	best, bestBytes, total := -1, uint64(0), uint64(0)
	for i, e := range entries {
		if e.first.Gating != entries[0].first.Gating || !isLost(e.first) {
			continue
		}
		total += e.bytes.value
		freed := e.bytes.value + e.indirectBytes
		if i < printed && e.first.Kind == model.Definite && len(e.first.Stack) > 0 && (best < 0 || freed > bestBytes) {
			best, bestBytes = i, freed
		}
	}
	if best < 0 {
		return ""
	}
	frame := entries[best].first.Stack[culprit(entries[best].first.Stack)]
	where := label(frame)
	if hasLine(frame) {
		where = place(frame, filepath.Base)
	}
	if entries[best].indirectBytes > 0 {
		where += " allocates, and what that holds."
	} else {
		where += " allocates."
	}
	if len(entries) == 1 {
		return "free what " + where
	}
	share := ""
	if bestBytes < total && bestBytes >= total/100+1 {
		share = fmt.Sprintf(", %d%% of the bytes", min(99, int(100*float64(bestBytes)/float64(total))))
	}
	return fmt.Sprintf("start with [%d]%s. Free what %s", best+1, share, where)
}
