package report

import (
	"io"
	"os"

	"golang.org/x/term"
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

func wantsColour(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return false
	}
	// Fd would put the descriptor into blocking mode, and the user's program may share it.
	raw, err := file.SyscallConn()
	isTerminal := false
	return err == nil && raw.Control(func(fd uintptr) { isTerminal = term.IsTerminal(int(fd)) }) == nil && isTerminal
}

// A span is a piece of a line. Its text may be anything.
type span struct {
	style style
	text  string
}

func (s span) render(colour bool) string {
	text := printable(s.text)
	if !colour || s.style == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
}
