package page

import (
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"memtrack/internal/base/units"
)

//go:embed web/plain.html
var plainMarkup string

// writePlain returns the report that a reader sees where scripts are forbidden. A server that forbids them often
// forbids the style sheet too, so the markup reads well without it.
func writePlain(d *document) (string, error) {
	parsed, err := template.New("plain").Funcs(template.FuncMap{
		"lines": d.Stacks.lines, "culprit": d.Stacks.culpritLines, "bounded": bounded,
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

// lines gives a stack as text, with the source of its culprit. Only one stack of a finding is marked.
func (s *stacks) lines(shown *stack, marked bool) string {
	culprit := slices.Index(shown.Rows, stackRow{Frame: shown.Culprit})
	lines := make([]string, len(shown.Rows))
	for i, row := range shown.Rows {
		switch {
		case row.Note != "":
			lines[i] = "  " + row.Note
		case i == culprit:
			lines[i] = s.culpritLines(shown, marked)
		default:
			lines[i] = "  " + s.line(row.Frame)
		}
	}
	return strings.Join(lines, "\n")
}

func (s *stacks) culpritLines(shown *stack, marked bool) string {
	f, lines, margin := s.Frames[shown.Culprit], []string{s.line(shown.Culprit)}, "  "
	if f.Source != "" {
		lines = append(lines, "    "+f.Source)
	}
	if f.Stale {
		lines = append(lines, "    (the file is newer than the build, so the line may have moved)")
	}
	if marked {
		margin = "> "
	}
	return margin + strings.Join(lines, "\n"+margin)
}

func (s *stacks) line(frame int32) string {
	f := s.Frames[frame]
	return strings.TrimSpace(s.Functions[f.Function].Name + "  " + f.Place)
}
