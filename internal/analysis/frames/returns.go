package frames

import (
	"slices"
	"sort"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/flow"
	"memtrack/internal/symbol/statements"
)

// A source relates the code of a function, or of an inlined call, to the text of that function.
type source struct {
	body     *symbol.Body
	instance int
	file     string
	// start and end are the lines of the function's name and of its closing brace. They are 0 if they are not known.
	start, end int
	// text is nil if the file cannot be read.
	text        *statements.Function
	isOptimised bool
}

func readSource(body *symbol.Body, instance int, files *statements.Files) *source {
	s := &source{body: body, instance: instance}
	if body.Scopes == nil {
		return s
	}
	s.file, s.start = body.Scopes.Instances[instance].File, body.Scopes.Instances[instance].Line
	s.isOptimised = isOptimised(body)
	var lines []int
	for i := range body.Steps {
		if line := s.lineOf(i); line >= s.start && line > 0 {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	// The line table of optimised code gives a few instructions to other functions, so the middle line is safest.
	middle := s.start
	if len(lines) > 0 {
		middle, s.end = lines[len(lines)/2], lines[len(lines)-1]
	}
	s.text = files.Function(s.file, s.start, middle)
	switch {
	case s.text != nil:
		s.end = s.text.End()
	case instance != 0: // An inlined call has no code at its closing brace.
		s.end = 0
	}
	return s
}

// isOptimised recognises unoptimised code by its frame pointer, and by variables that each stay in one place in memory.
func isOptimised(body *symbol.Body) bool {
	const prologue = 4
	setsFramePointer := func(s flow.Step) bool { return s.Writes.Has(arch.FP) && s.Reads.Has(arch.SP) }
	moves := func(v *dwarfinfo.Variable) bool { return v.Homes[0].Listed || v.Homes[0].IsValue }
	return !slices.ContainsFunc(body.Steps[body.Entry:min(body.Entry+prologue, len(body.Steps))], setsFramePointer) ||
		slices.ContainsFunc(body.Scopes.Variables, moves)
}

// rowsFrom returns the rows of the line table from an address on.
func (s *source) rowsFrom(address uint64) []dwarfinfo.Line {
	rows := s.body.Lines
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].Address >= address }):]
}

// lineOf returns the line of this function that a step is run for, or 0.
func (s *source) lineOf(step int) int {
	if step < 0 || s.body.Scopes == nil {
		return 0
	}
	scopes, address := s.body.Scopes, s.body.Steps[step].Address
	depth, innermost := scopes.Instances[s.instance].Depth, scopes.InstanceAt(address)
	if scopes.Enclosing(innermost, depth) != s.instance {
		return 0
	}
	if innermost != s.instance {
		return scopes.Instances[scopes.Enclosing(innermost, depth+1)].CallLine
	}
	if last := len(s.body.Lines) - len(s.rowsFrom(address+1)) - 1; last >= 0 && s.body.Lines[last].File == s.file {
		return s.body.Lines[last].Line
	}
	return 0
}

// isStatement reports whether a line is in one of the function's statements, and not just one of its braces.
func (s *source) isStatement(line int) bool {
	if s.text != nil {
		return len(s.text.On(line)) > 0
	}
	return line > s.start && line < s.end
}

// A sighting is a line that the line table has on a leg.
type sighting struct {
	line int
	// starts is set if the line's statement starts here, and does not just have an instruction moved here.
	starts bool
	// isShared is set if other legs run the same code. The optimiser may then have kept the line of any one of them.
	isShared bool
}

// sightings returns the statements' lines along the steps that follow another, in order.
func (s *source) sightings(previous int, steps []int, isJoin func(int) bool) (found []sighting) {
	isShared, hasJoined := false, false
	for n, i := range steps {
		hasJoined = hasJoined || isJoin(i)
		isShared = hasJoined && s.isOptimised
		step := &s.body.Steps[i]
		// The next branch belongs to the legs that start there.
		isNext := n == len(steps)-1 && isFork(step)
		// Where a jump joins the code before it, the rows that have no instruction are the last statements of that
		// code.
		isJumpedTo := isJoin(i) && slices.Contains(step.Previous, i-1) && previous != i-1
		previous = i
		rows := s.rowsFrom(step.Address)
		for k, row := range rows {
			if row.Address >= step.End {
				break
			}
			// The epilogue has the line of the closing brace, even if a statement is on that line too.
			if isJumpedTo && k+1 < len(rows) && rows[k+1].Address == row.Address || hasJoined && row.Line == s.end {
				continue
			}
			if row.File == s.file && s.isStatement(row.Line) && (!isNext || row.Line != s.lineOf(i)) {
				found = append(found, sighting{row.Line, row.IsStatement || !s.isOptimised, isShared})
			}
		}
		// A call is never moved ahead of its turn.
		if line := s.lineOf(i); s.isOptimised && s.isStatement(line) && !isNext && line != s.end {
			found = append(found, sighting{line, step.Kind == flow.Call || step.IsTailCall, isShared})
		}
	}
	return found
}

