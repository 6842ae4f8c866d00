package words

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// Indent is one level of indentation in JSON and XML.
const Indent = "  "

// EncodeJSON writes value, indented, as [AppendJSON] gives it.
func EncodeJSON(out io.Writer, value any) error {
	data, err := AppendJSON(nil, value, "", Indent)
	if err == nil {
		_, err = out.Write(append(data, '\n'))
	}
	return err
}

// AppendJSON appends value to data. prefix and indent are as for [json.MarshalIndent]; without them it is one line.
// Because stdout is often a terminal or a CI log, it also escapes the control characters that JSON allows but terminals
// obey, and the marker of a command to GitHub's runner.
func AppendJSON(data []byte, value any, prefix, indent string) ([]byte, error) {
	return NewJSONAppender(prefix, indent).Append(data, value)
}

// A JSONAppender is [AppendJSON] for many values, which share its buffers.
type JSONAppender struct {
	plain   bytes.Buffer
	encoder *json.Encoder
}

// NewJSONAppender takes the prefix and the indent of [AppendJSON].
func NewJSONAppender(prefix, indent string) *JSONAppender {
	a := &JSONAppender{}
	a.encoder = json.NewEncoder(&a.plain)
	a.encoder.SetEscapeHTML(false)
	a.encoder.SetIndent(prefix, indent)
	return a
}

// Append appends value to data.
func (a *JSONAppender) Append(data []byte, value any) ([]byte, error) {
	a.plain.Reset()
	if err := a.encoder.Encode(value); err != nil {
		return nil, err
	}
	rest := bytes.TrimSuffix(a.plain.Bytes(), []byte("\n"))
	if bytes.Contains(rest, []byte(runnerMarker)) {
		rest = bytes.ReplaceAll(rest, []byte(runnerMarker), []byte(`##\u005b`))
	}
	for {
		// The encoder has escaped all controls below DEL, and most text has nothing above that.
		ordinary := 0
		for ordinary < len(rest) && rest[ordinary] < 0x7f {
			ordinary++
		}
		data, rest = append(data, rest[:ordinary]...), rest[ordinary:]
		at := bytes.IndexFunc(rest, func(r rune) bool { return r != '\n' && isControl(r) })
		if at < 0 {
			return append(data, rest...), nil
		}
		r, size := utf8.DecodeRune(rest[at:])
		data = append(data, rest[:at]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			data = fmt.Appendf(data, `\u%04x`, unit)
		}
		rest = rest[at+size:]
	}
}

// EncodeXML writes a whole document, indented, as it goes. Its strings must be printable already.
func EncodeXML(out io.Writer, document any) error {
	if _, err := io.WriteString(out, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(out)
	encoder.Indent("", Indent)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := io.WriteString(out, "\n")
	return err
}
