package csource

import (
	"strings"

	"memtrack/internal/base/ctoken"
)

// Parse cuts source text into clauses. Comments and preprocessor lines are left out.
func Parse(data []byte) *File {
	var (
		file = File{
			defined: make(map[string][]function), arguments: make(map[argument]Route),
			forgotten: make(map[[2]string]bool),
		}
		current clause
		text    strings.Builder
	)
	flush := func() {
		if current.tokens != nil {
			current.text = strings.Join(strings.Fields(text.String()), " ")
			file.clauses = append(file.clauses, current)
		}
		current = clause{}
		text.Reset()
	}
	for token := range ctoken.All(data) {
		if current.tokens == nil {
			current.first, current.conditions = token.Line, token.Conditions
		} else if token.Spaced {
			text.WriteByte(' ')
		}
		text.WriteString(token.Text)
		current.tokens = append(current.tokens, token.Text)
		current.last = token.Line + strings.Count(token.Text, "\n")
		if token.Text == ";" || token.Text == "{" || token.Text == "}" {
			flush()
		}
	}
	flush()
	file.whole = function{body: file.clauses, facts: &facts{}}
	return &file
}

// A wordList is a set of words, written with a space before and after each.
type wordList string

func (l wordList) has(word string) bool {
	return word != "" && strings.Contains(string(l), " "+word+" ")
}
