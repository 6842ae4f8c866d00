// Package suppress reads and matches suppressions in Valgrind's and LeakSanitizer's grammars, and writes new ones.
package suppress

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

// A Set is a list of suppressions. A nil Set is empty. Once it is built, it is safe for concurrent use.
type Set struct {
	// entries are about leaks.
	entries []*entry
	defects []*defectEntry

	mu sync.Mutex
	// index is nil until the first leak, so a clean run does not pay for it.
	index *index
}

type entry struct {
	ref  model.SuppressionRef
	rule rule
	used atomic.Bool
}

type rule interface {
	matches(kind model.Kind, stack *stack) bool
}

// Load reads suppression files.
func Load(paths []string) (*Set, error) {
	all := &Set{}
	for _, path := range paths {
		data, err := lines.ReadFor(path, Parse)
		if err != nil {
			return nil, fmt.Errorf("cannot read the suppression file %q: %w; check its path", path, err)
		}
		set, err := Parse(path, data)
		if err != nil {
			return nil, err
		}
		all.entries, all.defects = append(all.entries, set.entries...), append(all.defects, set.defects...)
	}
	return all, nil
}

// ParseLSan parses the text that a program's __lsan_default_suppressions returned. That program is already running, so
// the set holds the well-formed entries even when the error names a malformed one.
func ParseLSan(text string) (*Set, error) {
	set := &Set{}
	var first error
	for _, line := range lines.Split([]byte(text)) {
		first = cmp.Or(first, set.addSanitizerLine("__lsan_default_suppressions", line))
	}
	return set, first
}

// Parse parses the contents of a file. It recognises the grammar entry by entry, so one file may hold both. An error
// starts with file:line.
func Parse(file string, data []byte) (*Set, error) {
	set := &Set{}
	for rest := lines.Split(data); len(rest) > 0; {
		var err error
		if strings.HasPrefix(rest[0].Text, "{") {
			rest, err = set.addValgrindEntry(file, rest)
		} else {
			err = set.addSanitizerLine(file, rest[0])
			rest = rest[1:]
		}
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (s *Set) add(name, file string, line lines.Line, r rule) {
	s.entries = append(s.entries, &entry{ref: model.SuppressionRef{Name: name, File: file, Line: line.Number}, rule: r})
}

// Len returns the number of entries about leaks.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return len(s.entries)
}

// Match returns the name of the first entry that matches a leak, and marks that entry used.
// The stack's first frame is the allocation function.
func (s *Set) Match(kind model.Kind, frames []model.Frame) (name string, ok bool) {
	if s.Len() == 0 || len(frames) == 0 {
		return "", false
	}
	stack, first := &stack{frames: frames}, len(s.entries)
	for _, list := range s.candidates(frames) {
		for i := 0; i < len(list) && list[i] < first; i++ {
			if s.entries[list[i]].rule.matches(kind, stack) {
				first = list[i]
			}
		}
	}
	if first == len(s.entries) {
		return "", false
	}
	s.entries[first].used.Store(true)
	return s.entries[first].ref.Name, true
}

func (s *Set) candidates(frames []model.Frame) [][]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index == nil {
		s.index = newIndex(s.entries)
	}
	return s.index.candidates(frames)
}

// Unused lists the entries that have matched nothing: those about leaks, and then those of the checks that were made.
func (s *Set) Unused(wasMade func(model.Check) bool) []model.SuppressionRef {
	var unused []model.SuppressionRef
	for i := range s.Len() {
		if e := s.entries[i]; !e.used.Load() {
			unused = append(unused, e.ref)
		}
	}
	for i := 0; s != nil && i < len(s.defects); i++ {
		if e := s.defects[i]; !e.used.Load() && !e.isParam && wasMade(e.check) {
			unused = append(unused, e.ref)
		}
	}
	return unused
}
