package baseline

import (
	"memtrack/internal/policy/baseline/csource"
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
