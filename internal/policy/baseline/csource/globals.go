package csource

import "slices"

// global returns the clause that declares a variable outside all functions and classes, or -1.
func (f *File) global(name string) int {
	if _, known := f.globals[name]; !known {
		f.globals[name] = f.findGlobal(name)
	}
	return f.globals[name]
}

func (f *File) findGlobal(name string) int {
	// Each open brace has an element, which is set unless it opened a namespace.
	var nested []bool
	for i, c := range f.clauses {
		switch c.end() {
		case "{":
			nested = append(nested, !slices.Contains(c.tokens, "namespace") && c.tokens[0] != "extern")
		case "}":
			nested = nested[:max(0, len(nested)-1)]
		default:
			use := slices.Index(c.tokens, name)
			if use > 0 && depthAt(c.tokens, use) == 0 && !isCall(c.tokens, use) && !slices.Contains(nested, true) {
				return i
			}
		}
	}
	return -1
}

func (f *File) hasGlobal(name string) bool { return f.global(name) >= 0 }

// isSink reports whether a global is only ever assigned to. Tests have those, to keep an allocation from being
// optimised away. One that other files could read counts only if it is volatile, or stands beside main.
func (f *File) isSink(name string) bool {
	declaration := f.global(name)
	if declaration < 0 || slices.Contains(f.clauses[declaration].tokens, "extern") ||
		!slices.ContainsFunc(f.clauses[declaration].tokens, wordList(" static volatile ").has) && !f.HasFunction("main") {
		return false
	}
	for i, c := range f.clauses {
		for j, token := range c.tokens {
			if token == name && i != declaration && (at(c.tokens, j+1) != "=" || at(c.tokens, j-1) == "*") {
				return false
			}
		}
	}
	return true
}
