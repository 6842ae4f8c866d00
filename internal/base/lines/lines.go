// Package lines reads the text files that people keep by hand, however their editors saved them.
package lines

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	byteOrderMark = '\ufeff'
	maxFileSize   = 64 << 20
)

// A Line is one that says something, without the blanks around it.
type Line struct {
	Text   string
	Number int
}

// ReadFile reads a file or a pipe. Its errors leave out the path.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
		_ = file.Close()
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

// SplitWithComments leaves out blank lines. It takes every kind of line ending, UTF-16 that starts with a byte
// order mark, and the marks that joining files leaves in the middle.
func SplitWithComments(data []byte) []Line {
	var lines []Line
	for i, text := range strings.Split(unixEndings(decode(data)), "\n") {
		if text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark }); text != "" {
			lines = append(lines, Line{text, i + 1})
		}
	}
	return lines
}

func unixEndings(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func decode(data []byte) string {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == byteOrderMark {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			return string(utf16.Decode(units))
		}
	}
	return string(data)
}

// Errorf returns an error that starts with file:line.
func (l Line) Errorf(file, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", Printable(file), l.Number, fmt.Sprintf(format, args...))
}

// Printable puts a question mark for each character that is not plain text.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text)
}
