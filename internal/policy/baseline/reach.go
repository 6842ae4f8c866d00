package baseline

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"memtrack/internal/policy/baseline/csource"
)

// A stack alone cannot tell a new test that reaches an old leak from a new leak through an old wrapper:
//
//	load_config <- test_new      load_config drops its block, whoever calls it
//	xstrdup     <- test_new      xstrdup returns its block, and test_new drops it
//
// The source can. This file works out which of a leak's places are to blame, and which only lead there.

// blamed returns how many places, from the innermost, have a say in whether the block is lost: those up to the
// first function that gives its caller no way to free it. In any doubt, a function is taken to give one.
func blamed(seen []sighting) int {
	arrival := csource.FromLibrary
	for i, s := range seen {
		if s.statement == nil {
			arrival = csource.AnyRoute
		} else if arrival = s.statement.Follow(arrival); arrival == csource.Kept {
			return i + 1
		}
	}
	return len(seen)
}

// beforeTests returns how many places, from the innermost, come before the first one in a test.
// MainFile is the source of a new program's main, or "".
func beforeTests(seen []sighting, mainFile string) int {
	for i := 1; i < len(seen); i++ {
		inner, caller := seen[0].path, seen[i].path
		inNewProgram := caller == mainFile && caller != inner && caller != ""
		if namesTest(seen[i].function) || inTestFile(caller, inner) || inNewProgram {
			return i
		}
	}
	return len(seen)
}

// inTestFile looks only at what sets a file apart from the one that allocates: a whole checkout may be named "test".
func inTestFile(file, inner string) bool {
	if namesTest(filepath.Base(file)) && !namesTest(filepath.Base(inner)) {
		return true
	}
	dirs, innerDirs := strings.Split(filepath.Dir(file), "/"), strings.Split(filepath.Dir(inner), "/")
	for len(dirs) > 0 && len(innerDirs) > 0 && dirs[0] == innerDirs[0] {
		dirs, innerDirs = dirs[1:], innerDirs[1:]
	}
	return slices.ContainsFunc(dirs, func(dir string) bool { return dir == "t" || namesTest(dir) })
}

// namesTest reports whether one of a name's words, in snake case or camel case, says "test".
func namesTest(name string) bool {
	var spaced []rune
	var previous rune
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		if previous = r; unicode.IsLetter(r) {
			spaced = append(spaced, unicode.ToLower(r))
		}
	}
	return slices.ContainsFunc(strings.Fields(string(spaced)), func(word string) bool {
		return slices.Contains([]string{"test", "tests", "testing", "testcase", "testsuite", "unittest", "unittests", "selftest"}, word)
	})
}
