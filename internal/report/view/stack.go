package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

const (
	maxRows    = 12 // The rows of a stack that may follow the marked frame.
	maxCycle   = 4  // The functions in a recursion that is folded.
	nameColumn = 44 // A longer name loses its parameters, and does not widen the column.
)

const cutNote = "... outer frames were not recorded"

// A Row is one line of a stack: a frame, or a note in place of frames.
type Row struct {
	Frame model.Frame
	// Marked is set on the frame to blame.
	Marked bool
	Note   string
	// Folded counts the frames that the note stands for.
	Folded int
}

// Rows lays out a finding's stack. Unless full is set, it folds libraries, recursions and the far end of a deep stack.
func Rows(stack []model.Frame, cut, full bool) []Row {
	return rowsMarking(stack, model.Blame{}.Frame(stack), cut, full)
}

func rowsMarking(stack []model.Frame, mark int, cut, full bool) []Row {
	foldLibraries := !full && countForeign(stack) < len(stack)
	var rows []Row
	for at, afterMark := 0, 0; at < len(stack); {
		next := Row{Frame: stack[at], Marked: at == mark}
		// No fold may take in the marked frame.
		foldable := stack
		if at <= mark {
			foldable = stack[:mark]
		}
		if foreign := countForeign(foldable[at:]); foldLibraries && foreign > 1 {
			next = Row{Note: librariesNote(stack[at : at+foreign]), Folded: foreign}
		} else if repeated := countRepeats(foldable, at); !full && repeated > 1 {
			next = Row{Note: "... " + units.Plural(repeated, "more frame") + " of this recursion", Folded: repeated}
		}
		if at > mark {
			afterMark++
		}
		// The outermost frame stays, since it names the thread.
		if rest := len(stack) - 1 - at; !full && afterMark >= maxRows && rest > 1 {
			next = Row{Note: "... " + units.Plural(rest, "more frame"), Folded: rest}
		}
		rows = append(rows, next)
		at += max(1, next.Folded)
	}
	if cut {
		rows = append(rows, Row{Note: cutNote})
	} else if len(stack) == 0 {
		rows = append(rows, Row{Note: "... no stack was recorded"})
	}
	return rows
}

// OriginRows lays out the stack of a profile's site. Unless full is set, it folds the frames inside the blamed one,
// and the far end of a deep stack.
func OriginRows(s model.OriginStack, full bool) []Row {
	stack, blamed, cut := s.Frames()
	var rows []Row
	if blamed > 2 && !full {
		note := fmt.Sprintf("... %s (%s)", units.Plural(blamed, "frame"), ends(stack[:blamed]))
		rows = append(rows, Row{Note: note})
		stack, blamed = stack[blamed:], 0
	}
	for i, frame := range stack {
		if rest := len(stack) - i; !full && i > blamed+maxRows && rest > 1 {
			return append(rows, Row{Note: "... " + units.Plural(rest, "more frame")})
		}
		rows = append(rows, Row{Frame: frame, Marked: i == blamed})
	}
	if cut {
		rows = append(rows, Row{Note: cutNote})
	}
	return rows
}

// countForeign counts the frames before the user's first.
func countForeign(stack []model.Frame) int {
	if own := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own }); own >= 0 {
		return own
	}
	return len(stack)
}

// countRepeats counts the frames, from at onwards, that only repeat the few before them.
func countRepeats(stack []model.Frame, at int) int {
	longest := 0
	for period := 1; period <= min(maxCycle, at); period++ {
		count := 0
		for at+count < len(stack) && stack[at+count] == stack[at+count-period] {
			count++
		}
		longest = max(longest, count-count%period)
	}
	return longest
}

// librariesNote stands for a run of frames that are not the user's.
func librariesNote(frames []model.Frame) string {
	var libraries []string
	for _, frame := range frames {
		switch {
		case frame.IsHook():
		case strings.Contains(frame.Module, ".so"):
			libraries = append(libraries, frame.Library())
		default: // Code from a system header, compiled into the user's program.
			libraries = append(libraries, "library")
		}
	}
	owner := "library"
	if distinct := lists.Distinct(libraries); len(distinct) == 1 {
		owner = distinct[0]
	}
	return fmt.Sprintf("... %d %s frames (%s)", len(frames), owner, ends(frames))
}

// ends names the first and the last of some folded frames: what allocated, and what the user's code called.
func ends(frames []model.Frame) string {
	separator := ", "
	if len(frames) > 2 {
		separator = " ... "
	}
	return words.Label(frames[0]) + separator + words.Label(frames[len(frames)-1])
}

// Lines returns one printable line for each row, with the places in a column.
func Lines(rows []Row, repo *Repository, full bool) []string {
	names, width := make([]string, len(rows)), 0
	for i, row := range rows {
		if row.Note != "" {
			continue
		}
		name := cmp.Or(row.Frame.Function, words.UnknownFunction)
		if !full && row.Frame.Function != "" && (len(name) > nameColumn || row.Frame.IsHook()) {
			name = words.Label(row.Frame)
		}
		names[i] = words.Printable(name)
		if length := utf8.RuneCountInString(names[i]); length <= nameColumn && !row.Frame.IsHook() {
			width = max(width, length)
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		indent, text := "    ", cmp.Or(row.Note, names[i])
		if row.Marked {
			indent = "  > "
		}
		if where := words.Place(row.Frame, repo.Display); row.Note == "" && where != "" {
			text = fmt.Sprintf("%-*s  %s", width, text, where)
		}
		if full && row.Frame.Inlined {
			text += " (inlined)"
		}
		lines[i] = words.Printable(indent + text)
	}
	return lines
}
