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
	// checkMacro is in a line that checks a result.
	checkMacro = regexp.MustCompile(`\b(\w*(CHECK|ASSERT|assert|EXPECT|REQUIRE|VERIFY|TEST)\w*|check|expect)\s*\(`)
)

// isAbandoned reports whether a finding of a process that has given up is only what a test has left behind as it bailed
// out. That is so if it was the test's own code that let the last pointer go. If the code under test did, the caller
// had no way to free the block.
func isAbandoned(f model.Finding, failure *model.Injection) bool {
	stacks := stackPair{f.Common().Stack, failure.Stack}
	if d, isDefect := f.(*model.Defect); isDefect {
		return !d.Check().IsMisuse() && stacks.meetInTest()
	}
	loss := f.(*model.Leak).LostAt
	if !loss.IsPlaced() {
		return stacks.meetInTest()
	}
	skipped, rest := loss.Stack[:loss.Skipped], loss.Stack[loss.Skipped:]
	at := slices.IndexFunc(rest, func(frame model.Frame) bool { return frame.Own })
	if at < 0 {
		return stacks.meetInTest()
	}
	loser := rest[at]
	isLine := func(frame model.Frame) bool { return frame.LineKey() == loser.LineKey() }
	switch {
	case stacks.hasKeptReference(loss.References):
		return false
	case loss.How == model.Overwritten && isRealloc(failure.Stack) && slices.ContainsFunc(failure.Stack, isLine):
		return false // p = realloc(p, size) is a mistake in any code.
	case loss.How == model.Overwritten && stacks.isInOtherTest(loss.Stack):
		return true // The test has left a pointer in a global, which its own end would have cleared.
	case slices.ContainsFunc(skipped, func(frame model.Frame) bool { return hasWord(nameOf(frame), checkWord) }):
		return true
	}
	return stacks.isTest(loser) ||
		loss.How == model.OutOfScope && (stacks.isDriver(loser) || stacks.bailsOutToMain(rest[at:]))
}

// hasReachedTest returns the [model.Injection.InTest] of a process's finding that is not abandoned.
func hasReachedTest(f model.Finding, process *model.Process, failure *model.Injection) bool {
	// The code under test is known to have lost such a leak.
	if isLeak(f) && (hasGivenUp(process) || lossOf(f).IsPlaced() && !isAbandoned(f, failure)) {
		return false
	}
	stacks := stackPair{f.Common().Stack, failure.Stack}
	meeting := stacks.meeting()
	return meeting != nil && stacks.isTest(*meeting)
}

func isRealloc(stack []model.Frame) bool {
	return strings.HasPrefix(model.CalledFunction(stack), "realloc")
}

// A stackPair is the stack that allocated a block, and the one that was made to fail.
type stackPair [2][]model.Frame

// meeting returns the innermost function of the user's that both stacks are in, or nil.
func (p stackPair) meeting() *model.Frame {
	if at := (&model.Injection{Stack: p[1]}).Meeting(p[0]); at >= 0 {
		return &p[1][at]
	}
	return nil
}

// meetInTest reports whether a test has run between the two stacks. If so, a block of the first stack was most likely
// the test's when the failure came.
func (p stackPair) meetInTest() bool {
	meeting := p.meeting()
	return meeting != nil && (p.isTest(*meeting) || p.isDriver(*meeting))
}

// hasKeptReference reports whether the code under test has raised a block's reference count in the call that failed,
// and not lowered it again. The test could not have freed the block then, although it was the last to have a pointer.
func (p stackPair) hasKeptReference(references *model.References) bool {
	if references == nil {
		return false
	}
	var net int64
	for _, change := range references.Changes {
		// The change that makes the first reference is the block's allocation.
		if inCall := (stackPair{change.Stack, p[1]}); change.From > 0 && inCall.meeting() != nil && !inCall.meetInTest() {
			net += change.To - change.From
		}
	}
	return net > 0
}

// isInOtherTest reports whether a stack parts from the failed one where each goes into a test of its own.
func (p stackPair) isInOtherTest(stack []model.Frame) bool {
	failed := p[1]
	for s, f := len(stack)-1, len(failed)-1; s >= 0 && f >= 0; s, f = s-1, f-1 {
		if stack[s].Function != failed[f].Function {
			return p.isTest(failed[f]) && stackPair{stack, failed}.isTest(stack[s])
		}
	}
	return false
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

// isDriver reports whether a function is a main that calls other code, as a test without a framework is. When main
// returns an error it gives up just as it would by exit, which keeps its variables alive.
func (p stackPair) isDriver(frame model.Frame) bool {
	return frame.Function == "main" && len(p.calledBy(frame)) > 0
}

// bailsOutToMain reports whether a stack is at a check of a hand-written harness. That is a macro such as CHECK, in a
// function that calls other code, and that main calls from the same file.
func (p stackPair) bailsOutToMain(stack []model.Frame) bool {
	if len(stack) < 2 || stack[1].Function != "main" || stack[1].File != stack[0].File || len(p.calledBy(stack[0])) == 0 {
		return false
	}
	// A return inside a macro may have no line of its own. The check is then on or after the line that failed.
	lines := []model.Frame{stack[0]}
	if at := slices.IndexFunc(p[1], func(f model.Frame) bool { return f.Function == stack[0].Function }); at >= 0 {
		lines = append(lines, p[1][at], p[1][at])
		lines[2].Line++
	}
	return slices.ContainsFunc(lines, func(frame model.Frame) bool {
		line, _ := view.FindRepository("").SourceLine(frame)
		return checkMacro.MatchString(line)
	})
}

// calledBy returns the frames of both stacks that lie inside a function, without those of the standard libraries.
func (p stackPair) calledBy(frame model.Frame) (called []model.Frame) {
	for _, stack := range p {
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
