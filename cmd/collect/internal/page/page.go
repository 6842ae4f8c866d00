// Package page writes the html report: one file that holds its data, its style and its scripts, and works offline.
//
// Go words all that does not depend on what the reader clicks, and hands it to the scripts of web/ as a [document].
// Those make elements and text nodes, never markup, so a name can hold anything.
package page

import (
	"io"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// Write writes the page of a run.
func Write(w io.Writer, run *model.Run, o report.Options) error {
	b := newBuilder(run, o)
	word, headline := b.words.Verdict()
	d := &document{Sampled: run.Sampled(), Findings: b.findings(), Sections: b.runSections()}
	d.Errors, d.Warnings = b.problems()
	d.Notes = b.notes()
	d.Processes, d.First = b.processes(), b.firstProcess()
	d.Stacks = b.encodeStacks()
	return writeFile(w, heading{word, headline, b.words.Command()}, d)
}

// A builder turns one run into the parts of a document.
type builder struct {
	run     *model.Run
	options report.Options
	words   *report.Wording
	stacks  *tree
	teller  report.Teller
	// quoted holds the frames of stacks whose source line the page shows.
	quoted map[int32]bool
}

func newBuilder(run *model.Run, o report.Options) *builder {
	return &builder{run: run, options: o, words: report.NewWording(run, o), stacks: newTree(), quoted: make(map[int32]bool)}
}

// text is the way by which a stranger's string reaches the page.
func text(s string) string { return report.PrintableWords(s) }

// texts drops the empty ones.
func texts(all ...string) (kept []string) {
	for _, s := range all {
		if s != "" {
			kept = append(kept, text(s))
		}
	}
	return kept
}

// size and count mark the estimates of a sampled run.
func (b *builder) size(bytes uint64) string { return b.words.About() + report.SizeWords(bytes) }
func (b *builder) count(n uint64) string    { return b.words.About() + report.CountWords(n) }

func (b *builder) amount(a model.Amount) string {
	return b.size(a.Bytes) + " in " + b.words.About() + b.words.Plural(a.Blocks, "block")
}

func (b *builder) problems() (errors, warnings []string) {
	errors, warnings = b.words.Problems()
	var dropped uint64
	for _, p := range b.run.Processes {
		dropped += p.DroppedEvents
	}
	if dropped > 0 {
		warnings = append(warnings, "the figures leave out "+b.words.Plural(dropped, "dropped event"))
	}
	return texts(errors...), texts(warnings...)
}

func (b *builder) notes() (notes []string) {
	if b.run.Sampled() {
		notes = append(notes, "Sampled once per "+report.SizeWords(b.run.SampleInterval)+" allocated: ~ marks an estimate.")
	}
	notCounted, notYours := b.words.Unlisted()
	if notCounted != "" {
		notes = append(notes, "Not counted: "+notCounted)
	}
	if notYours != "" {
		notes = append(notes, "Not yours: "+notYours)
	}
	return texts(notes...)
}
