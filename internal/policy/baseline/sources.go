package baseline

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/ctoken"
	"memtrack/internal/base/funcname"
	"memtrack/internal/base/git"
	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
	"memtrack/internal/policy/baseline/csource"
)

// A sighting is a place as this run saw it, together with its source code.
type sighting struct {
	place
	// statement is nil where the source cannot be read.
	statement *csource.Statement
	// plainName is the function's name without a scope, and text is what the place's String returns.
	plainName, text string
	// path is the source file, or "" if that cannot be read.
	path   string
	module string
}

// sources caches the source files for one comparison. It lives no longer, because files can change while a listener
// runs.
type sources struct {
	root  string
	files map[string]*csource.File
	// located and tops remember what locate and topOf returned.
	located, tops map[string]string
	sightings     map[model.Frame]*sighting
	// edits remembers what mayHaveBecome returned, because many routes share a place.
	edits map[pair]bool
}

func newSources(root string) *sources {
	return &sources{
		root: root, files: make(map[string]*csource.File), located: make(map[string]string),
		tops: make(map[string]string), sightings: make(map[model.Frame]*sighting), edits: make(map[pair]bool),
	}
}

// sight returns the same pointer for equal frames.
func (s *sources) sight(frame *model.Frame) *sighting {
	if seen := s.sightings[*frame]; seen != nil {
		return seen
	}
	seen := &sighting{
		place: place{function: fingerprint.Name(frame)}, plainName: funcname.Plain(frame.Function),
		path: s.locate(frame.File), module: frame.Module,
	}
	s.sightings[*frame] = seen
	if frame.File != "" {
		seen.file = filepath.Base(frame.File)
	}
	if seen.path != "" {
		seen.file = strings.TrimPrefix(seen.path, s.topOf(seen.path)+"/")
		isMember := strings.Contains(frame.Function, "::")
		seen.statement = s.read(seen.path).At(seen.plainName, frame.Line, isMember)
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
	seen.text = seen.String()
	return seen
}

// locate returns the absolute path of a readable source file, or "". If the file is not where it was compiled, it tries
// ever shorter tails of the path under the source root. Without a root, it tries a relative path (as -ffile-prefix-map
// makes) under the working directory and its repository.
func (s *sources) locate(file string) string {
	if _, known := s.located[file]; !known {
		s.located[file] = s.search(filepath.Clean(file))
	}
	return s.located[file]
}

func (s *sources) search(file string) string {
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
func (s *sources) topOf(path string) string {
	dir := filepath.Dir(path)
	if _, known := s.tops[dir]; !known {
		s.tops[dir] = strings.TrimSuffix(cmp.Or(git.Root(dir), dir), "/")
	}
	return s.tops[dir]
}

// read returns nil for a file that cannot be read.
func (s *sources) read(path string) *csource.File {
	file, known := s.files[path]
	if known {
		return file
	}
	if data, ok := ctoken.ReadFile(path); ok {
		file = csource.Parse(data)
	}
	s.files[path] = file
	return file
}

// recordedFiles returns the readable files that a recorded place may be in. It looks in the repository and in the
// directory of a sighting.
func (s *sources) recordedFiles(recorded place, near *sighting) []*csource.File {
	files := []*csource.File{
		s.read(filepath.Join(s.topOf(near.path), recorded.file)),
		s.read(filepath.Join(filepath.Dir(near.path), filepath.Base(recorded.file))),
	}
	return slices.DeleteFunc(files, func(file *csource.File) bool { return file == nil })
}

// stillHolds reports whether a recorded statement is still in its recorded file.
func (s *sources) stillHolds(recorded place, near *sighting) bool {
	return slices.ContainsFunc(s.recordedFiles(recorded, near), func(file *csource.File) bool {
		return file.Defines(funcname.Plain(recorded.function), recorded.code)
	})
}

// isChanged reports whether a recorded place's file can be read, and does not have its statement any more.
func (s *sources) isChanged(recorded place, near *sighting) bool {
	return recorded.code != "" && len(s.recordedFiles(recorded, near)) > 0 && !s.stillHolds(recorded, near)
}

// isGone reports whether a recorded place's file can be read, and does not define its function any more.
func (s *sources) isGone(recorded place, near *sighting) bool {
	files := s.recordedFiles(recorded, near)
	return len(files) > 0 && !slices.ContainsFunc(files, func(file *csource.File) bool {
		return file.HasFunction(funcname.Plain(recorded.function))
	})
}
