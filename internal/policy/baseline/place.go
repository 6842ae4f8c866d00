package baseline

import (
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/policy/baseline/csource"
)

// A place is a function and a position in it. The position is code, the statement's text. If the source cannot be read
// it is line, and without debug information it is offset.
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

func functions(places []place) []string {
	return lists.Map(places, func(p place) string { return p.function })
}

// key is equal for lists of places that have the same text in the file.
func key(places []place) string { return strings.Join(lists.Map(places, place.String), "\n") }

// calls reports whether the place's statement calls a function.
func (p place) calls(function string) bool {
	name := funcname.Plain(function)
	return strings.Contains(p.code, name) && csource.Calls(p.code, name)
}

// A pair is a recorded place and a place in the same function that this run saw.
type pair struct {
	recorded  place
	seen      *sighting
	innermost bool
	// otherMain is set if the place is main, in a program that the entry does not list. That is a different function.
	otherMain bool
}

// sameFile compares base names, since directories get renamed. For the main of another program it compares the paths,
// because a test suite may have many files named main.c.
func (p pair) sameFile() bool {
	a, b := p.recorded.file, p.seen.file
	if p.otherMain {
		return a != "" && (strings.HasSuffix("/"+a, "/"+b) || strings.HasSuffix("/"+b, "/"+a))
	}
	return a[strings.LastIndexByte(a, '/')+1:] == b[strings.LastIndexByte(b, '/')+1:]
}

// isSame reports whether the run saw exactly the recorded place.
func (p pair) isSame() bool {
	a, b := p.recorded, &p.seen.place
	return a.nth == b.nth && a.line == b.line && a.offset == b.offset && p.sameFile() && csource.Equal(a.code, b.code)
}

func (p pair) hasCode() bool { return p.recorded.code != "" && p.seen.statement != nil }

// mayHaveBecome reports whether a change to the code could have turned the recorded place into the one seen.
func (s *sources) mayHaveBecome(p pair) bool {
	switch {
	case p.isSame():
		return true
	case !p.hasCode():
		// Without the statements' text, any place may match, and only the number of places is compared.
		return !p.innermost || p.sameFile() || !p.otherMain && (p.recorded.file == "" || p.seen.file == "")
	case p.otherMain:
		return false
	}
	if _, known := s.edits[p]; !known {
		s.edits[p] = s.wasEdited(p)
	}
	return s.edits[p]
}

func (s *sources) wasEdited(p pair) bool {
	isEqual := csource.Equal(p.recorded.code, p.seen.code)
	if !p.sameFile() {
		return isEqual && !s.stillHolds(p.recorded, p.seen)
	}
	// If the recorded statement is still there unchanged, it was not edited: this run just did not leak from it.
	copies := p.seen.statement.Copies(p.recorded.code)
	return copies < p.recorded.copies || copies > p.recorded.copies && isEqual
}
