package baseline

import (
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// A loss is the place at which the last pointer to a block went.
type loss struct {
	how model.How
	place
}

// A seenLoss is a loss as this run saw it.
type seenLoss struct {
	how model.How
	*sighting
	// callers are the user's places further out.
	callers []*sighting
}

// closingBrace is the code of a loss at the end of a function or a scope, where there is no statement.
const closingBrace = "}"

// lossOf returns where a leak was lost, or nil. The place is the user's innermost one, outside any wrapper of free.
func (s *sources) lossOf(leak Leak) *seenLoss {
	if !leak.LostAt.IsPlaced() {
		return nil
	}
	var route []*sighting
	for i := range fingerprint.Route(leak.LostAt.Stack, leak.Whose) {
		route = append(route, s.sight(&leak.LostAt.Stack[i]))
	}
	for i, seen := range route {
		if leak.LostAt.How == model.HolderFreed && seen.statement != nil && seen.statement.FreesForCaller() {
			continue
		}
		if seen.statement == nil && seen.path != "" && seen.line > 0 {
			brace := *seen
			brace.code, brace.nth, brace.copies, brace.line = closingBrace, 1, 1, 0
			seen = &brace
		}
		return &seenLoss{leak.LostAt.How, seen, route[i+1:]}
	}
	return nil
}

// An agreement says whether two losses are the same one. The better comes later.
type agreement int

const (
	elsewhere agreement = iota
	unsure
	samePlace
)

// compareLosses returns the best agreement between a leak's loss, which may be nil, and those of an entry.
func (s *sources) compareLosses(e *entry, seen *seenLoss) agreement {
	if seen == nil || len(e.losses) == 0 {
		return unsure
	}
	best := elsewhere
	for _, recorded := range e.losses {
		best = max(best, s.compareLoss(recorded, seen))
	}
	return best
}

func (s *sources) compareLoss(recorded loss, seen *seenLoss) agreement {
	p := pair{recorded: recorded.place, seen: seen.sighting}
	if recorded.function != seen.function {
		return s.compareAcrossFunctions(recorded, seen)
	}
	switch {
	case recorded.code != "" && p.isSame() && recorded.copies == seen.copies:
		return samePlace
	// Compilers differ in what they make of a local variable, and may share one exit between several returns.
	case s.mayHaveBecome(p), recorded.code == closingBrace,
		recorded.how != seen.how && (isLocal(recorded.how) || isLocal(seen.how)):
		return unsure
	}
	return elsewhere
}

// compareAcrossFunctions takes losses in two functions for two mistakes, unless a build or an edit explains them.
func (s *sources) compareAcrossFunctions(recorded loss, seen *seenLoss) agreement {
	oneCallsOther := recorded.calls(seen.function) || seen.calls(recorded.function)
	hasMoved := recorded.code != closingBrace && csource.Equal(recorded.code, seen.code) &&
		s.isChanged(recorded.place, seen.sighting)
	switch {
	case hasMoved:
		return unsure
	case recorded.how == model.HolderFreed && seen.how == model.HolderFreed:
		return max(s.recordedAtCall(recorded, seen), s.seenAtCall(recorded, seen))
	case oneCallsOther && (isLocal(recorded.how) || isLocal(seen.how)):
		return unsure
	}
	return elsewhere
}

// isLocal reports whether the last pointer was in a register or on the stack. Optimisation decides when that goes.
func isLocal(how model.How) bool { return how == model.OutOfScope || how == model.Discarded }

// recordedAtCall allows for a tail call in the recorded build. A destructor that ends by freeing its object was then
// not on the stack, and the recorded loss is at its call.
func (s *sources) recordedAtCall(recorded loss, seen *seenLoss) agreement {
	if recorded.calls(seen.function) && (seen.statement == nil || seen.statement.MayBeTailCall()) {
		return samePlace // The call may be in another test.
	}
	inner := seen.sighting
	for _, caller := range seen.callers {
		p := pair{recorded: recorded.place, seen: caller}
		switch {
		case inner.statement != nil && !inner.statement.MayBeTailCall():
			return elsewhere
		case caller.function != recorded.function || !s.mayHaveBecome(p):
			inner = caller
		case p.hasCode() && p.isSame():
			return samePlace
		default:
			return unsure
		}
	}
	return elsewhere
}

// seenAtCall allows for a tail call in this run's build. The statement that was seen must lead to the recorded one.
func (s *sources) seenAtCall(recorded loss, seen *seenLoss) agreement {
	name := funcname.Plain(recorded.function)
	if strings.Contains(recorded.function, "~") { // No statement names a destructor of C++.
		if !strings.Contains(seen.function, "~") && mayDelete(seen.code) {
			return unsure
		}
		return elsewhere
	}
	files := s.recordedFiles(recorded.place, seen.sighting)
	staysOnStack := func(file *csource.File) bool {
		return file.HasFunction(name) && file.Defines(name, recorded.code) && !file.MayEndIn(name, recorded.code)
	}
	leadsThere := func(file *csource.File) bool { return file != nil && file.LeadsTo(seen.code, name) }
	switch {
	case recorded.code != "" && slices.ContainsFunc(files, staysOnStack):
		return elsewhere
	case seen.calls(recorded.function):
		return samePlace
	case slices.ContainsFunc(append(files, s.read(seen.path)), leadsThere):
		return unsure
	}
	return elsewhere
}

// mayDelete reports whether a statement may delete an object of C++, by itself or through a smart pointer.
func mayDelete(code string) bool {
	return code == closingBrace || slices.ContainsFunc(csource.Words(code), func(word string) bool {
		return word == "delete" || word == "reset" || word == "return"
	})
}

// allocation returns how many steps of a route say where a block with this loss is allocated. If the function that
// loses the block is on the route, they reach up to it, since it may get blocks from several statements.
func (l *seenLoss) allocation(r route) int {
	if i := slices.IndexFunc(r.steps, func(s step) bool { return s.function == l.function }); i >= 0 {
		return i + 1
	}
	return r.kept
}
