// Package csource reads just enough C and C++ to recognise a statement after an edit, and to tell whether a function
// drops a block. It reads no headers and expands no macros. It accepts any text, and in doubt it answers that the block
// may be passed on.
package csource

import (
	"slices"
	"sort"
	"strings"

	"memtrack/internal/base/ctoken"
	"memtrack/internal/base/lines"
)

// maxText is how many characters of a statement, not counting blanks, are kept.
const maxText = 200

// A File is a source file, cut into clauses.
type File struct {
	clauses []clause
	// defined remembers what definitions returned for each name.
	defined map[string][]function
	// arguments remembers what routeOf returned, and forgotten what forgets did.
	arguments map[argument]Route
	forgotten map[[2]string]bool
	// whole stands in for a function that cannot be found.
	whole function
	index *nameIndex
}

// A clause is the tokens up to and including a semicolon or a brace.
type clause struct {
	tokens []string
	// text is the clause as it is written, without comments and with single spaces.
	text        string
	first, last int // Lines, from 1.
	// conditions is the number of #if sections that the clause starts in.
	conditions int
}

func (c clause) end() string { return c.tokens[len(c.tokens)-1] }

// A Statement is the code on one line, extended to the whole of each clause that touches the line. Compilers disagree
// on which line of a long statement makes a call, but they all give the same Statement.
type Statement struct {
	Text string
	// Nth counts the statements with this text in the function, up to this one.
	Nth int

	file     *File
	function function
	// from and to bound the statement's clauses in the function's body.
	from, to int
	isMember bool
	// fates remembers what Follow returned for each arrival.
	fates map[Arrival]Fate
}

// A function is a definition. If it could not be found, header is nil and body is the whole file.
type function struct {
	header []string
	// name is the index of the function's name in header.
	name int
	body []clause
	// types holds the declared type of each parameter and local.
	types map[string][]string
	*facts
}

// At returns the statement on a line of the named function, or nil if that line has no code. isMember says that the
// function may belong to a class.
func (f *File) At(name string, line int, isMember bool) *Statement {
	s := &Statement{file: f, function: f.whole, isMember: isMember, fates: make(map[Arrival]Fate)}
	for _, defined := range f.definitions(name) {
		if from, to := defined.onLine(line); from < to {
			s.function = defined
		}
	}
	s.from, s.to = s.function.onLine(line)
	if s.from == s.to {
		return nil
	}
	s.Text = textOf(s.function.body[s.from:s.to])
	s.Nth = s.function.count(s.Text, s.from+1)
	return s
}

// Copies returns how many statements of this one's function have the given text.
func (s *Statement) Copies(text string) int { return s.function.count(text, len(s.function.body)) }

// Defines reports whether the file has a function of that name with a statement of that text.
func (f *File) Defines(name, text string) bool {
	candidates := f.definitions(name)
	if candidates == nil {
		candidates = []function{f.whole}
	}
	return slices.ContainsFunc(candidates, func(fn function) bool { return fn.count(text, len(fn.body)) > 0 })
}

// HasFunction reports whether the file defines a function of that name.
func (f *File) HasFunction(name string) bool { return f.definitions(name) != nil }

// Equal reports whether two statements differ in white space at most.
func Equal(a, b string) bool {
	for {
		a, b = strings.TrimLeft(a, " "), strings.TrimLeft(b, " ")
		if a == "" || b == "" || a[0] != b[0] {
			return a == b
		}
		a, b = a[1:], b[1:]
	}
}

// Calls reports whether a statement's text has a call of the named function.
func Calls(text, name string) bool {
	return slices.ContainsFunc(Parse([]byte(text)).clauses, func(c clause) bool { return callOf(c.tokens, name) >= 0 })
}

// SameTarget reports whether two statements assign a call's result to the same variable or member.
func SameTarget(a, b string) bool {
	target := func(text string) string {
		for _, c := range Parse([]byte(text)).clauses {
			if equals := slices.Index(c.tokens, "="); equals > 0 {
				return strings.Join(c.tokens[parseTarget(c.tokens[:equals]).root:equals], "")
			}
		}
		return ""
	}
	return target(a) != "" && target(a) == target(b)
}

func isCall(tokens []string, i int) bool {
	return ctoken.IsName(at(tokens, i)) && at(tokens, i+1) == "("
}

func callOf(tokens []string, name string) int {
	for i, token := range tokens {
		if token == name && at(tokens, i+1) == "(" {
			return i
		}
	}
	return -1
}

func (f *File) definitions(name string) []function {
	found, known := f.defined[name]
	if known {
		return found
	}
	end := 0
	for _, i := range f.names().heads[name] {
		c := f.clauses[i]
		call := callOf(c.tokens, name)
		if i < end || slices.Contains(c.tokens[:call], "=") || depthAt(c.tokens, call) > 0 {
			continue
		}
		end = i + 1
		for depth := 1; end < len(f.clauses) && depth > 0; end++ {
			switch f.clauses[end].end() {
			case "{":
				depth++
			case "}":
				depth--
			}
		}
		fn := function{header: c.tokens, name: call, body: f.clauses[i+1 : end], facts: &facts{}}
		fn.types = fn.readTypes()
		found = append(found, fn)
	}
	f.defined[name] = found
	return found
}

// onLine returns the range of the clauses that touch a line, without the bare braces at either end.
func (fn function) onLine(line int) (from, to int) {
	from = sort.Search(len(fn.body), func(i int) bool { return fn.body[i].last >= line })
	to = max(from, sort.Search(len(fn.body), func(i int) bool { return fn.body[i].first > line }))
	for from < to && len(fn.body[from].tokens) == 1 {
		from++
	}
	for from < to && len(fn.body[to-1].tokens) == 1 {
		to--
	}
	return from, to
}

func textOf(clauses []clause) string {
	var text []rune
	kept := 0
	for _, c := range clauses {
		for _, r := range c.text + " " {
			text = append(text, r)
			if r != ' ' {
				kept++
			}
			if kept == maxText {
				return lines.Printable(string(text))
			}
		}
	}
	return lines.Printable(strings.TrimSuffix(string(text), " "))
}

// at returns a token, or "" beyond either end.
func at(tokens []string, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i]
}

// depthAt returns how many parentheses are open at a token.
func depthAt(tokens []string, i int) int {
	depth := 0
	for _, token := range tokens[:i] {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return depth
}
