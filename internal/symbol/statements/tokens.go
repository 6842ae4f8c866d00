package statements

import "memtrack/internal/base/ctoken"

type token struct {
	text   string
	line   int
	isWord bool
}

// Files reads source files, each once. The zero value is ready to use.
type Files struct{ tokens map[string][]token }

func (f *Files) tokensOf(path string) []token {
	tokens, known := f.tokens[path]
	if known {
		return tokens
	}
	text, _ := ctoken.ReadFile(path)
	tokens = tokenize(text)
	if f.tokens == nil {
		f.tokens = map[string][]token{}
	}
	f.tokens[path] = tokens
	return tokens
}

func tokenize(text []byte) (tokens []token) {
	for t := range ctoken.All(text) {
		tokens = append(tokens, token{t.Text, t.Line, ctoken.IsName(t.Text)})
	}
	return tokens
}

// closing returns the index of the bracket that closes the one at an index, or len(tokens).
func closing(tokens []token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		switch tokens[i].text {
		case "(", "{", "[":
			depth++
		case ")", "}", "]":
			depth--
		}
		if depth <= 0 {
			return i
		}
	}
	return len(tokens)
}
