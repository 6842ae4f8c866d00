package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// runnerMarker starts a command to GitHub's runner, wherever it stands in a line of a job's output.
const runnerMarker = "##["

// isControl reports whether r moves the cursor, reorders text or is illegal in XML.
func isControl(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == 0x2028 || r == 0x2029 || r == 0xfffe || r == 0xffff
}

// printable makes s one line of valid UTF-8 that no terminal or CI runner obeys. What it replaces stays
// readable, in C's escapes. It changes nothing when applied again.
func printable(s string) string {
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

// disarm breaks the two ways in which a line gives a command to GitHub's runner.
func disarm(s string) string {
	if strings.HasPrefix(strings.TrimSpace(s), "::") {
		s = strings.Replace(s, ":", `\x3a`, 1)
	}
	return strings.ReplaceAll(s, runnerMarker, `##\x5b`)
}

// printableLines is printable for text whose line breaks are ours.
func printableLines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return lines
}

// shorten cuts s to at most limit characters, the dots that mark the cut included.
func shorten(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit-len("...")]) + "..."
}

// commandLine writes argv as a shell would read it.
func commandLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if word == "" || strings.ContainsAny(word, " \t\n\"'`\\$&|;<>()[]{}*?!#~") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
