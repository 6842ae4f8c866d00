package csource

import (
	"slices"
	"strings"
)

// Parse cuts source text into clauses. Comments and preprocessor lines are left out.
func Parse(data []byte) *File {
	var (
		file = File{
			defined: make(map[string][]function), arguments: make(map[argument]Route), globals: make(map[string]int),
		}
		conditions  int
		current     clause
		text        strings.Builder
		line        = 1
		startsLine  = true
		afterBlanks bool
	)
	flush := func() {
		if current.tokens != nil {
			current.text = strings.Join(strings.Fields(text.String()), " ")
			file.clauses = append(file.clauses, current)
		}
		current = clause{}
		text.Reset()
	}
	for rest := strings.TrimPrefix(string(data), "\ufeff"); rest != ""; {
		size := blankSize(rest, startsLine)
		blank := size > 0
		if !blank {
			size = tokenSize(rest)
		}
		piece := rest[:size]
		rest = rest[size:]
		startLine := line
		line += strings.Count(piece, "\n")
		if blank || strings.TrimSpace(piece) == "" {
			conditions += nesting(piece)
			afterBlanks, startsLine = true, startsLine || piece == "\n"
			continue
		}
		if current.tokens == nil {
			current.first, current.conditions = startLine, conditions
		} else if afterBlanks {
			text.WriteByte(' ')
		}
		text.WriteString(piece)
		current.tokens = append(current.tokens, piece)
		current.last = line
		afterBlanks, startsLine = false, false
		if piece == ";" || piece == "{" || piece == "}" {
			flush()
		}
	}
	flush()
	return &file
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

func isName(token string) bool {
	return token != "" && isWordByte(token[0]) && (token[0] < '0' || token[0] > '9')
}

// A wordList is a set of words, written with a space before and after each.
type wordList string

func (l wordList) has(word string) bool {
	return word != "" && strings.Contains(string(l), " "+word+" ")
}
