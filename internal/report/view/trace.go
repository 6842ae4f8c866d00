package view

import (
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// A Trace is one of a leak's stacks, laid out, with the lines that go around it. Those are not yet printable.
type Trace struct {
	// Heading may be empty.
	Heading string
	Rows    []Row
	Notes   []string
	// Command, if set, follows the notes on a line of its own, so that it can be pasted into a shell.
	Command string
}

// Below returns the lines under the rows, for the formats that are plain text.
func (t Trace) Below() []string {
	if t.Command == "" {
		return t.Notes
	}
	return append(slices.Clip(t.Notes), "  "+t.Command)
}

// Traces lays out a leak's stacks. If its place of loss is known, that comes first and has the only marked row.
func Traces(leak *model.Leak, full bool) []Trace {
	traces := tracesOf(leak, full)
	for i := 0; i < len(traces) && leak.Test != "" && !full; i++ {
		traces[i].Rows = foldRunner(traces[i].Rows)
	}
	return traces
}

// foldRunner folds the outer frames that have no source lines. In a test's stack those are the framework's, which look
// like the user's own when it is linked statically.
func foldRunner(rows []Row) []Row {
	const minRows = 3
	kept, frames := len(rows), 0
	for ; kept > 0 && !rows[kept-1].Frame.HasLine() && !rows[kept-1].Marked; kept-- {
		if row := rows[kept-1]; row.Note == "" || row.Folded > 0 {
			frames += max(1, row.Folded)
		}
	}
	if kept == 0 || !rows[kept-1].Frame.HasLine() || len(rows)-kept < minRows {
		return rows
	}
	return append(rows[:kept], Row{Note: "... " + units.Plural(frames, "frame") + " that ran the test", Folded: frames})
}

func tracesOf(leak *model.Leak, full bool) []Trace {
	loss := leak.LostAt
	if !loss.IsPlaced() {
		return []Trace{{Rows: Rows(leak.Stack, leak.StackCut, full), Notes: ReferenceLines(loss)}}
	}
	return []Trace{
		{
			Heading: LossPhrase(leak), Rows: rowsMarking(loss.Stack, loss.Blamed(nil), false, full),
			Notes: ReferenceLines(loss),
		},
		{Heading: "allocated by", Rows: allocationRows(leak, full)},
	}
}

// allocationRows marks nothing. Unless full is set, it folds the functions that only passed the block on.
func allocationRows(leak *model.Leak, full bool) (rows []Row) {
	stack, blamed := leak.Stack, model.Blame{}.Frame(leak.Stack)
	if blamed > 1 && !full {
		rows = append(rows, Row{Note: wrappersNote(stack[:blamed]), Folded: blamed})
		stack, blamed = stack[blamed:], 0
	}
	return append(rows, Unmarked(rowsMarking(stack, blamed, leak.StackCut, full))...)
}

// Unmarked takes the mark off some rows, and returns them. An entry has only one marked line.
func Unmarked(rows []Row) []Row {
	for i := range rows {
		rows[i].Marked = false
	}
	return rows
}

// wrappersNote names the allocation function, what the user's code called, and the user's functions.
func wrappersNote(frames []model.Frame) string {
	const maxNames = 8
	var names []string
	for i, frame := range frames {
		if i == 0 || frame.Own || i == len(frames)-1 || frames[i+1].Own {
			names = append(names, words.Label(frame))
		}
	}
	names = lists.Distinct(names)
	if len(names) > maxNames {
		names = slices.Replace(names, maxNames/2, len(names)-maxNames/2, "...")
	}
	return fmt.Sprintf("... %s (%s)", units.Plural(len(frames), "frame"), strings.Join(names, ", "))
}

// TraceLines returns the printable lines of some traces, for the formats that have no styles.
func TraceLines(traces []Trace, repo *Repository, full bool) (lines []string) {
	indented := func(text string) string { return "    " + words.Printable(text) }
	for _, trace := range traces {
		if trace.Heading != "" {
			lines = append(lines, indented(trace.Heading))
		}
		lines = slices.Concat(lines, Lines(trace.Rows, repo, full), lists.Map(trace.Below(), indented))
	}
	return lines
}
