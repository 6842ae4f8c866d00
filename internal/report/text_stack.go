package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"memtrack/internal/model"
)

const (
	nameColumn = 44 // Longer names lose their parameters, and do not widen the column.
	maxSource  = 100
	maxRows    = 12 // Of a stack, after the frame that the user is pointed at.
	maxCycle   = 4  // The most functions in a recursion that is folded.
)

// A row is one line of a stack: a frame, or a note that stands for folded ones.
type row struct {
	frame  model.Frame
	marked bool
	note   string
	frames int
}

// stackRows lays out leak's stack, and unless full is set folds what the user does not need to read.
func stackRows(leak *model.Leak, full bool) []row {
	stack := leak.Stack
	mark := culprit(stack)
	foldLibraries := !full && slices.ContainsFunc(stack, isOwn)
	var rows []row
	for at, afterMark := 0, 0; at < len(stack); {
		next := row{frame: stack[at], marked: at == mark, frames: 1}
		if foreign := countForeign(stack[at:]); foldLibraries && foreign > 1 {
			next = row{note: foldedLibraries(stack[at : at+foreign]), frames: foreign}
		} else if repeated := countRepeats(stack, at); !full && at > mark && repeated > 1 {
			next = row{note: "... " + plural(repeated, "more frame") + " of this recursion", frames: repeated}
		}
		if at > mark {
			afterMark++
		}
		// The outermost frame stays, since it names the thread.
		if rest := len(stack) - 1 - at; !full && afterMark >= maxRows && rest > 1 {
			next = row{note: "... " + plural(rest, "more frame"), frames: rest}
		}
		rows = append(rows, next)
		at += next.frames
	}
	if leak.StackCut {
		rows = append(rows, row{note: "... outer frames were not recorded"})
	} else if len(stack) == 0 {
		rows = append(rows, row{note: "... no stack was recorded"})
	}
	return rows
}

func countForeign(stack []model.Frame) int {
	if own := slices.IndexFunc(stack, isOwn); own >= 0 {
		return own
	}
	return len(stack)
}

// countRepeats counts the frames, from at onwards, that only repeat the few before them.
func countRepeats(stack []model.Frame, at int) int {
	most := 0
	for period := 1; period <= min(maxCycle, at); period++ {
		count := 0
		for at+count < len(stack) && stack[at+count] == stack[at+count-period] {
			count++
		}
		most = max(most, count-count%period)
	}
	return most
}

// foldedLibraries names the ends of a run of frames: what allocated, and what the user's code called.
func foldedLibraries(frames []model.Frame) string {
	var libraries []string
	for _, frame := range frames {
		switch {
		case isHook(frame):
		case strings.Contains(frame.Module, ".so"):
			libraries = append(libraries, libraryName(frame.Module))
		default: // Code from a system header, compiled into the user's program.
			libraries = append(libraries, "library")
		}
	}
	owner := "library"
	if libraries = distinct(libraries); len(libraries) == 1 {
		owner = libraries[0]
	}
	separator := ", "
	if len(frames) > 2 {
		separator = " ... "
	}
	return fmt.Sprintf("... %d %s frames (%s%s%s)", len(frames), owner, label(frames[0]), separator, label(frames[len(frames)-1]))
}

// stackLines words rows, with the marked frame's source line if withSource is set.
func stackLines(rows []row, repo *repository, full, withSource bool) []span {
	names, width := make([]string, len(rows)), 0
	for i, r := range rows {
		if r.note != "" {
			continue
		}
		name := cmp.Or(r.frame.Function, unknownFunction)
		if !full && r.frame.Function != "" && (len(name) > nameColumn || isHook(r.frame)) {
			name = label(r.frame)
		}
		names[i] = printable(name)
		if length := utf8.RuneCountInString(names[i]); length <= nameColumn && !isHook(r.frame) {
			width = max(width, length)
		}
	}
	var lines []span
	for i, r := range rows {
		if r.note != "" {
			lines = append(lines, span{dim, "    " + r.note})
			continue
		}
		text := names[i]
		if where := place(r.frame, repo.display); where != "" {
			text = fmt.Sprintf("%-*s  %s", width, text, where)
		}
		if full && r.frame.Inlined {
			text += " (inlined)"
		}
		switch {
		case r.marked:
			lines = append(lines, span{bold, "  > " + text})
			if withSource {
				lines = append(lines, sourceLines(r.frame, repo)...)
			}
		case r.frame.Own:
			lines = append(lines, span{plain, "    " + text})
		default:
			lines = append(lines, span{dim, "    " + text})
		}
	}
	return lines
}

func sourceLines(frame model.Frame, repo *repository) []span {
	source, newer := repo.sourceLine(frame)
	if source == "" {
		return nil
	}
	lines := []span{{bold, fmt.Sprintf("  > %6d | %s", frame.Line, shorten(source, maxSource))}}
	if newer {
		lines = append(lines, span{dim, "             (the file is newer than the build, so the line may have moved)"})
	}
	return lines
}
