package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
)

// A group is the leaks of a run that share their functions, and so compete for the same entries.
type group struct {
	severity severity
	// functions are the ones that an entry must start with. Unless open is set, it may have no others.
	functions []string
	open      bool
	// depth is how many places tell one site from another.
	depth int
	sites []*site
}

// A site is the leaks of a group that come from the same source lines.
type site struct {
	severity severity
	seen     []sighting
	// leaks holds indices of the run's leaks.
	leaks    []int
	programs []string
	// match holds the entries that accept this site. They differ only in places beyond the group's depth.
	match *class
	// exact is set if the match has exactly the site's places.
	exact bool
	// contested is set if the site fits an entry, but more sites fit than there are such entries.
	contested bool
}

// A class is the entries that a group cannot tell apart. It can accept only one site, its taker.
type class struct {
	entries []*entry
	taker   *site
}

// A scope returns the depth of a leak's group, and how many of the leak's functions the group has.
type scope func(leak Leak, seen []sighting) (depth, functions int)

// groupLeaks returns groups and sites in an order that does not depend on that of the leaks.
func groupLeaks(leaks []Leak, files *sources, scopeOf scope) []*group {
	groups, sites := make(map[string]*group), make(map[*group]map[string]*site)
	for i, leak := range leaks {
		seen := files.observe(leak)
		depth, count := scopeOf(leak, seen)
		names := functions(placesOf(seen[:count]))
		g := &group{severity: severityOf(leak.Kind), functions: names, open: count < len(seen), depth: depth}
		groupKey := fmt.Sprintf("%d %q %t %d", g.severity, g.functions, g.open, g.depth)
		for _, s := range seen[:depth] {
			// One line has another offset in each executable that it is linked into.
			if s.code == "" && s.line == 0 {
				groupKey += "\x00" + s.module
			}
		}
		if groups[groupKey] == nil {
			groups[groupKey], sites[g] = g, make(map[string]*site)
		}
		g = groups[groupKey]
		siteKey := key(placesOf(seen[:depth]))
		if sites[g][siteKey] == nil {
			sites[g][siteKey] = &site{severity: g.severity, seen: seen}
		}
		s := sites[g][siteKey]
		s.leaks = append(s.leaks, i)
		if !slices.Contains(s.programs, leak.Program) {
			s.programs = append(s.programs, leak.Program)
		}
	}
	for g, found := range sites {
		g.sites = inKeyOrder(found)
	}
	return inKeyOrder(groups)
}

func inKeyOrder[T any](m map[string]T) []T {
	return lists.Map(slices.Sorted(maps.Keys(m)), func(k string) T { return m[k] })
}

func placesOf(seen []sighting) []place {
	return lists.Map(seen, func(s sighting) place { return s.place })
}

func (p place) isIn(function string) bool { return p.function == function }

// classes returns the entries that have the group's functions, in classes.
func (g *group) classes(entries []*entry) []*class {
	classes := make(map[string]*class)
	for _, e := range entries {
		count := len(g.functions)
		if e.severity > g.severity || len(e.places) < count || len(e.places) > count && !g.open ||
			!slices.EqualFunc(e.places[:count], g.functions, place.isIn) {
			continue
		}
		k := key(e.places[:g.depth])
		if classes[k] == nil {
			classes[k] = &class{}
		}
		classes[k].entries = append(classes[k].entries, e)
	}
	return inKeyOrder(classes)
}

// match gives each site a class of its own where it can, which is a bipartite matching. Sites that are unchanged since
// they were recorded go first, and then those whose lines may have been edited or moved.
func (g *group) match(entries []*entry, files *sources) {
	classes := g.classes(entries)
	// Sites that differ in the path alone are the same file in two checkouts, and share a class.
	for _, s := range g.sites {
		for _, c := range classes {
			if !g.fits(s, c, isSame) {
				continue
			}
			c.taker = s
			if s.match == nil {
				s.match, s.exact = c, true
			} else { // The same statement, recorded from builds that name its file differently.
				s.match = &class{entries: slices.Concat(s.match.entries, c.entries), taker: s}
			}
		}
	}
	for _, s := range g.sites {
		visited := make(map[*class]bool)
		if s.match == nil && !g.claim(s, classes, visited, files) {
			for c := range visited {
				s.contested, c.taker.contested = true, true
			}
		}
	}
}

// claim looks for an augmenting path: a class that is free, or whose taker can move to another class. If it fails,
// visited holds the classes that too many sites compete for.
func (g *group) claim(s *site, classes []*class, visited map[*class]bool, files *sources) bool {
	for _, wantFree := range []bool{true, false} {
		for _, c := range classes {
			free := c.taker == nil
			if free != wantFree || visited[c] || !free && c.taker.exact || !g.fits(s, c, files.mayHaveBecome) {
				continue
			}
			visited[c] = true
			if wantFree || g.claim(c.taker, classes, visited, files) {
				s.match, c.taker = c, s
				return true
			}
		}
	}
	return false
}

// A pair is a recorded place and the place that this run saw at the same depth.
type pair struct {
	recorded  place
	seen      sighting
	innermost bool
	// otherMain is set if the place is main, in a program that the entry does not list. That is a different function.
	otherMain bool
}

func (g *group) fits(s *site, c *class, agree func(pair) bool) bool {
	sameProgram := slices.ContainsFunc(c.entries, func(e *entry) bool {
		return slices.ContainsFunc(s.programs, e.knows)
	})
	for i, seen := range s.seen[:g.depth] {
		if !agree(pair{c.entries[0].places[i], seen, i == 0, seen.function == "main" && !sameProgram}) {
			return false
		}
	}
	return true
}

func (e *entry) knows(program string) bool {
	_, known := e.blocks[program]
	return known
}

// sameFile compares base names, since directories get renamed. For the main of another program it compares the paths,
// because a test suite may have many files named main.c.
func (p pair) sameFile() bool {
	a, b := "/"+p.recorded.file, "/"+p.seen.file
	if p.otherMain {
		return a != "/" && (strings.HasSuffix(a, b) || strings.HasSuffix(b, a))
	}
	return a[strings.LastIndexByte(a, '/'):] == b[strings.LastIndexByte(b, '/'):]
}
