// Package page writes the html report: one file that holds its data, its style and its scripts, and works offline.
//
// Go words everything that does not depend on what the reader clicks, and hands it to the scripts in web/ as a
// [document]. The scripts create elements and text nodes and never parse markup, so a name may hold anything. They
// replace a plain report, which is made from the same document for readers whose server forbids scripts.
package page

import (
	"io"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Write writes the page of a run.
func Write(w io.Writer, run *model.Run, o view.Options) error {
	summary := view.Summarise(run)
	run = summary.Run
	b := &builder{run: run, summary: summary, options: o, mark: run.Mark(), stacks: newStackTable(o)}
	b.indexes = make(map[int]int)
	for i := range run.Processes {
		b.indexes[run.Processes[i].ID] = i
	}
	d := &document{Sampled: run.Sampled(), Leaks: leakBuilder{b}.leaks(), Findings: append(defectsOf(b), b.findings()...)}
	d.Sections = sectionOf("Accesses", accessBuilder{b}.accesses()...)
	d.Errors, d.Warnings = problems(run)
	d.Notes = b.notes()
	d.Processes = processBuilder{b, lostHeaps(run)}.processes()
	d.First = firstProcess(run)
	d.Stacks = b.stacks.encode()
	word, headline := b.summary.Verdict()
	return writeFile(w, heading{word, headline, b.summary.Command()}, d)
}

// A builder holds what all parts of one run's document are made from, and makes the cards and cells that they share.
type builder struct {
	run     *model.Run
	summary *view.Summary
	options view.Options
	// mark formats the figures that are estimates in a sampled run.
	mark   units.Mark
	stacks *stackTable
	// indexes has the place in the run of each process's id.
	indexes map[int]int
}

// printable must be applied to every string from a run that reaches the page.
func printable(s string) string { return words.Printable(s) }

// printables makes strings printable, and drops the empty ones.
func printables(all ...string) (kept []string) {
	for _, s := range all {
		if s != "" {
			kept = append(kept, printable(s))
		}
	}
	return kept
}

func problems(run *model.Run) (errors, warnings []string) {
	var dropped uint64
	for _, p := range run.Processes {
		dropped += p.DroppedEvents
	}
	warnings = lists.Distinct(run.Warnings)
	if dropped > 0 {
		warnings = append(warnings, "the figures leave out "+units.Plural(dropped, "dropped event"))
	}
	return printables(lists.Distinct(run.Errors)...), printables(warnings...)
}

func (b *builder) notes() (notes []string) {
	if b.run.Sampled() {
		notes = append(notes, "Sampled once per "+units.Size(b.run.SampleInterval)+" allocated: ~ marks an estimate.")
	}
	notes = append(notes, lists.Map(b.summary.ErrorPaths(b.options), view.Fact.Sentence)...)
	if b.run.Sweep != nil {
		notes = append(notes, "The totals and the profile are those of the plain run, in which no allocation failed.")
	}
	if guards := b.summary.Guards(); guards != "" {
		notes = append(notes, "Guards: "+guards)
	}
	if notCounted := b.summary.NotCounted(b.listed(), b.options); notCounted != "" {
		notes = append(notes, "Not counted: "+notCounted)
	}
	if notYours := b.summary.NotYours(); notYours != "" {
		notes = append(notes, "Not yours: "+notYours)
	}
	return printables(notes...)
}
