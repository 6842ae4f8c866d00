// Package baseline keeps the leaks that a project knows, and tells them from new ones.
//
// An entry holds a fingerprint's functions, and for each the statement that made the call. A statement is identified by
// its text, because line numbers move. Where the source cannot be read, only the number of leaking lines is compared.
package baseline

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
)

// A Baseline is a set of known leaks. The zero value is empty. Compare may be called concurrently.
type Baseline struct {
	entries []*entry
	// preamble and trailer are the comments before the version line and after the last entry.
	preamble, trailer []string
}

// A Leak is what a baseline needs to know of a [model.Leak].
type Leak struct {
	Calls []fingerprint.Call
	// Fallback, if set, is another list of calls by which a baseline may know the leak.
	Fallback []fingerprint.Call
	Kind     model.Kind
	Blocks   uint64
	// Doubt is the number of blocks by which a sampled run may have overestimated Blocks.
	Doubt   uint64
	Process int
	// Program is the executable's base name. MainFile is the source file of its main, if the stack reaches main.
	Program, MainFile string
}

type entry struct {
	severity severity
	// places is innermost first.
	places []place
	// blocks holds, for each program, the highest number of blocks that one process lost.
	blocks   map[string]uint64
	comments []string
}

// A place is a function and the position of a call in it. The position is code, the statement's text. If the source
// cannot be read it is line, and without debug information it is offset.
type place struct {
	function string
	// file is relative to the repository, or else a base name. It is empty without debug information.
	file string
	code string
	// A function may have several copies of the same statement. This is the nth of them, counted from 1.
	nth, copies int
	line        int
	offset      model.Address
}

// A severity is a kind of leak, the worst first. An entry covers its own severity and the milder ones. Definite and
// indirect leaks have the same severity, because chance decides which block of a lost cycle is the definite one.
type severity int

const (
	lost severity = iota
	possible
	reachable
	unfreed
)

var severityWords = []string{lost: "lost", possible: "possible", reachable: "reachable", unfreed: "unfreed"}

func severityOf(kind model.Kind) severity {
	return max(lost, severity(slices.Index(severityWords, string(kind))))
}

func functions(places []place) []string {
	return lists.Map(places, func(p place) string { return p.function })
}

func (e *entry) fingerprint() string { return fingerprint.Of(functions(e.places)) }

// key is equal for lists of places that have the same text in the file.
func key(places []place) string {
	var text strings.Builder
	for _, p := range places {
		text.WriteString(p.String() + "\n")
	}
	return text.String()
}

// normalise sorts the entries, so that the leaks of one function are adjacent. It joins equal entries, which a merge of
// two branches can leave behind.
func (b *Baseline) normalise() {
	keys := make(map[*entry]string, len(b.entries))
	for _, e := range b.entries {
		keys[e] = strings.Join(functions(e.places), "\n") + "\x00" + key(e.places)
	}
	compare := func(x, y *entry) int {
		return cmp.Or(cmp.Compare(keys[x], keys[y]), cmp.Compare(x.severity, y.severity))
	}
	slices.SortStableFunc(b.entries, compare)
	var kept []*entry
	for _, e := range b.entries {
		if len(kept) == 0 || compare(kept[len(kept)-1], e) != 0 {
			kept = append(kept, e)
			continue
		}
		first := kept[len(kept)-1]
		first.comments = append(first.comments, e.comments...)
		for program, blocks := range e.blocks {
			first.blocks[program] = max(first.blocks[program], blocks)
		}
	}
	b.entries = kept
}
