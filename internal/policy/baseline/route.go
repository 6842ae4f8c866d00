package baseline

import (
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lists"
	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// A stack alone cannot tell a new test that reaches an old leak from a new leak through an old constructor:
//
//	load_config <- test_new      load_config drops its block, whoever calls it
//	node_new    <- test_new      node_new returns its block, and test_new drops it
//
// The source code can, so a route carries what the source says about each of its steps.

// A route is the way by which a run came to an allocation, innermost first.
type route struct {
	steps []step
	// kept counts the steps up to the first function that does not return the block. Those are where it is allocated.
	kept int
	// dropped counts the steps up to the function that drops the block. It is 0 if the source leaves any doubt.
	dropped int
	// blamed and named are set for entries of version 1. The first blamed steps must have the entry's statements, and
	// the first named its functions. blamed is 0 if all must.
	blamed, named int
}

// A step is a place of a route, and what its function does with the block.
type step struct {
	*sighting
	fate csource.Fate
}

// passesOn reports whether the block may get from the step's function to its caller.
func (s step) passesOn() bool { return s.fate.Route&csource.AnyRoute != 0 }

func placesOf(steps []step) []place { return lists.Map(steps, func(s step) place { return s.place }) }

func namesOf(steps []step) []string {
	return lists.Map(steps, func(s step) string { return s.function })
}

func keyOf(steps []step) string {
	return strings.Join(lists.Map(steps, func(s step) string { return s.text }), "\n")
}

// frameworkScopes are those of the test frameworks that get linked into a program. Their functions say nothing about a
// leak, and change with the framework's version.
var frameworkScopes = []string{"testing::", "Catch::", "doctest::", "boost::unit_test::", "boost::execution_monitor::"}

func (s *sighting) inFramework() bool {
	return slices.ContainsFunc(frameworkScopes, func(scope string) bool { return strings.HasPrefix(s.function, scope) })
}

// routeOf returns a leak's route as an entry of version 2 records it. held is as in [csource.Arrival].
func (s *sources) routeOf(leak Leak, held bool) route {
	frames := slices.Collect(fingerprint.Route(leak.Stack, leak.Whose))
	inFramework := func(i int) bool { return s.sight(&leak.Stack[i]).inFramework() }
	if len(frames) > 0 && !inFramework(frames[0]) {
		frames = slices.DeleteFunc(frames, inFramework)
	}
	if leak.Defect != "" {
		stepAt := func(i int) step { return step{s.sight(&leak.Stack[i]), csource.Fate{Route: csource.AnyRoute}} }
		return route{steps: withoutRecursion(lists.Map(frames, stepAt)), kept: min(1, len(frames))}
	}
	return shorten(s.follow(leak, frames, csource.Arrival{Held: held}))
}

func sameName(a, b step) bool { return a.function == b.function }

func drops(s step) bool { return s.fate.Route == csource.Dropped }

// follow asks the source what becomes of the block in each of the frames, up to the one that drops it.
func (s *sources) follow(leak Leak, frames []int, arrival csource.Arrival) []step {
	steps := make([]step, len(frames))
	arrival.Route = csource.FromLibrary
	for n, i := range frames {
		steps[n].sighting = s.sight(&leak.Stack[i])
		if arrival.Route == csource.Dropped {
			continue
		}
		if n > 0 && frames[n-1] != i-1 { // A library that calls back may put the block anywhere it was told to.
			arrival.Route |= csource.AnyRoute
		}
		if n > 0 {
			arrival.Callee = steps[n-1].plainName
		} else if i > 0 {
			arrival.Callee = strings.TrimLeft(funcname.Plain(leak.Stack[i-1].Function), "_")
		}
		steps[n].fate.Route = csource.AnyRoute | arrival.Route&(csource.Anywhere|csource.Inside)
		if statement := steps[n].statement; statement != nil {
			steps[n].fate = statement.Follow(arrival)
		}
		arrival.Route = steps[n].fate.Route
	}
	return steps
}

// shorten makes a route of steps. The step that drops the block stays, even if it lies inside a recursion.
func shorten(steps []step) route {
	var r route
	if last := slices.IndexFunc(steps, drops); last < 0 {
		r.steps = withoutRecursion(steps)
	} else {
		r.steps = append(withoutRecursion(steps[:last]), steps[last])
		r.dropped = len(r.steps)
		r.steps = append(r.steps, withoutRecursion(steps[last:])[1:]...)
	}
	r.kept = 1 + slices.IndexFunc(r.steps, func(s step) bool {
		return s.fate.Route&csource.ByResult == 0 || s.fate.Route&csource.Inside != 0
	})
	if r.kept == 0 {
		r.kept = len(r.steps)
	}
	return r
}

// withoutRecursion leaves out all that lies between a function's innermost call and its outermost. The depth of a
// recursion depends on the input, and optimisers both flatten recursion and split functions.
func withoutRecursion(steps []step) []step {
	var kept []step
	for i := 0; i < len(steps); i++ {
		inner := steps[i]
		if len(kept) > 0 {
			inner = recursiveTailCall(steps[i-1], steps[i:])
		}
		kept = append(kept, inner)
		for j := len(steps) - 1; j > i; j-- {
			// All lambdas have one name, so only the same statement shows that they are one function.
			isLambda := inner.function == "operator()" && steps[j].text != inner.text
			if sameName(inner, steps[j]) && (j == i+1 || inner.file == steps[j].file) && !isLambda {
				i = j
			}
		}
	}
	return kept
}

// recursiveTailCall returns the first of some steps, unless its statement calls one of the others and not the callee. A
// tail call has then hidden the innermost call of a recursion, and it returns that function, at an unknown statement.
func recursiveTailCall(callee step, steps []step) step {
	caller := steps[0]
	if caller.code == "" || strings.Contains(caller.code, callee.plainName) {
		return caller
	}
	for _, outer := range steps[1:] {
		if !sameName(outer, caller) && strings.Contains(caller.code, outer.plainName) && caller.calls(outer.function) {
			hidden := &sighting{place: place{function: outer.function, file: outer.file}, plainName: outer.plainName}
			hidden.text = hidden.String()
			return step{hidden, caller.fate}
		}
	}
	return caller
}

// origin returns the innermost place that is not in a wrapper of the allocator, such as xmalloc. Its zero value is for
// an empty route. Equal origins make the "known site" of a report; no verdict depends on them.
func origin(places []place) place {
	for i, p := range places {
		if i == len(places)-1 || !csource.Allocates(funcname.Plain(p.function)) {
			return place{function: p.function, code: strings.ReplaceAll(p.code, " ", "")}
		}
	}
	return place{}
}
