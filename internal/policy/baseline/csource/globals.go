package csource

import "slices"

// global returns the clause that declares a variable outside all functions and classes, or -1.
func (f *File) global(name string) int {
	if clause, ok := f.names().globals[name]; ok {
		return clause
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
	return !slices.ContainsFunc(f.names().reads[name], func(clause int) bool { return clause != declaration })
}
