package page

import (
	_ "embed"
	"fmt"
	"html/template"
	"strings"

	"memtrack/internal/base/units"
)

//go:embed web/plain.html
var plainMarkup string

// writePlain returns the report that a reader sees where scripts are forbidden. A server that forbids them often
// forbids the style sheet too, so the markup reads well without it.
func writePlain(d *document) (string, error) {
	parsed, err := template.New("plain").Funcs(template.FuncMap{
		"lines": d.Stacks.lines, "marked": d.Stacks.markedLines, "bounded": bounded,
	}).Parse(plainMarkup)
	var markup strings.Builder
	if err == nil {
		err = parsed.Execute(&markup, d)
	}
	if err != nil {
		return "", fmt.Errorf("write the page's plain report: %w", err)
	}
	return markup.String(), nil
}

// A plainList is a list of findings of which the first few have whole stacks, and the others only their marked lines.
type plainList struct {
	Whole, Brief []finding
	Note         string
}

// bounded keeps the plain report small, because a browser parses it even where the scripts then replace it.
func bounded(findings []finding) plainList {
	const maxWhole = 50
	whole, listed := min(len(findings), maxWhole), min(len(findings), maxFindings)
	list := plainList{Whole: findings[:whole], Brief: findings[whole:listed]}
	if rest := len(findings) - listed; rest > 0 {
		list.Note = "The scripts list " + units.Plural(rest, "more entry") + "."
	}
	return list
}

// lines gives a stack as text, with the source of the marked frame beneath that frame.
func (s *stacks) lines(shown *stack) string {
	var lines []string
	isMarked := false
	for _, row := range shown.Rows {
		switch {
		case row.Note != "":
			lines = append(lines, "  "+row.Note)
		case row.Frame == shown.Culprit && !isMarked:
			lines, isMarked = append(lines, s.markedLines(shown)), true
		default:
			lines = append(lines, "  "+s.line(row.Frame))
		}
	}
	return strings.Join(lines, "\n")
}

func (s *stacks) markedLines(shown *stack) string {
	lines := "> " + s.line(shown.Culprit)
	if f := s.Frames[shown.Culprit]; f.Stale {
		lines += "\n>     " + f.Source + "\n>     (the file is newer than the build, so the line may have moved)"
	} else if f.Source != "" {
		lines += "\n>     " + f.Source
	}
	return lines
}

func (s *stacks) line(frame int32) string {
	f := s.Frames[frame]
	return strings.TrimSpace(s.Functions[f.Function].Name + "  " + f.Place)
}
