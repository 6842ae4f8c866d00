package baseline

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// A stack alone cannot tell a new test that reaches an old leak from a new leak through an old wrapper:
//
//	load_config <- test_new      load_config drops its block, whoever calls it
//	xstrdup     <- test_new      xstrdup returns its block, and test_new drops it
//
// The source code can. Function responsible works out which of a leak's places could have freed the block, and this
// file finds the places that belong to a test.

// beforeTests returns how many places, from the innermost, come before the first one in a test. mainFile is the source
// file of main in a program that the baseline does not know, or "".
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

// inTestFile reports whether file belongs to the tests. It looks only at the part of the path that differs from inner,
// the file that allocates, because a whole checkout may lie in a directory named "test".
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
		previous = r
		if unicode.IsLetter(r) {
			spaced = append(spaced, unicode.ToLower(r))
		}
	}
	testWords := []string{"test", "tests", "testing", "testcase", "testsuite", "unittest", "unittests", "selftest"}
	isTestWord := func(word string) bool { return slices.Contains(testWords, word) }
	return slices.ContainsFunc(strings.Fields(string(spaced)), isTestWord)
}
