package csource

import (
	"slices"
	"strings"
)

// This file has the tables that spare each statement a pass over its whole file or function.

// A nameIndex says where the names of a file occur.
type nameIndex struct {
	// heads lists the clauses that could begin a function of that name.
	heads map[string][]int
	// globals has the clause that declares a variable outside all functions and classes.
	globals map[string]int
	// reads lists up to two of the clauses that do more with a name than assign to it.
	reads map[string][]int
}

// names returns the file's index, which it makes on first use.
func (f *File) names() *nameIndex {
	if f.index != nil {
		return f.index
	}
	f.index = &nameIndex{map[string][]int{}, map[string]int{}, map[string][]int{}}
	// Each open brace has an element, which is set unless it opened a namespace.
	var nested []bool
	for i, c := range f.clauses {
		f.index.addReads(i, c.tokens)
		switch c.end() {
		case "{":
			nested = append(nested, !slices.Contains(c.tokens, "namespace") && c.tokens[0] != "extern")
			f.index.addHead(i, c.tokens)
		case "}":
			nested = nested[:max(0, len(nested)-1)]
		default:
			if !slices.Contains(nested, true) {
				f.index.addGlobals(i, c.tokens)
			}
		}
	}
	return f.index
}

func (x *nameIndex) addReads(clause int, tokens []string) {
	for i, token := range tokens {
		isRead := at(tokens, i+1) != "=" || at(tokens, i-1) == "*"
		if known := x.reads[token]; isRead && len(known) < 2 && !slices.Contains(known, clause) {
			x.reads[token] = append(known, clause)
		}
	}
}

func (x *nameIndex) addHead(clause int, tokens []string) {
	for i, token := range tokens {
		if at(tokens, i+1) == "(" {
			x.heads[token] = append(x.heads[token], clause)
		}
	}
}

// addGlobals goes by the first use of each name in a clause.
func (x *nameIndex) addGlobals(clause int, tokens []string) {
	seen, depth := map[string]bool{}, 0
	for i, token := range tokens {
		if _, known := x.globals[token]; !known && !seen[token] && i > 0 && depth == 0 && !isCall(tokens, i) {
			x.globals[token] = clause
		}
		seen[token], depth = true, depth+depthAt(tokens[i:], 1)
	}
}

// facts are what has been worked out about a function. Its copies share them.
type facts struct {
	// statements has, for each text without its spaces, the ranges of clauses that have it, in order.
	statements map[string][][2]int
	// private is as in a tracker.
	private map[string]*variable
}

// count returns how many statements with the given text start in the body's first limit clauses.
func (fn function) count(text string, limit int) int {
	if fn.statements == nil {
		fn.statements = fn.readStatements()
	}
	count, _ := slices.BinarySearchFunc(fn.statements[withoutSpaces(text)], limit, func(clauses [2]int, limit int) int {
		return clauses[0] - limit
	})
	return count
}

func (fn function) readStatements() map[string][][2]int {
	statements, previous := map[string][][2]int{}, [2]int{}
	for i, c := range fn.body {
		for line := c.first; line <= c.last; line++ {
			if from, to := fn.onLine(line); from == i && from < to && previous != [2]int{from, to} {
				previous = [2]int{from, to}
				text := withoutSpaces(textOf(fn.body[from:to]))
				statements[text] = append(statements[text], previous)
			}
		}
	}
	return statements
}

func withoutSpaces(text string) string { return strings.ReplaceAll(text, " ", "") }
