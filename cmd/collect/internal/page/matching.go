package page

import (
	"cmp"
	"path/filepath"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
)

// A matcher decides which frames of two runs are the same function, although lines and paths have changed.
type matcher struct {
	// moved maps a file of the old run to its path in the new one.
	moved map[string]string
	// namesakes has the names that stand for several functions, such as a static init in each of two files.
	namesakes map[string]bool
}

func newMatcher(before, after []source) *matcher {
	oldFiles, oldHomes := filesOf(before)
	newFiles, homes := filesOf(after)
	m := &matcher{moved: pairFiles(oldFiles, newFiles), namesakes: make(map[string]bool)}
	inOld := make(fileSet)
	for file := range oldFiles {
		inOld[m.newPath(file)] = true
	}
	for name, files := range oldHomes {
		for file := range files {
			homes.add(name, m.newPath(file))
		}
	}
	// A name in two files of which no run has both is one function, whose file was renamed.
	for name, files := range homes {
		m.namesakes[name] = files.shared(inOld) > 1 || files.shared(newFiles) > 1
	}
	return m
}

// filesOf returns the source files of a run, and those of each function's name.
func filesOf(sources []source) (fileSet, homes) {
	files, byName := make(fileSet), make(homes)
	for _, s := range sources {
		for _, f := range s.profile.Frames {
			if f.HasLine() {
				files[filepath.Clean(f.File)] = true
				byName.add(byFunction(f).Function, filepath.Clean(f.File))
			}
		}
	}
	return files, byName
}

func (m *matcher) newPath(file string) string { return cmp.Or(m.moved[file], file) }

// shown returns the form in which the page has a frame of the old or the new run.
func (m *matcher) shown(f model.Frame, isOld bool) model.Frame {
	simple := byFunction(f)
	simple.ActsFor = f.ActsFor
	if f.HasLine() && !f.IsHook() {
		simple.File, simple.Line = filepath.Clean(f.File), f.Line
	}
	if isOld {
		simple.File = m.newPath(simple.File)
	}
	return simple
}

// identity reduces a frame that is shown to what must be equal in both runs.
func (m *matcher) identity(f model.Frame) model.Frame {
	f.Line, f.ActsFor = 0, 0
	if !m.namesakes[f.Function] {
		f.File = ""
	}
	return f
}

// byFunction keeps the parts of a frame that survive a rebuild under another path. An unnamed frame keeps its library.
func byFunction(f model.Frame) model.Frame {
	simple := model.Frame{Function: funcname.Stable(f.Function, f.LinkageName), Own: f.Own}
	switch {
	case f.IsHook():
		simple.Module = "libmemtrack.so"
	case f.Function == "" && (f.Own || f.Module == ""):
		simple.Function = "(unnamed)"
	case f.Function == "":
		simple.Function = "(unnamed in " + f.Library() + ")"
	}
	return simple
}

// joined holds the sites of two runs, one for each stack of functions.
type joined struct {
	match *matcher
	// identities has the stacks as they are matched, and stacks as they are shown, with lines.
	identities, stacks *tree
	sites              []site
	index              map[model.StackKey]int
	// weights has, for each site, the weight of the stack that it shows.
	weights []weight
}

// A weight ranks the stacks that differ only in their lines: those of the new run first, and then by their bytes.
type weight struct {
	isNew bool
	bytes uint64
}

func join(before, after []source) *joined {
	j := &joined{
		match: newMatcher(before, after), identities: newTree(), stacks: newTree(), index: make(map[model.StackKey]int),
	}
	j.add(before, true)
	j.add(after, false)
	return j
}

// add puts a run on one side. The old run must come first.
func (j *joined) add(sources []source, isOld bool) {
	shown := func(f model.Frame) model.Frame { return j.match.shown(f, isOld) }
	for _, s := range sources {
		copyShown := j.stacks.copier(s.profile, shown)
		identify := j.identities.copier(s.profile, func(f model.Frame) model.Frame { return j.match.identity(shown(f)) })
		for _, from := range s.sites() {
			w := weight{!isOld, max(from.now[allocated].Bytes, from.now[live].Bytes)}
			key := model.StackKey{Call: identify(from.call), Space: from.space}
			at, known := j.index[key]
			if !known {
				at, j.index[key] = len(j.sites), len(j.sites)
				j.sites, j.weights = append(j.sites, site{owner: owner{space: key.Space}}), append(j.weights, w)
			}
			if best := j.weights[at]; !known || w.isNew != best.isNew || w.bytes > best.bytes {
				j.sites[at].call, j.weights[at] = copyShown(from.call), w
			}
			if s.End == model.Execed {
				from.now[live] = model.Amount{}
			}
			if isOld {
				j.sites[at].before.add(from.now)
			} else {
				j.sites[at].now.add(from.now)
			}
		}
	}
}
