package baseline

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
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
}

// closingBrace is the code of a loss at the end of a function or a scope, where there is no statement.
const closingBrace = "}"

// lossOf returns where a leak was lost, or nil. The place is the user's innermost one, outside any wrapper of free.
func (s *sources) lossOf(leak Leak) *seenLoss {
	if !leak.LostAt.IsPlaced() {
		return nil
	}
	for i := range fingerprint.Route(leak.LostAt.Stack, leak.Whose) {
		seen := s.sight(&leak.LostAt.Stack[i])
		if leak.LostAt.How == model.HolderFreed && seen.statement != nil && seen.statement.FreesForCaller() {
			continue
		}
		if seen.statement == nil && seen.path != "" && seen.line > 0 {
			brace := *seen
			brace.code, brace.nth, brace.copies, brace.line = closingBrace, 1, 1, 0
			seen = &brace
		}
		return &seenLoss{leak.LostAt.How, seen}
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
		return compareAcrossFunctions(recorded, loss{seen.how, seen.place})
	}
	switch {
	case recorded.code != "" && p.isSame() && recorded.copies == seen.copies:
		return samePlace
	// Compilers differ in what they make of a local variable, and may share one exit between several returns.
	case s.mayHaveBecome(p), recorded.how != seen.how, recorded.code == closingBrace:
		return unsure
	}
	return elsewhere
}

// compareAcrossFunctions allows for tail calls. A destructor that ends by freeing its object may not be on the stack,
// and the loss is then at the destructor's call.
func compareAcrossFunctions(a, b loss) agreement {
	oneCallsOther := a.calls(b.function) || b.calls(a.function)
	bothFreed := a.how == model.HolderFreed && b.how == model.HolderFreed
	switch {
	case oneCallsOther && bothFreed:
		return samePlace
	case oneCallsOther, bothFreed && (!a.freesDirectly() || !b.freesDirectly()):
		return unsure
	}
	return elsewhere
}

func (l loss) freesDirectly() bool {
	return slices.ContainsFunc([]string{"free", "realloc", "munmap"}, l.calls) || strings.Contains(l.code, "delete ")
}

// allocation returns how many steps of a route say where a block with this loss is allocated. If the function that
// loses the block is on the route, they reach up to it, since it may get blocks from several statements.
func (l *seenLoss) allocation(r route) int {
	if i := slices.IndexFunc(r.steps, func(s step) bool { return s.function == l.function }); i >= 0 {
		return i + 1
	}
	return r.kept
}
