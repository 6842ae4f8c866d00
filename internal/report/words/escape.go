package words

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"memtrack/internal/base/lists"
)

// runnerMarker starts a command to GitHub's runner, wherever it stands in a line of a job's output.
const runnerMarker = "##["

// isControl reports whether r moves the cursor, reorders text or is illegal in XML.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) ||
		r == 0x2028 || r == 0x2029 || r == 0xfffe || r == 0xffff
}

// Printable makes s one line of valid UTF-8 that no terminal or CI runner obeys. It writes what it replaces as
// C escapes. Applying it twice changes nothing more.
func Printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, isControl) {
		return disarm(s)
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case size == 1 && (r == utf8.RuneError || isControl(r)):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case isControl(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteString(s[:size])
		}
		s = s[size:]
	}
	return disarm(out.String())
}

// disarm escapes the two markers that would make a line a command to GitHub's runner.
func disarm(s string) string {
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	return strings.ReplaceAll(s, runnerMarker, `##\x5b`)
}

// PrintableLines is Printable for text of several lines, whose line breaks are memtrack's own.
func PrintableLines(text string) []string {
	return lists.Map(strings.Split(strings.TrimRight(text, "\n"), "\n"), Printable)
}

// Shorten cuts s to at most limit characters, including the dots that mark the cut.
func Shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-len("...")]) + "..."
}
