package view

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

// Describe implements [model.Finding]. To the leak's own description it adds what the entry holds, and its tests.
// The place of loss is left to [LossPhrase], because it heads a stack.
func (e *Entry) Describe(w model.Wording) model.Description {
	leak := e.Leak
	if e.IndirectBlocks > 0 {
		leak.IndirectBytes = 0
	}
	d := leak.Describe(w)
	if e.IndirectBlocks > 0 {
		held := w.Mark.Size(e.IndirectBytes) + " in " + units.Count(e.IndirectBlocks) + " more"
		if w.Medium == model.InCI {
			d.Message += " It holds " + held + "."
		} else {
			d.Title += ", holding " + held
		}
	}
	if tests := e.inTests(); tests != "" {
		d.Details = slices.Insert(d.Details, 0, tests)
	}
	return d
}

// inTests gives "in test Spool.Requeue", or "" if no test is known.
func (e *Entry) inTests() string {
	const maxNames = 5
	switch count := len(e.Tests); {
	case count == 0:
		return ""
	case count == 1:
		return "in test " + e.Tests[0]
	case count > maxNames:
		return fmt.Sprintf("in tests %s and %d more", strings.Join(e.Tests[:maxNames], ", "), count-maxNames)
	}
	return "in tests " + strings.Join(e.Tests, ", ")
}

// HeldLines returns a line for each of the first few entries under e, and one that sums up the rest.
func (e *Entry) HeldLines(mark units.Mark) (lines []string) {
	const maxLines = 4
	listed := e.Holds
	if len(listed) > maxLines {
		listed = listed[:maxLines-1]
	}
	for _, held := range listed {
		origin := words.OriginName([]model.Frame{MarkedAllocation(&held.Leak)}, held.Space)
		lines = append(lines, "holds "+mark.Blocks(held.Bytes, held.Blocks)+" from "+origin)
	}
	if rest := e.Holds[len(listed):]; len(rest) > 0 {
		lines = append(lines, "holds "+Total(rest, mark)+" from "+units.Plural(len(rest), "other line"))
	}
	return lines
}

// LossPhrase says how a last pointer went, as in "lost when retitle overwrote playlist->title". The loss must be placed.
func LossPhrase(loss *model.Loss) string {
	function, holder := words.Label(loss.Stack[PlaceIn(loss.Stack)]), loss.Holder
	switch loss.How {
	case model.Overwritten:
		return "lost when " + function + " overwrote " + either(holder, "%s", "its last pointer")
	case model.HolderFreed:
		return "lost when " + function + " freed the memory in which " + either(holder, "%s held it", "its last pointer lay")
	case model.OutOfScope:
		return "lost when " + either(holder, "%s", "its last pointer") + " went out of scope in " + function
	case model.Discarded:
		return "lost when " + function + " did not store the result of a call"
	}
	return "lost in " + function
}

// Remedy says what to do about a placed loss, as in "free playlist->title before playlist.c:17 overwrites it".
func Remedy(loss *model.Loss) string {
	where := Where(loss.Stack[PlaceIn(loss.Stack)])
	if counted := loss.References; counted != nil && counted.Left > 0 {
		return "release the reference that " + either(loss.Holder, "%s", "the last pointer") + " still has at " + where +
			", or find the one that was taken and never released"
	}
	what := "free " + either(loss.Holder, "%s", "the block")
	switch loss.How {
	case model.Overwritten:
		return what + " before " + where + " overwrites the pointer"
	case model.OutOfScope:
		return what + " before " + where + ", or hand it to an owner"
	case model.Discarded:
		return "keep the result of the call at " + where + ", and free it"
	}
	return what + " before " + where
}

// either formats a holder's name, or returns the words that stand in for an unknown one.
func either(holder, format, unknown string) string {
	if holder == "" {
		return unknown
	}
	return fmt.Sprintf(format, holder)
}

// Where names a frame in a sentence: by its file and line, or else by its function.
func Where(frame model.Frame) string {
	if frame.HasLine() {
		return words.Place(frame, filepath.Base)
	}
	return words.Label(frame)
}

// ReferenceLines tells what became of a block's reference count. It returns nothing if the loss has no such count.
func ReferenceLines(loss *model.Loss) (lines []string) {
	if loss == nil || loss.References == nil {
		return nil
	}
	counted := loss.References
	title := fmt.Sprintf("%s was left at %d", either(counted.Member, "its reference count (%s)", "its reference count"),
		counted.Left)
	if len(counted.Changes) > 0 {
		title += "; the last changes, oldest first:"
	}
	lines = append(lines, title)
	for _, change := range counted.Changes {
		// The store is usually in a function such as json_incref, so its callers are what tell the changes apart.
		const maxFrames = 3
		frames := change.Stack[PlaceIn(change.Stack):]
		origin := words.OriginName(frames[:min(len(frames), maxFrames)], "")
		lines = append(lines, fmt.Sprintf("  %d -> %d  %s", change.From, change.To, origin))
	}
	return lines
}

// Unexplained returns a line for each reason why --explain could not place some of the entries, such as
// "2 leaks: the program did not allocate the block again".
func Unexplained(entries []*Entry) (lines []string) {
	var reasons []string
	counts := map[string]int{}
	for _, e := range entries {
		if e.LostAt == nil || e.LostAt.IsPlaced() {
			continue
		}
		if counts[e.LostAt.Reason] == 0 {
			reasons = append(reasons, e.LostAt.Reason)
		}
		counts[e.LostAt.Reason]++
	}
	for _, reason := range reasons {
		lines = append(lines, units.Plural(counts[reason], "leak")+either(reason, ": %s", ""))
	}
	return lines
}
