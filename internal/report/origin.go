package report

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// OriginName is one printable line, such as "entry_new (table.c:41)".
func OriginName(frames []model.Frame, space string) string {
	names := make([]string, len(frames))
	for i, frame := range frames {
		switch names[i] = label(frame); {
		case isHook(frame) || frame.Function == "":
		case hasLine(frame):
			names[i] += " (" + place(frame, filepath.Base) + ")"
		case strings.Contains(frame.Module, ".so"):
			names[i] += " (" + libraryName(frame.Module) + ")"
		}
	}
	name := cmp.Or(strings.Join(names, " < "), "no stack")
	if space != "" {
		name += " in pool " + space
	}
	return printable(name)
}

// originRows lays out a stack with the blamed frame marked. Unless full is set, it folds the frames inside that one.
func originRows(s model.OriginStack, full bool) []row {
	stack, blamed, cut := s.Frames()
	inner, outer := stack[:blamed], stack[blamed:]
	var rows []row
	if len(inner) > 2 && !full {
		note := "... " + plural(len(inner), "frame") + " (" + label(inner[0]) + " ... " + label(inner[len(inner)-1]) + ")"
		rows, inner = append(rows, row{note: note}), nil
	}
	for i, frame := range slices.Concat(inner, outer) {
		if rest := len(inner) + len(outer) - i; !full && i > len(inner)+maxRows && rest > 1 {
			return append(rows, row{note: "... " + plural(rest, "more frame")})
		}
		rows = append(rows, row{frame: frame, marked: i == len(inner)})
	}
	if cut {
		rows = append(rows, row{note: "... outer frames were not recorded"})
	}
	return rows
}

// OriginLines returns the stack as the text report has it, printable and with no colour.
func OriginLines(s model.OriginStack, o Options) (lines []string) {
	for _, line := range stackLines(originRows(s, o.Full), findRepository(o), o.Full, false) {
		lines = append(lines, line.render(false))
	}
	return lines
}
