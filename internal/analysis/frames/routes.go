package frames

import (
	"math"
	"slices"

	"memtrack/internal/symbol/statements"
)

// The costs of the ways in which a route through the text can differ from what the line table has on a leg.
const (
	missedStatement = 1 // An optimiser often leaves nothing of an assignment.
	missedStore     = 2
	missedCall      = 4
	missedCondition = 6
	// unexplained is for a line that is on the leg and not on the route. A statement that starts there counts in full,
	// and any other for 1, since its instruction may have been moved.
	unexplained = 4
	// margin is by how much the best route must beat any that has another exit.
	margin = 2
)

// evidence is what the line table has on a leg.
type evidence struct {
	// from is the last line that has certainly run.
	from int
	seen []sighting
	// calls counts those that have no line.
	calls int
}

// bestRoute returns the exit of the route that fits a leg best, or 0 if none stands out, and that route's
// cost. Compilers merge statements that have the same text, and keep the line of any one, so it compares texts.
func (s *source) bestRoute(e evidence) (exit, cost int) {
	// Only the function itself is known to have a result.
	routes := slices.DeleteFunc(s.text.Routes(e.from), func(route []*statements.Statement) bool {
		return route[len(route)-1].Kind == statements.End && s.instance == 0 && !s.body.IsVoid && s.text.HasReturn()
	})
	var best []*statements.Statement
	costs, cost := map[int]int{}, math.MaxInt
	for _, route := range routes {
		c, line := s.costOf(route, e), route[len(route)-1].First
		if known, ok := costs[line]; !ok || c < known {
			costs[line] = c
		}
		if c < cost {
			best, exit, cost = route, line, c
		}
	}
	for _, route := range routes {
		if line := route[len(route)-1].First; line != exit && (costs[line] < cost+margin || s.isUndecided(best, route, e)) {
			return 0, cost
		}
	}
	return exit, cost
}

// isUndecided reports whether two routes part at a condition that the leg decides without a branch, and no later
// statement shows which way.
func (s *source) isUndecided(best, rival []*statements.Statement, e evidence) bool {
	starting := slices.DeleteFunc(slices.Clone(e.seen), func(at sighting) bool { return !at.starts })
	isUndecided := false
	for _, statement := range best {
		switch isCommon := slices.Contains(rival, statement); {
		case statement.Kind == statements.Condition:
			isUndecided = isUndecided || isCommon && s.isSeen(statement, e.seen)
		case !isCommon && s.isSeen(statement, starting):
			isUndecided = false
		}
	}
	return isUndecided
}

func (s *source) isSeen(statement *statements.Statement, seen []sighting) bool {
	return slices.ContainsFunc(seen, func(at sighting) bool {
		return slices.ContainsFunc(s.text.On(at.line), statement.IsLike)
	})
}

func (s *source) costOf(route []*statements.Statement, e evidence) (cost int) {
	calls := 0
	for _, statement := range route {
		switch {
		case s.isSeen(statement, e.seen):
		case statement.Kind == statements.Condition:
			cost += missedCondition
		case statement.Calls:
			calls++
		case statement.Kind == statements.Simple && statement.ReachesMemory():
			cost += missedStore
		case statement.Kind == statements.Simple:
			cost += missedStatement
		}
	}
	cost += missedCall * max(calls-e.calls, e.calls-calls)
	extra := map[int]int{}
	for _, at := range e.seen {
		isOnRoute := slices.ContainsFunc(s.text.On(at.line), func(statement *statements.Statement) bool {
			return slices.ContainsFunc(route, statement.IsLike)
		})
		switch {
		case isOnRoute || at.line == e.from:
		case at.starts || s.first(at.line, statements.Return) != nil:
			extra[at.line] = unexplained
		default:
			extra[at.line] = max(extra[at.line], 1)
		}
	}
	for _, c := range extra {
		cost += c
	}
	return cost
}
