package suppress

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/glob"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// unknown is Valgrind's name for what it cannot name.
const unknown = "???"

// mainStarters are the names that Valgrind gives to the callers of main.
var mainStarters = append([]string{"(below main)"}, libc.MainStarters...)

// A stack is a leak's frames, with a cache that all entries in Valgrind's grammar share.
type stack struct {
	frames []model.Frame
	// views are the stacks that Valgrind might have shown for the same allocation.
	views [][]view
}

// A view is one frame, with every name that Valgrind might give it.
type view struct {
	*model.Frame
	names []string
	// allocator is set for the frames of Valgrind's own replacement functions.
	allocator bool
	inLibc    bool
}

// allocatorFrames returns each list of frames, innermost first, that some version of Valgrind shows for an allocation
// function. Valgrind shows realloc(NULL, n) as malloc, and a leak's stack does not say whether the pointer was null.
func allocatorFrames(name string) [][]string {
	switch {
	case name == "realloc":
		return [][]string{{name}, {"malloc"}, {"malloc", name}}
	case name == "reallocarray":
		return [][]string{
			{name}, {"realloc"}, {"malloc"}, {"realloc", name}, {"malloc", name}, {"malloc", "realloc", name},
		}
	case name == "posix_memalign", name == "aligned_alloc", name == "valloc", name == "pvalloc":
		return [][]string{{name}, {"memalign"}, {"memalign", name}}
	case strings.HasPrefix(name, "_Zn"): // Valgrind sees through an operator new that it does not replace.
		return [][]string{{name}, {"malloc", name}}
	}
	return [][]string{{name}}
}

func (s *stack) valgrindViews() [][]view {
	if s.views != nil {
		return s.views
	}
	var callers []view
	for i := 1; i < len(s.frames); i++ {
		callers = append(callers, viewOf(&s.frames[i]))
	}
	allocator := &s.frames[0]
	for _, names := range allocatorFrames(symbolOf(allocator)) {
		var views []view
		for _, name := range names {
			views = append(views, allocatorView(allocator, name))
		}
		s.views = append(s.views, append(views, callers...))
	}
	return s.views
}

func symbolOf(frame *model.Frame) string { return cmp.Or(frame.LinkageName, frame.Function, unknown) }

func allocatorView(frame *model.Frame, name string) view {
	return view{Frame: frame, names: []string{name}, allocator: true}
}

func viewOf(frame *model.Frame) view {
	symbol := symbolOf(frame)
	v := view{Frame: frame, names: []string{symbol, funcname.WithoutClone(symbol)}, inLibc: libc.IsLibrary(frame.Module)}
	if frame.Inlined {
		v.names = append(v.names, funcname.Plain(frame.Function), "UnknownInlinedFun")
	}
	v.names = slices.Compact(v.names)
	return v
}

func (r *valgrindRule) matches(kind model.Kind, s *stack) bool {
	return slices.Contains(r.kinds, kind) && slices.ContainsFunc(s.valgrindViews(), r.matchesFrames)
}

// matchesFrames tracks all partial matches at once instead of backtracking, so its time is at most steps × frames.
func (r *valgrindRule) matchesFrames(frames []view) bool {
	if first := r.steps[0]; first.field != anyFrames && !first.accepts(frames[0]) {
		return false
	}
	// reached[i] is true if the steps so far can match exactly the first i frames.
	reached := make([]bool, len(frames)+1)
	reached[0] = true
	outside := r.outsideFrom(frames[len(frames)-1])
	for at, s := range r.steps {
		// An entry may omit any inlined frame, because the tool that wrote it may have had no debug information.
		for i, frame := range frames {
			reached[i+1] = reached[i+1] || reached[i] && (frame.Inlined || s.field == anyFrames)
		}
		if at >= outside && reached[len(frames)] {
			return true
		}
		if s.field == anyFrames {
			continue
		}
		for i := len(frames) - 1; i >= 0; i-- {
			reached[i+1] = reached[i] && s.accepts(frames[i])
		}
		reached[0] = false
		if !slices.Contains(reached, true) {
			return false
		}
	}
	return true
}

// outsideFrom returns the index of the first of the trailing steps that name only start-up code. Those steps need no
// frame: memtrack's stacks end at main or at a thread's start function, while Valgrind's go on into libc.
func (r *valgrindRule) outsideFrom(outermost view) int {
	starters := libc.ThreadStarters
	switch {
	case outermost.Function == "main":
		starters = mainStarters
	case outermost.Function == "_start", outermost.inLibc, strings.HasPrefix(filepath.Base(outermost.Module), "ld-"):
		starters = nil
	}
	return r.startersFrom(starters)
}

// neededSteps returns the steps that need a frame in every stack.
func (r *valgrindRule) neededSteps() []step {
	return r.steps[:min(r.startersFrom(libc.ThreadStarters), r.startersFrom(mainStarters))]
}

// startersFrom is outsideFrom for a stack whose start-up code has the given functions.
func (r *valgrindRule) startersFrom(starters []string) int {
	from := len(r.steps)
	for ; from > 0 && starters != nil; from-- {
		s := r.steps[from-1]
		// An obj: line for libc is start-up code, unless it follows "...": dropping both would match every stack.
		unnamed := s.field == object && libc.IsLibrary(s.pattern) && from > 1 && r.steps[from-2].field != anyFrames
		if s.field != anyFrames && !unnamed && !slices.Contains(starters, strings.TrimSuffix(s.bare, "*")) {
			break
		}
	}
	return from
}

func (s step) accepts(v view) bool {
	switch s.field {
	case object:
		module := cmp.Or(v.Module, unknown)
		return v.allocator && strings.Contains(s.pattern, "vgpreload") ||
			s.acceptsPath(v, module) || s.acceptsPath(v, strings.TrimPrefix(module, "/usr"))
	case source:
		return v.allocator && s.pattern == "vg_replace_malloc.c" ||
			s.acceptsPath(v, filepath.Base(cmp.Or(v.File, unknown))) && (s.line == 0 || s.line == v.Line)
	}
	bare := s.bare
	if v.Inlined { // A template's plain name comes with its arguments, which compilers spell differently.
		bare = s.withoutArguments()
	}
	return slices.ContainsFunc(v.names, func(name string) bool {
		return glob.MatchPlain(s.pattern, name) || bare != s.pattern && glob.MatchPlain(bare, name) ||
			v.inLibc && libc.PublicName(bare) == libc.PublicName(name)
	})
}

// withoutArguments returns a function's bare pattern up to its template arguments.
func (s step) withoutArguments() string {
	if name, _, _ := strings.Cut(s.bare, "<"); name != "operator" {
		return name
	}
	return s.bare
}

// acceptsPath matches memtrack's own frame by its base name only, so that the directory where memtrack is installed
// cannot match a pattern that was meant for the user's code.
func (s step) acceptsPath(v view, path string) bool {
	if v.allocator {
		path = filepath.Base(path)
	}
	return glob.MatchPlain(s.pattern, path)
}
