package sweep

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

var (
	// word matches the parts of a name in snake_case or CamelCase.
	word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)
	// testWord gives away a test, its fixture or its framework, in the name of a function or in a path. plainWord has the
	// English words that only look like one.
	testWord  = regexp.MustCompile(`(?i)^test|tests?$`)
	plainWord = regexp.MustCompile(`(?i)^(la|fas|shor|grea|smar|at|con|de|pro|hot|ligh|tigh|stric)tests?$`)
	// checkWord gives away the function by which a framework leaves a test that has failed.
	checkWord = regexp.MustCompile(`(?i)^(assert|assertion|unity)$`)
	// initWord names a function that does a constructor's work.
	initWord = regexp.MustCompile(`(?i)^init(iali[sz]e)?$`)
	// checkMacro is in a line that checks a result.
	checkMacro = regexp.MustCompile(`\b(\w*(CHECK|ASSERT|assert|EXPECT|REQUIRE|VERIFY|TEST)\w*|check|expect)\s*\(`)
)

// A stackPair is the stack of a finding, and that of the allocation which was made to fail. Together they show
// which frames are a test's, and which are those of the code under test.
type stackPair struct{ found, failed []model.Frame }

// shared returns the failed stack from the innermost function of the user's that both stacks are in, if there is one.
func (p stackPair) shared() []model.Frame {
	if at := (&model.Injection{Stack: p.failed}).Meeting(p.found); at >= 0 {
		return p.failed[at:]
	}
	return nil
}

// meeting returns the first frame of [stackPair.shared], or nil.
func (p stackPair) meeting() *model.Frame {
	if shared := p.shared(); len(shared) > 0 {
		return &shared[0]
	}
	return nil
}

// meetInTest reports whether a test has run between the two stacks. If so, a block of the first stack was most likely
// the test's when the failure came. A main that calls other code counts as a test without a framework.
func (p stackPair) meetInTest() bool {
	meeting := p.meeting()
	return meeting != nil && (p.isTest(*meeting) || meeting.Function == "main" && len(p.calledBy(*meeting)) > 0)
}

// isTest reports whether a function is part of a test. Its file says so only beside the file of some code that it
// calls, since a whole project may lie in a directory called test.
func (p stackPair) isTest(frame model.Frame) bool {
	name, called := nameOf(frame), p.calledBy(frame)
	// A function such as hit_test that does its own allocating is more likely the code under test.
	startsAsTest := hasWord(word.FindString(name)+" "+word.FindString(funcname.Plain(name)), testWord)
	if startsAsTest || hasWord(name, testWord) && (len(called) > 0 || hasWord(filepath.Base(frame.File), testWord)) {
		return true
	}
	return slices.ContainsFunc(called, func(called model.Frame) bool {
		own, other := apart(frame, called)
		return hasWord(own, testWord) && !hasWord(other, testWord)
	})
}

// isAtCheck reports whether a stack is at a check of a hand-written harness. That is a macro such as CHECK, in a
// function that calls other code and that main calls from the same file.
func (p stackPair) isAtCheck(stack []model.Frame) bool {
	isBelowMain := len(stack) > 1 && stack[1].Function == "main" && stack[1].File == stack[0].File
	if !isBelowMain || len(p.calledBy(stack[0])) == 0 {
		return false
	}
	// A return inside a macro may have no line of its own. The check is then on or after the line that failed.
	lines := []model.Frame{stack[0]}
	if at := slices.IndexFunc(p.failed, func(f model.Frame) bool { return f.Function == stack[0].Function }); at >= 0 {
		lines = append(lines, p.failed[at], p.failed[at])
		lines[2].Line++
	}
	repository := view.FindRepository("")
	return slices.ContainsFunc(lines, func(frame model.Frame) bool {
		line, _ := repository.SourceLine(frame)
		return checkMacro.MatchString(line)
	})
}

// calledBy returns the frames of both stacks that lie inside a function, without those of the standard libraries.
func (p stackPair) calledBy(frame model.Frame) (called []model.Frame) {
	for _, stack := range [][]model.Frame{p.found, p.failed} {
		end := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Function == frame.Function })
		if end < 0 {
			end = slices.IndexFunc(stack, func(f model.Frame) bool { return pathOf(f) == pathOf(frame) })
		}
		called = append(called, stack[:max(end, 0)]...)
	}
	return slices.DeleteFunc(called, func(f model.Frame) bool { return f.IsHook() || f.IsRuntime() })
}

// apart returns the paths of two frames without the directories that they share.
func apart(a, b model.Frame) (string, string) {
	if a.File == "" || b.File == "" {
		return filepath.Base(pathOf(a)), filepath.Base(pathOf(b))
	}
	x, y := strings.Split(pathOf(a), "/"), strings.Split(pathOf(b), "/")
	for len(x) > 0 && len(y) > 0 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	return strings.Join(x, "/"), strings.Join(y, "/")
}

func pathOf(frame model.Frame) string { return filepath.Clean(cmp.Or(frame.File, frame.Module)) }

func nameOf(frame model.Frame) string { return funcname.Brief(frame.Function) }

func hasWord(name string, wanted *regexp.Regexp) bool {
	return slices.ContainsFunc(word.FindAllString(name, -1), func(part string) bool {
		return wanted.MatchString(part) && !plainWord.MatchString(part)
	})
}
