package leak

import (
	"math"
	"slices"
)

// suppressions says which suppression, if any, covers each block.
type suppressions struct {
	// names starts with "", for none.
	names []string
	// rules has an index into names for each block. It is nil if no block is suppressed.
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

func (s *suppressions) index(name string) uint16 {
	i := slices.Index(s.names, name)
	if i < 0 {
		i = len(s.names)
		s.names = append(s.names, name)
	}
	return uint16(min(i, math.MaxUint16))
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
			rule = s.index(how.Suppression(key.site, kinds[key.state], block.Size))
			matched[key] = rule
		}
		if rule == 0 {
			continue
		}
		if s.rules == nil {
			s.rules = make([]uint16, len(r.nodes))
		}
		s.rules[id] = rule
		if key.state != reachable {
			m.worklist.push(id)
		}
	}
	if s.rules != nil {
		s.passOn(m)
	}
	return s
}

// passOn extends the suppressions of the blocks on the worklist to all that they hold. It then takes them back from the
// blocks that an unsuppressed leak holds too.
func (s *suppressions) passOn(m *marker) {
	passed := make([]bool, len(s.rules))
	m.spread(func(from, to uint32) bool {
		held := m.state(to) == indirect || m.state(to) == possible && m.state(from) == possible && m.nodes[to]&doubted == 0
		if !held || s.rules[to] != 0 {
			return false
		}
		s.rules[to], passed[to] = s.rules[from], true
		return true
	})
	for id, rule := range s.rules {
		if state := m.state(uint32(id)); rule == 0 && state != reachable && state != unreached {
			m.worklist.push(uint32(id))
		}
	}
	m.spread(func(from, to uint32) bool {
		if !passed[to] || m.state(to) == possible && m.state(from) != possible {
			return false
		}
		s.rules[to], passed[to] = 0, false
		return true
	})
}
