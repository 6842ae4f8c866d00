// Package ctoken cuts C and C++ source into tokens. It accepts any text, and expands no macros.
package ctoken

import (
	"iter"
	"os"
	"slices"
	"strings"

	"memtrack/internal/base/lazy"
)

const (
	maxFileSize = 32 << 20
	// maxRawOpening is the length of the longest match of rawString.
	maxRawOpening = 21
)

var rawString = lazy.Regexp(`^(?:u8|[uUL])?R"([^\s()\\"]{0,16})\(`)

// A Token is a word, a literal or an operator.
type Token struct {
	Text string
	// Line is where it starts, from 1.
	Line int
	// Conditions is the number of #if sections that it is in.
	Conditions int
	// Spaced is set if a blank or a comment comes before it.
	Spaced bool
}

// ReadFile returns the text of a source file, if it is a regular file of a sensible size. A path from a program's debug
// information may as well name a pipe or a device.
func ReadFile(path string) (text []byte, ok bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, false
	}
	text, err := os.ReadFile(path)
	return text, err == nil
}

// All yields the tokens of a source. Comments and preprocessor lines are left out, and both arms of a #if are read.
func All(source []byte) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		next, startsLine := Token{Line: 1}, true
		for rest := strings.TrimPrefix(string(source), "\ufeff"); rest != ""; {
			size := blankSize(rest, startsLine)
			blank := size > 0
			if !blank {
				size = tokenSize(rest)
			}
			next.Text, rest = rest[:size], rest[size:]
			switch {
			case blank || strings.TrimSpace(next.Text) == "":
				next.Conditions += nesting(next.Text)
				next.Spaced, startsLine = true, startsLine || next.Text == "\n"
			case yield(next):
				next.Spaced, startsLine = false, false
			default:
				return
			}
			next.Line += strings.Count(next.Text, "\n")
		}
	}
}

// IsName reports whether a token is an identifier or a keyword.
func IsName(token string) bool {
	return token != "" && isWordByte(token[0]) && (token[0] < '0' || token[0] > '9') && isWordByte(token[len(token)-1])
}

// nesting returns 1 for a preprocessor line that opens a conditional section, -1 for one that closes it, and else 0.
func nesting(blank string) int {
	directive, isDirective := strings.CutPrefix(blank, "#")
	directive = strings.TrimSpace(directive)
	switch {
	case isDirective && strings.HasPrefix(directive, "if"):
		return 1
	case isDirective && strings.HasPrefix(directive, "endif"):
		return -1
	}
	return 0
}

// blankSize returns the size of the white space, comment or preprocessor line that text starts with, or 0.
func blankSize(text string, startsLine bool) int {
	switch {
	case text[0] <= ' ':
		return 1
	case strings.HasPrefix(text, "/*"):
		if end := strings.Index(text[2:], "*/"); end >= 0 {
			return end + 4
		}
		return len(text)
	case strings.HasPrefix(text, "//"), text[0] == '#' && startsLine:
		for i := range len(text) {
			if text[i] == '\n' && !strings.HasSuffix(strings.TrimSuffix(text[:i], "\r"), `\`) {
				return i
			}
		}
		return len(text)
	}
	return 0
}

func tokenSize(text string) int {
	switch first := text[0]; {
	case first == '"' || first == '\'':
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case first:
				return i + 1
			case '\n': // No literal spans lines, so an unmatched quote spoils only its own line.
				return i
			}
		}
		return len(text)
	case strings.IndexByte("RuUL", first) >= 0 && rawString().MatchString(text[:min(len(text), maxRawOpening)]):
		opening := rawString().FindStringSubmatch(text[:min(len(text), maxRawOpening)])
		if before, _, found := strings.Cut(text, ")"+opening[1]+`"`); found {
			return len(before) + len(opening[1]) + 2
		}
		return len(opening[0])
	case isWordByte(first):
		isNumber := '0' <= first && first <= '9'
		size := 1
		for size < len(text) && (isWordByte(text[size]) || isNumber && text[size] == '\'') {
			size++
		}
		return size
	case len(text) > 1 && slices.Contains([]string{"->", "::", "==", "!=", "<=", ">=", "&&", "||", "<<"}, text[:2]):
		return 2
	}
	return 1
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
