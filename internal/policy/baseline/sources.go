package baseline

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/git"
	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// This file asks every question that a baseline has about source code. No other file uses package csource.

const maxSourceSize = 16 << 20

// A sighting is a place as this run saw it, together with its source code.
type sighting struct {
	place
	// statement is nil where the source cannot be read.
	statement *csource.Statement
	// path is the source file as the debug information has it.
	path   string
	module string
}

// sources caches the source files for one comparison. It lives no longer, because files can change while a listener
// runs.
type sources struct {
	root      string
	files     map[string]*csource.File
	sightings map[fingerprint.Call]sighting
}

func newSources(root string) *sources {
	return &sources{root, make(map[string]*csource.File), make(map[fingerprint.Call]sighting)}
}

func (s *sources) observe(leak Leak) []sighting {
	seen := make([]sighting, len(leak.Calls))
	for i, call := range leak.Calls {
		if _, known := s.sightings[call]; !known {
			s.sightings[call] = s.sight(call)
		}
		seen[i] = s.sightings[call]
	}
	return seen
}

func (s *sources) sight(call fingerprint.Call) sighting {
	frame := call.Frame
	seen := sighting{place: place{function: call.Name}, path: frame.File, module: frame.Module}
	if frame.File != "" {
		seen.file = filepath.Base(frame.File)
	}
	if path := s.locate(frame.File); path != "" {
		seen.file = strings.TrimPrefix(path, topOf(path)+"/")
		isMember := strings.Contains(frame.Function, "::")
		seen.statement = s.read(path).At(funcname.Plain(frame.Function), frame.Line, isMember)
	}
	switch {
	case seen.statement != nil:
		seen.code = seen.statement.Text
		seen.nth, seen.copies = seen.statement.Nth, seen.statement.Copies(seen.code)
	case frame.Line > 0:
		seen.line = frame.Line
	case frame.Module != "":
		seen.offset = frame.Address
	}
	return seen
}

// locate returns the absolute path of a readable source file, or "". If the file is not where it was compiled, it tries
// ever shorter tails of the path under the source root. Without a root, it tries a relative path (as -ffile-prefix-map
// makes) under the working directory and its repository.
func (s *sources) locate(file string) string {
	file = filepath.Clean(file)
	if filepath.IsAbs(file) && s.read(file) != nil {
		return file
	}
	var roots []string
	if s.root != "" {
		roots = []string{s.root}
	} else if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(file) {
		roots = []string{dir, cmp.Or(git.Root(dir), dir)}
	}
	for tail, more := file, true; more; _, tail, more = strings.Cut(tail, "/") {
		for _, root := range roots {
			if path := filepath.Join(root, tail); s.read(path) != nil {
				return path
			}
		}
	}
	return ""
}

// topOf returns the root of the repository that holds path, or else path's directory, with no slash at the end.
func topOf(path string) string {
	dir := filepath.Dir(path)
	return strings.TrimSuffix(cmp.Or(git.Root(dir), dir), "/")
}

// read returns nil for a file that cannot be read.
func (s *sources) read(path string) *csource.File {
	file, known := s.files[path]
	if known {
		return file
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxSourceSize {
		if data, err := os.ReadFile(path); err == nil {
			file = csource.Parse(data)
		}
	}
	s.files[path] = file
	return file
}

// stillHolds reports whether a recorded statement is still in its recorded file. It looks for that file in the
// repository and in the directory of the sighting.
func (s *sources) stillHolds(recorded place, near sighting) bool {
	path := s.locate(near.path)
	holds := func(old string) bool {
		file := s.read(old)
		return file != nil && file.Defines(funcname.Plain(recorded.function), recorded.code)
	}
	return holds(topOf(path)+"/"+recorded.file) || holds(filepath.Join(filepath.Dir(path), filepath.Base(recorded.file)))
}

// isSame reports whether the run saw exactly the recorded place.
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
		// Without the statements' text, any place may match, and only the number of places is compared.
		return !p.innermost || p.sameFile() || !p.otherMain && (p.recorded.file == "" || p.seen.file == "")
	case p.otherMain:
		return false
	case p.sameFile():
		// If the recorded statement is still there unchanged, it was not edited: this run just did not leak from it.
		copies := p.seen.statement.Copies(p.recorded.code)
		return copies < p.recorded.copies || copies > p.recorded.copies && csource.Equal(p.recorded.code, p.seen.code)
	}
	return csource.Equal(p.recorded.code, p.seen.code) && !s.stillHolds(p.recorded, p.seen)
}

// calls reports whether the place's statement calls a function.
func (p place) calls(function string) bool { return csource.Calls(p.code, funcname.Plain(function)) }

// responsible returns how many places, from the innermost, could have freed the block. It counts up to the first
// function that does not pass the block to its caller. In any doubt, it assumes that a function passes it on.
func responsible(seen []sighting) int {
	arrival := csource.FromLibrary
	for i, s := range seen {
		if s.statement == nil {
			arrival = csource.AnyRoute
			continue
		}
		arrival = s.statement.Follow(arrival)
		if arrival == csource.Kept {
			return i + 1
		}
	}
	return len(seen)
}
