package sweep

import (
	"slices"
	"strings"

	"memtrack/internal/model"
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
	case stacks.hasKeptReference(loss.References), stacks.isHalfBuilt():
		return false
	case loss.How == model.Overwritten && isRealloc(failure.Stack) && slices.ContainsFunc(failure.Stack, isLine):
		return false // p = realloc(p, size) is a mistake in any code.
	case loss.How == model.Overwritten && stacks.isInOtherTest(loss.Stack):
		return true // The test has left a pointer in a global, which its own end would have cleared.
	case slices.ContainsFunc(skipped, func(frame model.Frame) bool { return hasWord(nameOf(frame), checkWord) }):
		return true
	}
	// When main returns an error, it gives up just as it would by exit, which keeps its variables alive.
	return stacks.isTest(loser) ||
		loss.How == model.OutOfScope && (loser.Function == "main" || stacks.isAtCheck(rest[at:]))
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

// isHalfBuilt reports whether the block was allocated by a constructor of the code under test that then failed. Its
// pointer may lie in a variable of the test's, but a caller never destroys an object whose construction has failed.
func (p stackPair) isHalfBuilt() bool {
	for _, frame := range p.shared() {
		if p.isTest(frame) || frame.Function == "main" {
			break
		}
		scopes := strings.Split(nameOf(frame), "::")
		isConstructor := len(scopes) > 1 && scopes[len(scopes)-1] == scopes[len(scopes)-2]
		if frame.Own && (isConstructor || hasWord(scopes[len(scopes)-1], initWord)) {
			return true
		}
	}
	return false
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
		if inCall := (stackPair{change.Stack, p.failed}); change.From > 0 && inCall.meeting() != nil && !inCall.meetInTest() {
			net += change.To - change.From
		}
	}
	return net > 0
}

// isInOtherTest reports whether a stack parts from the failed one where each goes into a test of its own.
func (p stackPair) isInOtherTest(stack []model.Frame) bool {
	failed := p.failed
	for s, f := len(stack)-1, len(failed)-1; s >= 0 && f >= 0; s, f = s-1, f-1 {
		if stack[s].Function != failed[f].Function {
			return p.isTest(failed[f]) && stackPair{stack, failed}.isTest(stack[s])
		}
	}
	return false
}