// returnAfter returns the line by which the function returns if a leg is the last to run a statement. That is 0 if it
// is not certain. from is the branch before the leg's steps.
func (s *source) returnAfter(from int, steps []int, isJoin func(int) bool) (line int, isSilent bool) {
	seen, last := s.sightings(from, steps, isJoin), s.lineOf(from)
	if !s.isStatement(last) {
		if !slices.ContainsFunc(seen, func(at sighting) bool { return at.starts && !at.isShared }) {
			return 0, true
		}
		last = 0
	}
	if s.text != nil {
		return s.returnInText(from, last, steps, seen), false
	}
	// With no text, only this is certain: an unoptimised function that has a result ends with a return statement.
	if s.isOptimised || s.body.IsVoid {
		return 0, false
	}
	if len(seen) > 0 {
		last = seen[len(seen)-1].line
	}
	return last, false
}

// first returns the first statement of a kind on a line, or nil.
func (s *source) first(line int, kind statements.Kind) *statements.Statement {
	for _, statement := range s.text.On(line) {
		if statement.Kind == kind {
			return statement
		}
	}
	return nil
}

// isInInlinedStatement reports whether a step of optimised code is in a call that is inlined in a simple statement.
func (s *source) isInInlinedStatement(step int) bool {
	if s.text == nil || !s.isOptimised || s.lineOf(step) == 0 || s.isOwn(step) {
		return false
	}
	on := s.text.On(s.lineOf(step))
	return len(on) == 1 && on[0].Kind == statements.Simple
}

// returnInText weighs what the line table has on a leg against the routes that the text allows. last is the line of the
// branch at from, or 0.
func (s *source) returnInText(from, last int, steps []int, seen []sighting) int {
	certain := 0
	var rest []sighting
	for _, at := range seen {
		isSure := at.starts && !at.isShared
		// An optimiser can decide a condition without a branch, and what follows may then be either arm's.
		isUndecided := slices.ContainsFunc(rest, func(at sighting) bool {
			return at.starts && s.isOptimised && at.line > last && s.first(at.line, statements.Condition) != nil
		})
		switch r := s.first(at.line, statements.Return); {
		case !isSure || isUndecided || s.isOptimised && s.first(at.line, statements.Condition) != nil && at.line > last:
			rest = append(rest, at)
		case r != nil:
			certain = r.First
		case at.line > last || !s.isOptimised:
			last, certain = at.line, 0
		}
		if last == 0 {
			last = at.line
		}
	}
	if certain != 0 {
		return certain
	}
	calls, selects := s.withoutLines(steps)
	if selects || s.isFused(from) && last == s.lineOf(from) {
		return s.text.OnlyExit()
	}
	line, cost := s.bestRoute(evidence{last, rest, calls})
	call := s.first(last, statements.Simple)
	hidesReturn := call != nil && call.IsCall && len(s.text.On(last)) == 1 && s.hasBranchOn(last)
	if hidesReturn && (cost >= missedCall && line != s.end || !s.isOptimised && !s.body.IsVoid) {
		return call.First
	}
	return line
}

// withoutLines looks at the steps that have line 0, as clang gives to the code that it has merged. It counts the calls
// among them, and reports whether any chooses between two values, which may be the results of two returns.
func (s *source) withoutLines(steps []int) (calls int, selects bool) {
	for _, i := range steps {
		if step := &s.body.Steps[i]; s.isOwn(i) && s.lineOf(i) == 0 {
			selects = selects || step.Selects
			if step.Kind == flow.Call || step.IsTailCall {
				calls++
			}
		}
	}
	return calls, selects
}

// isFused reports whether a branch is one of a row that all have the line of a condition with a single test. clang
// turns several ifs on one value into such a row, and gives it the line of the first.
func (s *source) isFused(step int) bool {
	const reach = 3
	isTest := func(i int) bool { return s.body.Steps[i].Kind == flow.Branch && s.isOwn(i) }
	line := s.lineOf(step)
	if condition := s.first(line, statements.Condition); condition == nil || !isTest(step) || condition.HasManyTests() {
		return false
	}
	for i := max(step-reach, 0); i <= min(step+reach, len(s.body.Steps)-1); i++ {
		if i != step && isTest(i) && s.lineOf(i) == line {
			return s.isOptimised
		}
	}
	return false
}

// isOwn reports whether a step is the function's own code, and not that of a call that is inlined in it.
func (s *source) isOwn(step int) bool {
	return s.body.Scopes.InstanceAt(s.body.Steps[step].Address) == s.instance
}

// hasBranchOn reports whether the function's own code for a line has a conditional jump.
func (s *source) hasBranchOn(line int) bool {
	for i := range s.body.Steps {
		if s.body.Steps[i].Kind == flow.Branch && s.lineOf(i) == line && s.isOwn(i) {
			return true
		}
	}
	return false
}
