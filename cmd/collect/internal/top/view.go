package top

import (
	"errors"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"memtrack/internal/base/lists"
	"memtrack/internal/report/text"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A style is the parameters of a terminal's Select Graphic Rendition sequence.
type style string

const (
	plain    style = ""
	bold     style = "1"
	dim      style = "2"
	selected style = "7"
	warning  style = "33"
)

// A line is one line of the screen. Its text must already be printable.
type line struct {
	style style
	text  string
}

// A layout gives the heights of the list and of the stack, not counting their titles.
type layout struct{ list, stack int }

const (
	headerLines = 3
	// minSplitHeight is the minimum height at which the list and the stack share the screen.
	minSplitHeight = 10
	maxStackHeight = 16
)

func (s *screen) layout() layout {
	const titleAndKeys = 2
	room := max(1, s.height-headerLines-titleAndKeys)
	switch {
	case s.zoomed:
		return layout{stack: room}
	case s.watched == 0 || room < minSplitHeight:
		return layout{list: room}
	}
	stack := min(room*2/5, maxStackHeight)
	return layout{list: room - stack - 1, stack: stack}
}

func (s *screen) View() tea.View {
	lines, room := s.header(), s.layout()
	if room.list > 0 {
		lines = append(lines, fill(s.list(room.list), 1+room.list)...)
	}
	if room.stack > 0 {
		lines = append(lines, fill(s.stackPane(), 1+room.stack)...)
	}
	lines = append(fill(lines, max(0, s.height-1)), line{dim, s.help()})
	view := tea.NewView(strings.Join(lists.Map(lines, s.paint), "\n"))
	view.AltScreen = true
	return view
}

// fill cuts or pads lines to count.
func fill(lines []line, count int) []line {
	return append(lines, make([]line, count)...)[:count]
}

func (s *screen) paint(l line) string {
	text := ansi.Truncate(l.text, s.width, "...")
	if l.style == selected {
		text += strings.Repeat(" ", max(0, s.width-ansi.StringWidth(text)))
	}
	if l.style == plain || !s.colour {
		return text
	}
	return "\x1b[" + string(l.style) + "m" + text + "\x1b[0m"
}

func (s *screen) header() []line {
	switch {
	case s.watched == 0:
		return []line{{bold, fmt.Sprintf("tracked processes: %d", len(s.processes))}, {}, s.status()}
	case s.heap == nil:
		return []line{{bold, fmt.Sprint("pid ", s.watched)}, {}, s.status()}
	}
	return []line{{bold, s.heap.title()}, {plain, s.heap.totals()}, s.status()}
}

// status returns the most urgent message, if there is any.
func (s *screen) status() line {
	switch {
	case errors.Is(s.lastErr, errEnded) && s.heap != nil:
		return line{warning, "The process has ended. This is the last that was seen of it."}
	case s.lastErr != nil:
		return line{warning, words.Printable(s.lastErr.Error())}
	case s.paused:
		return line{warning, "Paused; space goes on."}
	case s.heap == nil:
		return line{}
	case len(s.heap.problems) > 0:
		return line{warning, words.Printable(s.heap.problems[0])}
	}
	return line{warning, s.heap.steady()}
}

func (s *screen) list(room int) []line {
	var titles string
	var texts []string
	switch {
	case s.watched == 0:
		titles, texts = processTable(window(s.processes, s.scroll, room))
	case s.heap == nil:
		return nil
	default:
		titles, texts = s.heap.table(window(s.rows, s.scroll, room), s.order, s.width)
	}
	lines := []line{{bold, " " + titles}}
	for i, text := range texts {
		switch at := s.scroll + i; {
		case at == s.cursor:
			lines = append(lines, line{selected, ">" + text})
		case s.watched != 0 && s.rows[at].Growth > 0:
			lines = append(lines, line{warning, " " + text})
		default:
			lines = append(lines, line{plain, " " + text})
		}
	}
	return lines
}

func window[T any](items []T, first, count int) []T {
	return items[min(first, len(items)):min(first+count, len(items))]
}

func (s *screen) stackLines() []string {
	return text.OriginLines(s.rows[s.cursor].Stacks[s.stack], view.Options{Full: s.zoomed})
}

func (s *screen) stackPane() []line {
	if len(s.rows) == 0 {
		return nil
	}
	stacks := s.rows[s.cursor].Stacks
	stack, texts := stacks[s.stack], s.stackLines()
	title := fmt.Sprintf("-- stack %d of %d: %s live, %s allocated ", s.stack+1, len(stacks),
		s.heap.size(stack.Live.Bytes), s.heap.size(stack.Allocated.Bytes))
	lines := []line{{dim, title + strings.Repeat("-", max(0, s.width-len(title)))}}
	if s.zoomed {
		texts = window(texts, s.stackScroll, len(texts))
	}
	for _, text := range texts {
		if strings.HasPrefix(text, "  >") {
			lines = append(lines, line{bold, text})
		} else {
			lines = append(lines, line{plain, text})
		}
	}
	return lines
}

func (s *screen) help() string {
	switch {
	case s.watched == 0:
		return "q quit  up/down choose  enter show its sites"
	case s.zoomed:
		return "q quit  esc back  up/down scroll  left/right other stacks"
	}
	return "q quit  s sort  enter stack  left/right other stacks  +/- callers  p processes  space pause"
}
