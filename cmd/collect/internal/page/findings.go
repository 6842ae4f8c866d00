package page

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// maxFindings bounds each list of stacks, unless --max-entries asks for more.
const maxFindings = 1000

// limit returns how many of count entries a list may show.
func (b *builder) limit(count int) int { return max(min(count, maxFindings), b.options.Limit(count)) }

// notListed is the note under a list that leaves entries out.
func notListed(what string) string { return "Not listed: " + what + " (--max-entries all lists them)." }

// sectionOf returns a section of the blocks that are not empty, or no section if all are.
func sectionOf(title string, blocks ...block) []section {
	blocks = slices.DeleteFunc(blocks, func(b block) bool {
		return b.Findings == nil && b.Chart == nil && b.Layout == nil && (b.Table == nil || b.Table.Rows == nil)
	})
	if len(blocks) == 0 {
		return nil
	}
	return []section{{title, blocks}}
}

// findings returns a section for each class of finding other than leaks.
func (b *builder) findings() (sections []section) {
	isListed := func(f model.Finding) bool { return f.Common().Gating || f.Common().Own }
	for _, class := range model.OtherClasses() {
		listed := b.run.FindingsOf(class, isListed)
		if class.PerProcess {
			sections = append(sections, sectionOf(class.Section, b.processFindings(listed)...)...)
		} else {
			sections = append(sections, sectionOf(class.Section, b.stackFindings(class, listed))...)
		}
	}
	return sections
}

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

func (b *builder) describe(f model.Finding) model.Description {
	return f.Describe(model.Wording{Medium: model.OnPage, Mark: b.mark})
}

// card returns what the page shows of a finding, but for its stacks.
func (b *builder) card(common model.CommonFields, d model.Description) finding {
	// Some descriptions name the pool themselves.
	namesPool := func(detail string) bool { return strings.Contains(detail, strconv.Quote(common.Space)) }
	if !slices.ContainsFunc(d.Details, namesPool) {
		d.Details = append(d.Details, inSpace(common.Space))
	}
	return finding{
		Title: printable(d.Title), Tone: gatingTone(common.Gating), ID: printable(common.Fingerprint),
		Details: printables(d.Details...), Chain: chainOf(common.HeldBy),
	}
}

// only returns the traces of a finding that has one stack.
func (b *builder) only(frames []model.Frame, cut bool) []trace {
	return []trace{{Stack: b.stacks.show(frames, cut)}}
}

// failure returns the trace of the allocation that was made to fail, if the entry shows it.
func (b *builder) failure(f *view.Failure) []trace {
	return lists.Map(f.Traces(b.options.Full), func(t view.Trace) trace {
		return trace{
			Heading: printable(t.Heading), Notes: printables(t.Notes...), Command: printable(t.Command),
			Stack: b.stacks.showRows(f.Stack, false, view.MarkedFailure(f.Injection), t.Rows),
		}
	})
}

// stackFindings lists findings of one class that each have a stack.
func (b *builder) stackFindings(class *model.Class, findings []model.Finding) (list block) {
	count := b.limit(len(findings))
	for _, f := range findings[:count] {
		common, d := f.Common(), b.describe(f)
		card := b.card(common, d)
		card.Whose, card.Traces = b.whose(common.Process), b.only(common.Stack, common.StackCut)
		if common.SuppressedBy != "" {
			card.Tone = ""
			card.Details = append(card.Details, printable("suppressed by "+common.SuppressedBy))
		}
		list.Findings = append(append(list.Findings, card), b.parts(d.Parts, card.Tone)...)
	}
	if rest := len(findings) - count; rest > 0 {
		list.Note = notListed(units.Plural(rest, cmp.Or(class.PageNoun, class.Noun)))
	}
	return list
}

// processFindings gives a block to each finding that is about a whole process.
func (b *builder) processFindings(findings []model.Finding) (blocks []block) {
	for _, f := range findings {
		common, d := f.Common(), b.describe(f)
		title := printable(d.Title + " " + b.summary.Whose(common.Process))
		blocks = append(blocks, block{Title: title, Findings: b.parts(d.Parts, gatingTone(common.Gating))})
	}
	return blocks
}

// parts never returns nil, which would make sectionOf drop the block.
func (b *builder) parts(parts []model.Part, look tone) []finding {
	return lists.Map(parts, func(part model.Part) finding {
		return finding{
			Title: printable(part.Title), Tone: look, ID: printable(part.Fingerprint), Traces: b.only(part.Stack, false),
		}
	})
}
