package words

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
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

// EncodeJSON writes value, indented. Because stdout is often a terminal or a CI log, it also escapes the control
// characters that JSON allows but terminals obey, and the marker of a command to GitHub's runner.
func EncodeJSON(out *bytes.Buffer, value any) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	rest := bytes.ReplaceAll(plain.Bytes(), []byte(runnerMarker), []byte(`##\u005b`))
	for {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r != '\n' && isControl(r) })
		if at < 0 {
			out.Write(rest)
			return nil
		}
		r, size := utf8.DecodeRune(rest[at:])
		out.Write(rest[:at])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
		rest = rest[at+size:]
	}
}

// EncodeXML writes a whole document, indented. Its strings must be printable already.
func EncodeXML(out *bytes.Buffer, document any) error {
	out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return out.WriteByte('\n')
}
