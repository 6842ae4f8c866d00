package baseline

import (
	"slices"

	"memtrack/internal/baseline/csource"
	"memtrack/internal/policy/funcname"
)

// isSame reports whether the run saw the very place that was recorded.
func isSame(p pair) bool {
	a, b := p.recorded, p.seen.place
	return p.sameFile() && csource.Equal(a.code, b.code) && a.nth == b.nth && a.line == b.line && a.offset == b.offset
}

// mayHaveBecome reports whether a change to the code could have turned the recorded place into the one seen.
func (s *sources) mayHaveBecome(p pair) bool {
	switch {
	case isSame(p):
		return true
	case p.recorded.code == "" || p.seen.code == "":
		// With no text to go by, only the number of places counts.
		return !p.innermost || p.sameFile() || !p.stranger && (p.recorded.file == "" || p.seen.file == "")
	case p.stranger:
		return false
	case p.sameFile():
		// A statement that still stands as it was has not been edited; this run only did not leak there.
		return p.seen.statement.Copies(p.recorded.code) != p.recorded.copies &&
			(csource.Equal(p.recorded.code, p.seen.code) || p.seen.statement.Copies(p.recorded.code) < p.recorded.copies)
	}
	return csource.Equal(p.recorded.code, p.seen.code) && !s.stillHolds(p.recorded, p.seen)
}

// differByTailCalls reports whether short is the stack full after an optimiser has turned calls into jumps.
// A function that ends in a jump is on no stack, but its caller's statement still names it.
func differByTailCalls(full, short []place) bool {
	same := func(a, b place) bool {
		return a.function == b.function && a.code != "" && isSame(pair{recorded: a, seen: sighting{place: b}})
	}
	matched, skipped := false, false
	for len(full) > 0 && len(short) > 0 {
		if same(full[0], short[0]) {
			full, short, matched = full[1:], short[1:], true
			continue
		}
		caller := short[0]
		gone := slices.IndexFunc(full, func(p place) bool { return same(p, caller) })
		if gone < 0 {
			gone = len(full)
		}
		if !csource.Calls(caller.code, funcname.Plain(full[gone-1].function)) {
			return false
		}
		full, skipped = full[gone:], true
	}
	return len(full) == 0 && matched && skipped
}
