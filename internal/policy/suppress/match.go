package suppress

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/glob"
	"memtrack/internal/model"
)

// unknown is Valgrind's name for what it cannot name.
const unknown = "???"

// A stack is a leak's frames, and what is worked out about them once for all of Valgrind's entries.
type stack struct {
	frames []model.Frame
	// views are the stacks that Valgrind might have shown for the same allocation.
	views [][]view
}

// A view is one frame under each name that Valgrind might give it.
type view struct {
	*model.Frame
	names []string
	// allocator is set for the frames of Valgrind's own replacement functions.
	allocator bool
	inLibc    bool
}

// allocatorFrames lists, innermost first, the frames that Valgrind's versions show for an allocation function.
// They show realloc(NULL, n) as malloc, and a leak's stack does not tell whether the pointer was null.
func allocatorFrames(name string) [][]string {
	switch {
	case name == "realloc":
		return [][]string{{name}, {"malloc"}, {"malloc", name}}
	case name == "reallocarray":
		return [][]string{{name}, {"realloc"}, {"malloc"}, {"realloc", name}, {"malloc", name}, {"malloc", "realloc", name}}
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
	for _, names := range allocatorFrames(cmp.Or(allocator.LinkageName, allocator.Function, unknown)) {
		var views []view
		for _, name := range names {
			views = append(views, view{Frame: allocator, names: []string{name}, allocator: true})
		}
		s.views = append(s.views, append(views, callers...))
	}
	return s.views
}

func viewOf(frame *model.Frame) view {
	symbol := cmp.Or(frame.LinkageName, frame.Function, unknown)
	v := view{Frame: frame, names: []string{symbol, funcname.WithoutClone(symbol)}, inLibc: isLibc(frame.Module)}
	if frame.Inlined {
		v.names = append(v.names, funcname.Plain(frame.Function), "UnknownInlinedFun")
	}
	v.names = slices.Compact(v.names)
	return v
}

func isLibc(module string) bool {
	name := filepath.Base(module)
	return strings.HasPrefix(name, "libc.so") || strings.HasPrefix(name, "libc-") || strings.HasPrefix(name, "libpthread")
}

// publicName undoes glibc's aliases, of which each tool picks another: __GI___strdup and __strdup are strdup.
func publicName(name string) string {
	for _, prefix := range []string{"__GI_", "_IO_new_", "_IO_", "__libc_", "__"} {
		name = strings.TrimPrefix(name, prefix)
	}
	name, _, _ = strings.Cut(name, "_2_") // The version in __pthread_create_2_1.
	return name
}

func (r *valgrindRule) matches(kind model.Kind, s *stack) bool {
	return slices.Contains(r.kinds, kind) && slices.ContainsFunc(s.valgrindViews(), r.matchesFrames)
}

// matchesFrames follows every way to match at once, so it costs steps times frames at most.
func (r *valgrindRule) matchesFrames(frames []view) bool {
	if first := r.steps[0]; first.field != anyFrames && !first.accepts(frames[0]) {
		return false
	}
	// reached[i] says that the steps so far can take exactly the first i frames.
	reached := make([]bool, len(frames)+1)
	reached[0] = true
	outside := r.outsideFrom(frames[len(frames)-1])
	for at, s := range r.steps {
		// An entry may lack any inlined frame: the tool that made it may have had no debug information.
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
		if reached[0] = false; !slices.Contains(reached, true) {
			return false
		}
	}
	return true
}

// outsideFrom returns the index from which the steps only name what called a stack's outermost frame:
// our stacks end at main or at a thread's start function, and Valgrind's go on into libc.
func (r *valgrindRule) outsideFrom(outermost view) int {
	starters := []string{"start_thread", "clone", "clone3", "__clone", "__clone3"}
	switch {
	case outermost.Function == "main":
		starters = []string{"(below main)", "__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl", "_start"}
	case outermost.Function == "_start", outermost.inLibc, strings.HasPrefix(filepath.Base(outermost.Module), "ld-"):
		starters = nil
	}
	from := len(r.steps)
	for ; from > 0 && starters != nil; from-- {
		s := r.steps[from-1]
		// After "...", a line for libc would stand for the start of every stack.
		unnamed := s.field == object && isLibc(s.pattern) && from > 1 && r.steps[from-2].field != anyFrames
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
		if bare, _, _ = strings.Cut(bare, "<"); bare == "operator" {
			bare = s.bare
		}
	}
	return slices.ContainsFunc(v.names, func(name string) bool {
		return glob.MatchPlain(s.pattern, name) || bare != s.pattern && glob.MatchPlain(bare, name) ||
			v.inLibc && publicName(bare) == publicName(name)
	})
}

// acceptsPath does not let memtrack's own place on the disk match a pattern that was meant for the user's code.
func (s step) acceptsPath(v view, path string) bool {
	if v.allocator {
		path = filepath.Base(path)
	}
	return glob.MatchPlain(s.pattern, path)
}
