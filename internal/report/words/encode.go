package words

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"
)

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
