package leak

import (
	"math"
	"slices"
)

// suppressions says which suppression, if any, covers each block.
type suppressions struct {
	// names starts with "", for none.
	names []string
	// rules has a place in names for each block, or is nil.
	rules []uint16
}

func (s *suppressions) of(id uint32) uint16 {
	if s == nil || s.rules == nil {
		return 0
	}
	return s.rules[id]
}

func (s *suppressions) name(rule uint16) string {
	if rule == 0 {
		return ""
	}
	return s.names[rule]
}

func (s *suppressions) place(name string) uint16 {
	place := slices.Index(s.names, name)
	if place < 0 {
		place, s.names = len(s.names), append(s.names, name)
	}
	return uint16(min(place, math.MaxUint16))
}

// suppress finds the blocks that a suppression matches, and those that only such blocks hold.
func (r *Result) suppress(how Grouping) *suppressions {
	s := &suppressions{names: []string{""}}
	if how.Suppression == nil {
		return s
	}
	r.suppressed = s
	matched := map[groupKey]uint16{}
	m := newMarker(r.graph)
	for id, block := range r.listed(how) {
		key := groupKey{site: block.Site, state: r.state(id)}
		if r.Inherited(block.Site) {
			continue
		}
		rule, known := matched[key]
		if !known {
			rule = s.place(how.Suppression(key.site, kinds[key.state]))
			matched[key] = rule
		}
		if rule == 0 {
			continue
		}
		if s.rules == nil {
			s.rules = make([]uint16, len(r.nodes))
		}
		if s.rules[id] = rule; key.state != reachable {
			m.front.push(id)
		}
	}
	if s.rules != nil {
		s.passOn(m)
	}
	return s
}

// passOn extends the suppressions of the marker's front to what those blocks hold, unless something else holds it too.
func (s *suppressions) passOn(m *marker) {
	borrowed := make([]bool, len(s.rules))
	m.spread(func(from, to uint32) bool {
		held := m.state(to) == indirect || m.state(to) == possible && m.state(from) == possible && m.nodes[to]&doubted == 0
		if !held || s.rules[to] != 0 {
			return false
		}
		s.rules[to], borrowed[to] = s.rules[from], true
		return true
	})
	for id, rule := range s.rules {
		if state := m.state(uint32(id)); rule == 0 && state != reachable && state != unreached {
			m.front.push(uint32(id))
		}
	}
	m.spread(func(from, to uint32) bool {
		if !borrowed[to] || m.state(to) == possible && m.state(from) != possible {
			return false
		}
		s.rules[to], borrowed[to] = 0, false
		return true
	})
}
