package baseline

import (
	"fmt"
	"maps"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// A site is the leaks of one program that a baseline cannot tell apart.
type site struct {
	severity severity
	defect   model.DefectKind
	program  string
	route    route
	// version1Route is set only if the baseline has entries of that version.
	version1Route route
	stackCut      bool
	loss          *seenLoss
	// hasKnownOwner is set for indirect leaks whose lost owners the baseline accepts.
	hasKnownOwner bool
	// leaks holds indices of the run's leaks.
	leaks []int

	// matches are the entries that accept the site.
	matches []match
	// contested is set if the site fits an entry, but more sites fit than there are such entries.
	contested bool
	// lostElsewhere is set if the site would fit an entry, but for the place of its loss.
	lostElsewhere bool
}

func (s *site) isKnown() bool { return len(s.matches) > 0 && !s.contested }

// A survey turns the leaks of a run into sites.
type survey struct {
	leaks []Leak
	files *sources
	// version1Origins holds the innermost function of each entry of version 1.
	version1Origins map[string]bool
	// programs holds those that any entry names.
	programs map[string]uint64
}

func (b *Baseline) survey(leaks []Leak, sourceRoot string) *survey {
	v := &survey{leaks, newSources(sourceRoot), make(map[string]bool), make(map[string]uint64)}
	for _, e := range b.entries {
		maps.Copy(v.programs, e.blocks)
		if e.ending == version1 {
			v.version1Origins[append(functions(e.places), "")[0]] = true
		}
	}
	return v
}

// sites groups the leaks that choose accepts, in an order that does not depend on that of the leaks. choose may adjust
// the site that it is given, which has no route yet.
func (v *survey) sites(choose func(i int, s *site) bool) []*site {
	found := make(map[string]*site)
	for i, leak := range v.leaks {
		s := &site{severity: severityOf(leak.Kind), defect: leak.Defect, program: leak.Program, stackCut: leak.StackCut}
		if !choose(i, s) {
			continue
		}
		v.describe(s, leak)
		key := s.key()
		if found[key] == nil {
			found[key] = s
		}
		found[key].leaks = append(found[key].leaks, i)
	}
	return inKeyOrder(found)
}

func (v *survey) describe(s *site, leak Leak) {
	s.route, s.loss = v.files.routeOf(leak, s.severity == indirect), v.files.lossOf(leak)
	if s.loss != nil && s.loss.allocation(s.route) > s.route.dropped {
		s.route.dropped = 0 // The block was seen to get further than the source says.
	}
	if len(v.version1Origins) == 0 {
		return
	}
	knows := func(r route) bool { return len(r.steps) > 0 && v.version1Origins[r.steps[0].function] }
	_, isKnownProgram := v.programs[leak.Program]
	s.version1Route = v.files.version1RouteOf(leak, !isKnownProgram)
	if fallback := v.files.fallbackRouteOf(leak); knows(fallback) && !knows(s.version1Route) {
		s.version1Route = fallback
	}
}

func (s *site) key() string {
	key := fmt.Sprintf("%s\x00%s\x00%d %d %t %t %s %s", keyOf(s.route.steps), keyOf(s.version1Route.steps),
		s.route.dropped, s.severity, s.stackCut, s.hasKnownOwner, s.defect, s.program)
	if s.loss != nil {
		key += "\x00" + loss{s.loss.how, s.loss.place}.String()
	}
	return key
}

func inKeyOrder[T any](m map[string]T) []T {
	return lists.Map(slices.Sorted(maps.Keys(m)), func(k string) T { return m[k] })
}
