// Package baseline keeps the leaks that a project knows, and tells them from new ones.
//
// A known leak is one that is allocated and lost in the same places. An entry holds a route: the user's functions from
// the allocation outward, and for each the statement that made the call. A statement is identified by its text, because
// line numbers move. A leak must take an entry's whole route, unless something shows that the rest of it cannot matter:
//
//   - --explain found that the block is lost where the entry says (loss.go).
//   - The source shows that a function of the route drops the block, whoever calls it (route.go).
//   - The block is only held by a lost block that the baseline knows (owners.go).
//
// A defect is treated as a definite leak at its site, which only an entry of its own kind accepts. The source says
// nothing about it, so it must take the whole route.
//
// align.go compares one route with one entry, and match.go shares out the entries whose code has changed.
package baseline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// A Baseline is a set of known leaks. The zero value is empty. Compare may be called concurrently.
type Baseline struct {
	entries []*entry
	// preamble and trailer are the comments before the version line and after the last entry.
	preamble, trailer []string
}

// A Leak is a leak of a run, with what a baseline needs to know of its process.
type Leak struct {
	*model.Leak
	// Defect is set if the leak only stands for a defect of that kind. Its blocks are then the defect's count.
	Defect model.DefectKind
	// Program is the executable's base name.
	Program string
	// Whose ranks frames as it does for the leak's fingerprint. What reports mark plays no part in a baseline.
	Whose func(*model.Frame) model.Rank
	// Fallback, if set, is another list of calls by which an entry of version 1 may know the leak.
	Fallback []fingerprint.Call
}

type entry struct {
	// fingerprint lets the user find the entry from a report. If its leaks have several, it is the lowest.
	fingerprint string
	severity    severity
	// defect is empty for a leak.
	defect model.DefectKind
	// injected is set for what was found after an allocation had been made to fail.
	injected bool
	// places is the route, innermost first.
	places []place
	ending ending
	// exits and callers are set for a dropped block. exits is as in [csource.Fate]. callers holds the names along each
	// route that led to the last place, in case a later source leaves doubt.
	exits   int
	callers [][]string
	losses  []loss
	// blocks holds, for each program, the highest number of blocks that one process lost.
	blocks   map[string]uint64
	comments []string
}

// An ending says why an entry's route stops where it does.
type ending int

const (
	whole    ending = iota // No function of the user's is left.
	dropped                // The last function drops the block, whoever calls it.
	cut                    // The stack was too deep to record.
	version1               // The entry has only the functions of its fingerprint.
)

// A severity is a kind of leak, the worst first. An entry covers its own severity and the milder ones.
type severity int

const (
	definite severity = iota
	indirect
)

func severityOf(kind model.Kind) severity {
	return max(definite, severity(slices.Index(model.Kinds(), kind)))
}

func (s severity) String() string { return string(model.Kinds()[s]) }

func (e *entry) knows(program string) bool {
	_, known := e.blocks[program]
	return known
}

// identity is equal for entries that stand for the same leak. It sorts the leaks of one function next to each other.
func (e *entry) identity() string {
	names := strings.Join(functions(e.places), "\n")
	identity := fmt.Sprintf("%s\x00%s\x00%d %d%s", names, key(e.places), e.severity, e.ending, e.defect)
	if e.injected {
		identity += " " + injectedWord
	}
	return identity
}

// normalise sorts the entries and what they list. It joins equal entries, which a merge of two branches can leave.
func (b *Baseline) normalise() {
	joined := make(map[string]*entry, len(b.entries))
	for _, e := range b.entries {
		if first := joined[e.identity()]; first != nil {
			first.join(e)
		} else {
			joined[e.identity()] = e
		}
	}
	b.entries = inKeyOrder(joined)
	for _, e := range b.entries {
		slices.SortFunc(e.callers, slices.Compare)
		e.callers = slices.CompactFunc(e.callers, slices.Equal)
		slices.SortFunc(e.losses, func(x, y loss) int { return cmp.Compare(x.String(), y.String()) })
		e.losses = slices.Compact(e.losses)
	}
}

func (e *entry) join(other *entry) {
	e.fingerprint, e.exits = min(e.fingerprint, other.fingerprint), max(e.exits, other.exits)
	e.callers, e.losses = append(e.callers, other.callers...), append(e.losses, other.losses...)
	e.addComments(other.comments)
	for program, blocks := range other.blocks {
		e.blocks[program] = max(e.blocks[program], blocks)
	}
}

func (e *entry) addComments(comments []string) {
	if !slices.Equal(e.comments, comments) {
		e.comments = append(e.comments, comments...)
	}
}

// WithoutInjected returns the baseline for a run in which no allocation was made to fail. What is known to leak on an
// error path is a new leak on the ordinary one.
func (b *Baseline) WithoutInjected() *Baseline { return b.part(false) }

// part returns a baseline that shares the entries of error paths, or else the others.
func (b *Baseline) part(injected bool) *Baseline {
	isOther := func(e *entry) bool { return e.injected != injected }
	return &Baseline{entries: slices.DeleteFunc(slices.Clone(b.entries), isOther)}
}

// HasLosses reports whether any entry says where its block is lost. If none does, --explain cannot change the verdict.
func (b *Baseline) HasLosses() bool {
	return slices.ContainsFunc(b.entries, func(e *entry) bool { return len(e.losses) > 0 })
}
