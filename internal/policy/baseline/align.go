package baseline

import (
	"slices"
	"strings"

	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// The costs of the differences between a route and an entry. They only rank the entries that a route fits.
const (
	// costOfTailCall is for each function that one side lacks. One that ends in a jump is not on the stack.
	costOfTailCall = 1
	// costOfEdit is for a statement that was edited or has moved.
	costOfEdit = 1 << 8
	// costOfRefactoring is for functions that were renamed, extracted or inlined in the source.
	costOfRefactoring = 1 << 16
	// costOfRewrite is for a block that the same call returns from other code.
	costOfRewrite = 1 << 24
)

// maxGap is how many functions in a row one side may lack.
const maxGap = 6

// A match says that a site fits an entry.
type match struct {
	entry *entry
	// cost is 0 if no code has changed between the two.
	cost int
	// recorded and seen are how many of the entry's places and of the route's steps were compared.
	recorded, seen int
	// variant tells apart the matches that compared the same places, and are yet about different calls.
	variant string
	// isCounted is set if the source leaves a doubt that the entry did not have. It then accepts no further blocks.
	isCounted bool
}

// An aligner walks outward along an entry and a site's route together.
type aligner struct {
	match
	files *sources
	site  *site
	route route
	// enough is the number of steps that settle the match, whatever the entry's ending. It is 0 if there is none.
	enough int
	// missesFunctions is set once the route has lacked a function of the entry.
	missesFunctions bool
}

func (s *site) routeFor(e *entry) route {
	if e.ending == version1 {
		return s.version1Route
	}
	return s.route
}

// align reports whether a site fits an entry.
func (s *sources) align(e *entry, leaks *site) (match, bool) {
	if e.severity > leaks.severity || e.defect != leaks.defect {
		return match{}, false
	}
	a := aligner{match: match{entry: e, variant: string(e.defect)}, files: s, site: leaks, route: leaks.routeFor(e)}
	agreement := s.compareLosses(e, leaks.loss)
	switch {
	case agreement == samePlace:
		a.enough = leaks.loss.allocation(a.route)
	case leaks.hasKnownOwner:
		a.enough = a.route.kept
	}
	fresh := a
	if !a.walk() {
		a = fresh
		if !a.skipRewrittenCallee() || !a.walk() {
			return match{}, false
		}
	}
	if agreement == elsewhere && !a.mayBeAnotherOldExit() {
		leaks.lostElsewhere = true
		return match{}, false
	}
	return a.match, true
}

// mayBeAnotherOldExit reports whether a known caller loses the block at an exit of the dropping function for which the
// entry has no place of loss. --explain may not have followed all its callers.
func (a *aligner) mayBeAnotherOldExit() bool {
	e := a.entry
	return len(e.callers) > 1 && len(e.losses) < e.exits && a.hasKnownCallers() &&
		a.site.loss.function == e.places[len(e.places)-1].function
}

func (a *aligner) walk() bool {
	for !a.isSettled() {
		places, steps := a.entry.places[a.recorded:], a.route.steps[a.seen:]
		lacked, extra, found := nextCommon(places, steps)
		if !found {
			return a.endsInTailCalls(places, steps)
		}
		before := a.match
		if !a.advance(places[:lacked+1], steps[:extra+1]) {
			a.match = before
			return a.entry.ending == version1 && a.seen > 0 && a.skipHiddenRecursion(places, steps)
		}
	}
	return true
}

// skipRewrittenCallee starts the walk at the statement that receives the block as a result, if the entry has that very
// statement and the code that it recorded below it has changed. Which line of a library makes the text that it returns
// says nothing about a caller that forgets to free it.
func (a *aligner) skipRewrittenCallee() bool {
	if a.route.kept < 2 {
		return false
	}
	receiver := a.route.steps[a.route.kept-1]
	at := slices.IndexFunc(a.entry.places, func(p place) bool { return p.function == receiver.function })
	if at < 1 || receiver.statement == nil || !(pair{recorded: a.entry.places[at], seen: receiver.sighting}).isSame() {
		return false
	}
	a.recorded, a.seen, a.cost = at+1, a.route.kept, costOfRewrite
	return slices.ContainsFunc(a.entry.places[:at], func(p place) bool {
		return a.files.isChanged(p, a.route.steps[0].sighting)
	})
}

// nextCommon returns the indices of the nearest function that both lists have.
func nextCommon(places []place, steps []step) (inPlaces, inSteps int, found bool) {
	for i := range min(len(places), maxGap+1) {
		for j := range min(len(steps), maxGap+1) {
			if places[i].function == steps[j].function {
				return i, j, true
			}
		}
	}
	return 0, 0, false
}

// isSettled reports whether what has been compared is enough to call the leak known.
func (a *aligner) isSettled() bool {
	e := a.entry
	entryEnds, routeEnds := a.recorded == len(e.places), a.seen == len(a.route.steps)
	isDropped := a.route.dropped > 0 && a.seen >= a.route.dropped
	switch {
	case entryEnds && routeEnds && (e.ending != dropped || a.seen == 0):
		return true
	case a.seen == 0:
		return false
	case a.enough > 0 && a.seen >= a.enough, routeEnds && a.site.stackCut:
		return true
	case isDropped && (e.ending == version1 || e.places[a.recorded-1].code == ""):
		return true // The entry has no word from the source, so today's source decides.
	case e.ending == version1 && a.satisfiesVersion1():
		return true
	case !entryEnds:
		return false
	case e.ending != dropped:
		return e.ending == cut || e.ending == version1 && len(e.places) == fingerprint.Depth
	}
	last := a.route.steps[a.seen-1]
	if last.statement == nil || a.missesFunctions && !isDropped {
		return true // Today's source has no word, so the entry's stands.
	}
	a.isCounted = !isDropped || last.fate.Exits > e.exits
	return !a.isCounted || routeEnds || a.hasKnownCallers()
}

func (a *aligner) hasKnownCallers() bool {
	names := namesOf(a.route.steps[a.seen:])
	return slices.ContainsFunc(a.entry.callers, func(callers []string) bool { return slices.Equal(callers, names) })
}

// advance compares the last elements of two lists, which are in one function, and explains what comes before them.
func (a *aligner) advance(places []place, steps []step) bool {
	lacked, extra := places[:len(places)-1], steps[:len(steps)-1]
	p := pair{recorded: places[len(lacked)], seen: steps[len(extra)].sighting, innermost: a.seen == 0}
	p.otherMain = p.seen.function == "main" && !a.entry.knows(a.site.program)
	if !a.files.mayHaveBecome(p) {
		return false
	}
	if !p.isSame() {
		a.cost += costOfEdit
	}
	switch {
	case len(lacked)+len(extra) == 0:
	case areTailCalls(lacked, extra, p):
		a.cost += costOfTailCall * (len(lacked) + len(extra))
		a.missesFunctions = a.missesFunctions || len(lacked) > 0
	case a.isRefactoring(lacked, extra, p):
		a.cost += costOfRefactoring * (len(lacked) + len(extra))
	default:
		return false
	}
	a.recorded, a.seen = a.recorded+len(places), a.seen+len(steps)
	return true
}

// areTailCalls reports whether optimisation explains the functions that only one side has below a common caller.
func areTailCalls(lacked []place, extra []step, caller pair) bool {
	switch {
	case len(lacked) > 0 && len(extra) > 0 || !mayBeTailCalls(extra):
		return false
	case caller.hasCode() && csource.Equal(caller.recorded.code, caller.seen.code):
		return true
	}
	// The caller's statement, on the side that lacks the functions or has no other, must name the outermost of them.
	if len(lacked) > 0 {
		outermost := lacked[len(lacked)-1].function
		return caller.seen.calls(outermost) || caller.seen.code == "" && caller.recorded.calls(outermost)
	}
	outermost := extra[len(extra)-1].function
	return caller.recorded.calls(outermost) || caller.recorded.code == "" && caller.seen.calls(outermost)
}

func mayBeTailCalls(steps []step) bool {
	return !slices.ContainsFunc(steps, func(s step) bool { return s.statement != nil && !s.statement.MayBeTailCall() })
}

// isRefactoring reports whether an edit of a common caller has put other functions below it, which do the work of the
// recorded ones. A function that keeps the block is never such a one: it is another place to lose it.
func (a *aligner) isRefactoring(lacked []place, extra []step, caller pair) bool {
	keeps := func(s step) bool { return !s.passesOn() }
	if !caller.hasCode() || csource.Equal(caller.recorded.code, caller.seen.code) || slices.ContainsFunc(extra, keeps) {
		return false
	}
	switch {
	case csource.SameTarget(caller.recorded.code, caller.seen.code):
		return true
	case len(lacked) > 0:
		return a.files.isGone(lacked[len(lacked)-1], caller.seen)
	case a.seen > 0: // The recorded call has moved into a new function.
		return true
	}
	return csource.Equal(caller.recorded.code, extra[0].code) || csource.SameTarget(caller.recorded.code, extra[0].code)
}

// endsInTailCalls reports whether optimisation explains the rest of both sides, which have no function in common.
func (a *aligner) endsInTailCalls(places []place, steps []step) bool {
	a.cost += costOfTailCall * max(1, len(places))
	inner := a.route.steps[:a.seen]
	isOpen := a.entry.ending == dropped || a.entry.ending == version1
	switch {
	case len(places) > maxGap:
		return false
	case len(places) > 0 && len(steps) > 0:
		a.recorded += len(places)
		return isOpen && a.leadsToLast(steps[0])
	case len(inner) == 0 || inner[len(inner)-1].function == "main" || inner[len(inner)-1].statement == nil:
		return false
	}
	// The function that a thread starts in has no caller of the user's that could show it.
	a.recorded, a.seen = a.recorded+len(places), a.seen+len(steps)
	missing := slices.Concat(functions(places), namesOf(steps), slices.Concat(a.entry.callers...))
	return mayBeTailCalls(steps) && !slices.Contains(missing, "main") && (len(steps) == 0 || a.entry.ending != dropped)
}

// leadsToLast reports whether a step's statement calls the entry's last function, or one of its known callers.
func (a *aligner) leadsToLast(caller step) bool {
	if caller.calls(a.entry.places[len(a.entry.places)-1].function) {
		return true
	}
	for _, names := range a.entry.callers {
		i := slices.Index(names, caller.function)
		// A runner calls its tests through a pointer, and so names neither them nor what they call.
		isRunner := i == 0 && a.seen > 0 && caller.statement != nil && !caller.calls(a.route.steps[a.seen-1].function)
		if isRunner || i > 0 && caller.calls(names[i-1]) {
			a.variant, a.seen = strings.Join(names, " "), a.seen+1
			return true
		}
	}
	return false
}
