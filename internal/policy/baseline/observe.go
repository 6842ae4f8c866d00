package baseline

import (
	"os"
	"path/filepath"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/policy/baseline/csource"
	"memtrack/internal/policy/fingerprint"
)

const maxSourceSize = 16 << 20

// A sighting is a place in this run, with the source around it.
type sighting struct {
	place
	// statement is nil where the source cannot be read.
	statement *csource.Statement
	// path is the source file as the debug information has it.
	path   string
	module string
}

// sources reads each source file once. It lives for one comparison, because files change under a listener.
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
		seen.statement = s.read(path).At(funcname.Plain(frame.Function), frame.Line, strings.Contains(frame.Function, "::"))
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

// locate returns the absolute path of a readable source file, or "". It looks under the source root for one that
// was compiled elsewhere, and with no root, around the working directory for what -ffile-prefix-map leaves.
func (s *sources) locate(file string) string {
	if file = filepath.Clean(file); filepath.IsAbs(file) && s.read(file) != nil {
		return file
	}
	var roots []string
	if s.root != "" {
		roots = []string{s.root}
	} else if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(file) {
		roots = []string{dir, topOf(dir+"/.") + "/"}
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

// topOf returns the repository that holds path, or else its directory, with no slash at the end.
func topOf(path string) string {
	own := path[:strings.LastIndexByte(path, '/')]
	for dir := own; dir != ""; dir = dir[:strings.LastIndexByte(dir, '/')] {
		if _, err := os.Lstat(dir + "/.git"); err == nil {
			return dir
		}
	}
	return own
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

// stillHolds reports whether the file of a recorded place, looked for near a sighting's, still has its statement.
func (s *sources) stillHolds(recorded place, near sighting) bool {
	path := s.locate(near.path)
	for _, old := range []string{topOf(path) + "/" + recorded.file, filepath.Join(filepath.Dir(path), filepath.Base(recorded.file))} {
		if file := s.read(old); file != nil && file.Defines(funcname.Plain(recorded.function), recorded.code) {
			return true
		}
	}
	return false
}
