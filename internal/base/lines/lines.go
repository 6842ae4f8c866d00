// Package lines reads the text files that people keep by hand, however their editors saved them.
package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = '\ufeff'
	maxFileSize   = 64 << 20
	startSize     = 1 << 20
)

// A Line is a line that is not blank, without the white space around it.
type Line struct {
	Text   string
	Number int
}

// ReadFor reads a file or a pipe. Its errors leave out the path.
//
// It stops early if parse finds a mistake near the start, so that a huge file of another kind is not read whole. The
// caller's own parsing then finds that mistake again.
func ReadFor[T any](path string, parse func(path string, data []byte) (T, error)) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer func() { _ = file.Close() }()
		data, err = io.ReadAll(io.LimitReader(file, startSize))
	}
	if err == nil && len(data) == startSize {
		// A mistake that comes only from cutting the text moves with the cut.
		_, inHalf := parse(path, data[:startSize/2])
		_, inWhole := parse(path, data)
		if inHalf != nil && inWhole != nil && inHalf.Error() == inWhole.Error() {
			return data, nil
		}
		data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), file), maxFileSize+1))
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathError.Err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	return data, err
}

// IsComment reports whether the line starts with #.
func (l Line) IsComment() bool { return strings.HasPrefix(l.Text, "#") }

// Split is [SplitWithComments] without the comments.
func Split(data []byte) []Line { return slices.DeleteFunc(SplitWithComments(data), Line.IsComment) }

// SplitWithComments leaves out blank lines. It accepts every kind of line ending, UTF-16 that starts with a byte order
// mark, and the marks that concatenating files leaves at the starts of lines.
func SplitWithComments(data []byte) []Line {
	var lines []Line
	unixEndings := strings.NewReplacer("\r\n", "\n", "\r", "\n")
	for i, text := range strings.Split(unixEndings.Replace(decode(data)), "\n") {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark })
		if text != "" {
			lines = append(lines, Line{text, i + 1})
		}
	}
	return lines
}

// decode follows a byte order mark if there is one. The decoder turns a truncated last character into U+FFFD, which we
// drop: appending a one-byte newline to a UTF-16 file must not make the file invalid.
func decode(data []byte) string {
	text, _, _ := transform.Bytes(xunicode.BOMOverride(transform.Nop), data) // Invalid input is replaced, not refused.
	return strings.TrimSuffix(string(text), "\ufffd")
}

// Errorf returns an error that starts with file:line.
func (l Line) Errorf(file, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", Printable(file), l.Number, fmt.Sprintf(format, args...))
}

// Printable replaces each character that is not plain text with a question mark.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
