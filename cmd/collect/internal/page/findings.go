package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// maxFindings bounds each list of stacks, unless --max-entries asks for more.
const maxFindings = 1000

func (b *builder) maxFindings() int {
	if b.options.MaxEntries < 0 {
		return math.MaxInt
	}
	return max(maxFindings, b.options.MaxEntries)
}

// sectionOf returns a section of the blocks that hold something, or none.
func sectionOf(title string, blocks ...block) []section {
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		return b.Findings == nil && b.Chart == nil && b.Layout == nil && (b.Table == nil || b.Table.Rows == nil)
	})
	if len(blocks) == 0 {
		return nil
	}
	return []section{{title, blocks}}
}

// findings returns what can fail a run.
func (b *builder) findings() []section {
	return slices.Concat(sectionOf("Leaks", b.leaks()), sectionOf("Budgets", b.overruns()...), sectionOf("Growth", b.loopGrowth()))
}

func (b *builder) runSections() []section { return sectionOf("Accesses", b.accesses()...) }

func gatingTone(gating bool) tone {
	if gating {
		return bad
	}
	return warn
}

func inSpace(space string) string {
	if space == "" {
		return ""
	}
	return "objects of the pool " + space
}

func (b *builder) leaks() (list block) {
	leaks, rest := b.words.Leaks(b.maxFindings())
	for _, leak := range leaks {
		f := finding{
			Title: leak.Title, Tone: gatingTone(leak.Gating), ID: text(leak.Fingerprint),
			Details: texts(append(leak.Details, inSpace(leak.Space))...), Stack: b.stack(leak.Stack, leak.StackCut), Chain: b.chain(leak.HeldBy),
		}
		if leak.Kind == model.Reachable && !leak.Gating {
			f.Tone = ""
		} else if !leak.Gating && b.run.Verdict == model.Leaks {
			f.Title += " (allowed)"
		}
		list.Findings = append(list.Findings, f)
	}
	if rest != "" {
		list.Note = "Not listed: " + rest + " (--max-entries all lists them)."
	}
	return list
}

func (b *builder) overruns() (blocks []block) {
	for _, o := range b.run.Overruns {
		title := fmt.Sprintf("A peak of %s is over the budget of %s", b.size(o.Actual), report.SizeWords(o.Limit))
		if o.Budget == model.AllocationsBudget {
			title = fmt.Sprintf("%s allocations are over the budget of %s", b.count(o.Actual), report.CountWords(o.Limit))
		}
		over := block{Title: text(title + " " + b.words.Whose(o.Process)), Findings: []finding{}}
		for _, s := range o.Sites {
			used := s.Bytes
			if o.Budget == model.AllocationsBudget {
				used = s.Blocks
			}
			over.Findings = append(over.Findings, finding{
				Title: b.amount(model.Amount{Bytes: s.Bytes, Blocks: s.Blocks}) + ", " + percent(used, o.Actual),
				Tone:  bad, ID: text(s.Fingerprint), Stack: b.stack(s.Stack, false),
			})
		}
		blocks = append(blocks, over)
	}
	return blocks
}

func (b *builder) loopGrowth() (list block) {
	listed := slices.DeleteFunc(slices.Clone(b.run.Growth), func(g model.Growth) bool { return !g.Gating && !g.Own })
	for _, g := range listed[:min(len(listed), b.maxFindings())] {
		rate := b.size(uint64(math.Round(g.BytesPerIteration)))
		if g.BytesPerIteration < 10 {
			rate = b.words.About() + strconv.FormatFloat(g.BytesPerIteration, 'g', 2, 64) + " B"
		}
		f := finding{
			Title: text(rate + " more each iteration of " + g.Loop), Tone: gatingTone(g.Gating), ID: text(g.Fingerprint),
			Details: texts(b.size(g.LiveBytes)+" live after "+b.words.Plural(g.Iterations, "iteration"), b.words.Whose(g.Process), inSpace(g.Space)),
			Stack:   b.stack(g.Stack, g.StackCut), Chain: b.chain(g.HeldBy),
		}
		if g.SuppressedBy != "" {
			f.Tone, f.Details = "", append(f.Details, text("suppressed by "+g.SuppressedBy))
		}
		list.Findings = append(list.Findings, f)
	}
	if rest := len(listed) - len(list.Findings); rest > 0 {
		list.Note = "Not listed: " + b.words.Plural(uint64(rest), "slower site") + " (--max-entries all lists them)."
	}
	return list
}

// steadyGrowth lists the fastest of the stacks that grow with time. The table of sites has them all.
func (b *builder) steadyGrowth(s source) block {
	const most = 20
	var growing []site
	index := make(map[siteKey]int)
	for _, row := range s.sites() {
		if row.growth == 0 {
			continue
		}
		if at, known := index[siteKey{row.call, row.space}]; known {
			growing[at].add(row)
		} else {
			index[siteKey{row.call, row.space}], growing = len(growing), append(growing, row)
		}
	}
	slices.SortStableFunc(growing, func(a, b site) int { return cmp.Compare(b.growth, a.growth) })
	list := block{Note: "The live bytes of these sites kept rising after the warm-up, whether or not the program can still reach them."}
	for _, row := range growing[:min(len(growing), most)] {
		list.Findings = append(list.Findings, finding{
			Title: b.size(row.growth) + " more each second", Tone: warn,
			Details: texts(b.amount(row.now[live])+" live at the end", inSpace(row.space)), Stack: b.stack(s.profile.Stack(row.call)),
		})
	}
	return list
}
