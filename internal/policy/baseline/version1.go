package baseline

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lazy"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// An entry of version 1 promises more than its three places. Beyond the first function that keeps the block from its
// caller, a caller may use any line, and a test may take its place. Files that rely on this must keep passing.

// version1RouteOf returns the route whose first steps are the functions of a leak's fingerprint. isNewProgram says that
// no entry names the leak's program.
func (s *sources) version1RouteOf(leak Leak, isNewProgram bool) route {
	frames := slices.Collect(fingerprint.Route(leak.Stack, leak.Whose))
	steps := s.follow(leak, frames, csource.Arrival{Held: leak.Kind == model.Indirect})
	r := route{steps: slices.CompactFunc(slices.Clone(steps), sameName), dropped: namesUpToDrop(steps)}
	r.kept, r.named = len(r.steps), min(len(r.steps), fingerprint.Depth)
	if blamed := namesUpToDrop(s.follow(leak, frames, csource.Arrival{Loosely: true})); blamed > 0 && blamed <= r.named {
		r.blamed = blamed
		if outside := beforeTests(r.steps, isNewProgram); blamed <= outside {
			r.named = min(r.named, outside)
		}
	}
	return r
}

// namesUpToDrop counts the functions up to the one that drops the block, or returns 0 if none does.
func namesUpToDrop(steps []step) int {
	return len(slices.CompactFunc(slices.Clone(steps[:slices.IndexFunc(steps, drops)+1]), sameName))
}

// fallbackRouteOf returns the route of a leak's fallback.
func (s *sources) fallbackRouteOf(leak Leak) route {
	steps := lists.Map(leak.Fallback, func(call fingerprint.Call) step {
		return step{s.sight(&call.Frame), csource.Fate{Route: csource.AnyRoute}}
	})
	return route{steps: steps, kept: len(steps)}
}

// satisfiesVersion1 reports whether the places that are to blame have been compared, and the callers need not be.
func (a *aligner) satisfiesVersion1() bool {
	r, names := a.route, functions(a.entry.places)
	return r.blamed > 0 && a.seen >= r.blamed && len(names) >= r.named &&
		slices.Equal(names[:r.named], namesOf(r.steps[:r.named]))
}

// skipHiddenRecursion goes on where the nearest common function is another call of it: a tail call has hidden the
// recorded one. Only the routes of version 1 keep their recursion.
func (a *aligner) skipHiddenRecursion(places []place, steps []step) bool {
	for i := 1; i < len(places); i++ {
		if places[i].function == steps[0].function {
			return a.advance(places[:i+1], steps[:1]) && a.walk()
		}
	}
	return a.endsInTailCalls(places, steps)
}

// beforeTests counts the steps before the first one in a test. The file with a new program's main is a test too.
func beforeTests(steps []step, isNewProgram bool) int {
	inner, outer := steps[0], steps[len(steps)-1]
	for i := 1; i < len(steps); i++ {
		path := steps[i].path
		isMainFile := outer.function == "main" && path == outer.path && path != inner.path && path != ""
		if namesTest(steps[i].function) || inTestFile(path, inner.path) || isNewProgram && isMainFile {
			return i
		}
	}
	return len(steps)
}

// inTestFile looks only at what sets a file apart from the one that allocates: a whole checkout may be named "test".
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

var testWord = lazy.Regexp(`^(test(s|ing|case|suite)?|unittests?|selftest)$`)

func namesTest(name string) bool {
	return slices.ContainsFunc(csource.Words(name), testWord().MatchString)
}
