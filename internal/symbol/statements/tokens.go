package statements

import (
	"bytes"
	"os"
	"text/scanner"
)

// maxFile bounds the bytes of a source file that is read.
const maxFile = 32 << 20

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
	// The path comes from a program's debug information, and may name a pipe or a device.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxFile {
		text, _ := os.ReadFile(path)
		tokens = tokenize(text)
	}
	if f.tokens == nil {
		f.tokens = map[string][]token{}
	}
	f.tokens[path] = tokens
	return tokens
}

// tokenize drops comments and the preprocessor's directives. Go's literals are near enough to those of C.
func tokenize(text []byte) (tokens []token) {
	var s scanner.Scanner
	s.Init(bytes.NewReader(text))
	s.Mode = scanner.ScanIdents | scanner.ScanChars | scanner.ScanStrings | scanner.ScanComments | scanner.SkipComments
	s.Error = func(*scanner.Scanner, string) {}
	directiveEnd := 0
	for kind := s.Scan(); kind != scanner.EOF; kind = s.Scan() {
		switch {
		case kind == '#' && s.Line > directiveEnd:
			directiveEnd = s.Line
		case kind == '\\' && s.Line == directiveEnd:
			directiveEnd++
		case s.Line > directiveEnd:
			tokens = append(tokens, token{s.TokenText(), s.Line, kind == scanner.Ident})
		}
		switch {
		case kind >= '0' && kind <= '9' && s.Peek() == '\'': // A separator of digits, as in 1'000.
			s.Next()
		case kind == scanner.Ident && s.Peek() == '"' && s.TokenText() == "R":
			skipRawString(&s)
		}
	}
	return tokens
}

// skipRawString skips the "delimiter(text)delimiter" that follows the R of a raw string.
func skipRawString(s *scanner.Scanner) {
	s.Next()
	end := []byte(")")
	for c := s.Next(); c != '(' && c != scanner.EOF; c = s.Next() {
		end = append(end, byte(c))
	}
	end = append(end, '"')
	for read := []byte(nil); !bytes.HasSuffix(read, end) && s.Peek() != scanner.EOF; {
		read = append(read, byte(s.Next()))
	}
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
