// Package text renders the reports that people read in a terminal or a log.
package text

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"syscall"
	"unicode/utf8"

	"golang.org/x/term"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// A style is the parameters of a terminal's Select Graphic Rendition sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// listsAll follows the count of the entries that a list leaves out.
const listsAll = " (--max-entries all lists them)"

// WantsColour reports whether w is a terminal on which the user wants colour.
func WantsColour(w io.Writer) bool {
	file, ok := w.(syscall.Conn)
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	// Fd would put the descriptor into blocking mode, and the user's program may share it.
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	isTerminal := false
	err = raw.Control(func(fd uintptr) { isTerminal = term.IsTerminal(int(fd)) })
	return err == nil && isTerminal
}

// A span is a piece of a line. Its text may hold any bytes.
type span struct {
	style style
	text  string
}

// A printer writes the pieces that every text report is made of: lines, lists and stacks.
type printer struct {
	out     *bytes.Buffer
	options view.Options
	repo    *view.Repository
}

func newPrinter(out *bytes.Buffer, o view.Options) *printer {
	return &printer{out, o, view.FindRepository(o.SourceRoot)}
}

// line is the only way by which text reaches the report, so that all of it is made printable.
func (p *printer) line(spans ...span) {
	for _, s := range spans {
		text := words.Printable(s.text)
		if p.options.Colour && s.style != plain && text != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
		}
		p.out.WriteString(text)
	}
	p.out.WriteByte('\n')
}

// linef prints a line of one style.
func (p *printer) linef(look style, format string, args ...any) {
	p.line(span{look, fmt.Sprintf(format, args...)})
}

// paragraph prints a line after a blank one.
func (p *printer) paragraph(spans ...span) {
	p.line()
	p.line(spans...)
}

// fact prints "name: text", unless text is empty.
func (p *printer) fact(name, text string) {
	if text != "" {
		p.line(span{dim, name + ": " + text})
	}
}

func (p *printer) problems(colour style, name string, problems []string) {
	p.capped(lists.Distinct(problems), func(problem string) {
		p.line(span{colour, name + ":"}, span{plain, " " + problem})
	})
}

// capped prints the items up to the cap, and counts the rest.
func (p *printer) capped(items []string, printItem func(string)) {
	count := p.options.Limit(len(items))
	for _, item := range items[:count] {
		printItem(item)
	}
	if rest := len(items) - count; rest > 0 {
		p.linef(dim, "  ... %s more"+listsAll, units.Count(uint64(rest)))
	}
}

// list prints a capped list under a title, unless the list is empty.
func (p *printer) list(title string, items []string) {
	if len(items) > 0 {
		p.paragraph(span{bold, title})
		p.capped(items, func(item string) { p.line(span{plain, "  " + item}) })
	}
}

// stack prints a stack, and returns its rows.
func (p *printer) stack(stack []model.Frame, cut, withSource bool) []view.Row {
	rows := view.Rows(stack, cut, p.options.Full)
	p.rows(rows, withSource)
	return rows
}

// rows prints a stack that is laid out already. With withSource, it quotes the marked frame's line.
func (p *printer) rows(rows []view.Row, withSource bool) {
	for i, text := range view.Lines(rows, p.repo, p.options.Full) {
		switch row := rows[i]; {
		case row.Marked:
			p.line(span{bold, text})
			if withSource {
				p.source(row.Frame)
			}
		case row.Frame.Own:
			p.line(span{plain, text})
		default:
			p.line(span{dim, text})
		}
	}
}

func (p *printer) source(frame model.Frame) {
	const maxLength = 100
	source, newer := p.repo.SourceLine(frame)
	if source == "" {
		return
	}
	p.linef(bold, "  > %6d | %s", frame.Line, words.Shorten(source, maxLength))
	if newer {
		p.line(span{dim, "             (the file is newer than the build, so the line may have moved)"})
	}
}

// heldBy prints a chain of pointers under a stack, and breaks a long one between its steps.
func (p *printer) heldBy(indent string, chain []model.Link) {
	const width = 120
	if len(chain) == 0 {
		return
	}
	text := indent + "held by"
	if chain[0].Kind == model.CycleLink {
		text = indent + "held only by"
	}
	for i, step := range words.ChainSteps(chain) {
		if i > 0 && utf8.RuneCountInString(text+step) >= width {
			p.line(span{plain, text})
			text = indent + " "
		}
		text += " " + step
	}
	p.line(span{plain, text})
}
