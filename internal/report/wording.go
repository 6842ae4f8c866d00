package report

import (
	"memtrack/internal/model"
)

// A Wording lends the text report's words for one run to the html page, so that the two never disagree.
// What it returns may hold any bytes until it has been through [PrintableWords].
type Wording struct {
	summary summary
	options Options
	repo    *repository
}

// NewWording returns the words for run.
func NewWording(run *model.Run, o Options) *Wording {
	return &Wording{summary: summarise(run), options: o, repo: findRepository(o)}
}

// Verdict returns a word such as FAIL, and the headline that follows it.
func (w *Wording) Verdict() (word, headline string) { return w.summary.word(), w.summary.headline() }

// Command names what was run.
func (w *Wording) Command() string { return w.summary.command() }

// Problems returns the run's errors and warnings, each once.
func (w *Wording) Problems() (errors, warnings []string) {
	return distinct(w.summary.run.Errors), distinct(w.summary.run.Warnings)
}

// Unlisted words the user's leaks that [Wording.Leaks] leaves out, and those of other programs. Either may be empty.
func (w *Wording) Unlisted() (notCounted, notYours string) {
	return w.summary.notCounted(w.lists), w.summary.notYours()
}

// lists keeps every gating leak, whatever --show says.
func (w *Wording) lists(leak *model.Leak) bool { return leak.Gating || w.options.listsInText(leak) }

// A WordedLeak is the leaks that a reader sees as one.
type WordedLeak struct {
	// Leak is the largest of them.
	*model.Leak
	Title   string
	Details []string
}

// Leaks returns up to most of the leaks to list, gating ones first and then the largest, and words for the rest.
func (w *Wording) Leaks(most int) (leaks []WordedLeak, rest string) {
	run := w.summary.run
	entries := group(selectLeaks(run, w.lists), byLeak)
	var others tally
	for i, e := range entries {
		if i < most {
			leaks = append(leaks, WordedLeak{e.first, e.words(run.Sampled()) + ", " + kindWords(e.first.Kind), w.summary.details(e)})
		} else {
			others.bytes.value += e.bytes.value
			others.blocks.value += e.blocks.value
		}
	}
	if len(entries) > most {
		rest = plural(len(entries)-most, "more entry") + ", " + others.words(run.Sampled())
	}
	return leaks, rest
}

// A WordedRow is one line of a stack: a frame, or a note that stands for Folded frames.
type WordedRow struct {
	Frame  model.Frame
	Marked bool
	Note   string
	Folded int
}

// Rows lays out a stack, and folds what the user does not need to read.
func (w *Wording) Rows(stack []model.Frame, cut bool) (rows []WordedRow) {
	for _, r := range stackRows(&model.Leak{Stack: stack, StackCut: cut}, w.options.Full) {
		rows = append(rows, WordedRow{r.frame, r.marked, r.note, r.frames})
	}
	return rows
}

// Culprit returns the index of the frame to point the user at, or -1 for an empty stack.
func (*Wording) Culprit(stack []model.Frame) int { return culprit(stack) }

// IsHook reports whether frame is an allocation function.
func (*Wording) IsHook(frame model.Frame) bool { return isHook(frame) }

// Label names frame in a few words.
func (*Wording) Label(frame model.Frame) string { return label(frame) }

// Library names the module of frame, without its directory and version.
func (*Wording) Library(frame model.Frame) string { return libraryName(frame.Module) }

// Place gives frame's source line, or failing that its offset in its module.
func (w *Wording) Place(frame model.Frame) string { return place(frame, w.repo.display) }

// Source returns the text of frame's line, if that can be had, and whether the file is newer than the build.
func (w *Wording) Source(frame model.Frame) (text string, newer bool) {
	const longest = 200
	text, newer = w.repo.sourceLine(frame)
	return shorten(text, longest), newer
}

// CommandLine writes the process's arguments as a shell would read them.
func (*Wording) CommandLine(process *model.Process) string {
	const longest = 400
	return shorten(commandLine(argvOf(process)), longest)
}

// Whose names a process, or is empty when it can only be the one in the headline.
func (w *Wording) Whose(process int) string {
	return w.summary.whose(&entry{processes: []int{process}})
}

// Ending says how a process ended.
func (*Wording) Ending(process *model.Process) string {
	switch {
	case process.End == model.Running:
		return "still running"
	case process.End == model.Execed:
		return "replaced by exec"
	case process.End == model.Signaled && process.Signal != 0:
		return "killed by " + signalName(process.Signal)
	case process.End == model.Signaled:
		return "killed"
	case process.Status != nil:
		return "exit status " + commas(uint64(*process.Status))
	}
	return "exited"
}

// Plural gives "1 block" or "1,200 blocks".
func (*Wording) Plural(n uint64, noun string) string { return plural(n, noun) }

// About returns the mark of an estimate in a sampled run, and else nothing.
func (w *Wording) About() string { return about(w.summary.run.Sampled()) }

// Chain words each link of a chain of pointers, with what joins it to the one before.
func (*Wording) Chain(chain []model.Link) []string { return chainSteps(chain) }

// Site names an allocation stack by the frame that tells the most, as in "parse (main.c:12)".
func (*Wording) Site(stack []model.Frame) string { return siteNames([][]model.Frame{stack})[0] }
