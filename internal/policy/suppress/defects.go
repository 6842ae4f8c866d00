package suppress

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// The headings of the entries about defects. Valgrind has none for the checks that it lacks, and skips the entries of
// a tool that it does not know.
const (
	accessHeading = "Memcheck:Addr"
	// paramHeading is for a buffer that is given to a system call. A line with the parameter's name follows it.
	paramHeading = "Memcheck:Param"
)

var headings = map[model.Check]string{
	model.CheckFrees:       "Memcheck:Free",
	model.CheckDescriptors: "CoreError:FdNotClosed",
	model.CheckMappings:    "memtrack:Mapping",
	model.CheckThreads:     "memtrack:Thread",
	model.CheckCrashes:     "memtrack:Crash",
	model.CheckHangs:       "memtrack:Hang",
}

// accessSizes are those that an Addr entry can have.
var accessSizes = []uint64{1, 2, 4, 8, 16, 32}

// A defectEntry is an entry about the defects of one check.
type defectEntry struct {
	ref   model.SuppressionRef
	check model.Check
	// size is the N of AddrN, and 0 for any other entry.
	size uint64
	// isParam is set for a Param entry. Most are about uninitialised values, so none is ever called unused.
	isParam bool
	// rule is nil for a line such as crash:PATTERN, which has a template.
	rule     *valgrindRule
	template template
	used     atomic.Bool
}

// newDefectEntry returns an entry that has no frames yet, or nil if the heading is about something else.
func newDefectEntry(heading string) *defectEntry {
	for check, known := range headings {
		if heading == known {
			return &defectEntry{check: check}
		}
	}
	if digits, ok := strings.CutPrefix(heading, accessHeading); ok {
		if size, _ := strconv.ParseUint(digits, 10, 64); slices.Contains(accessSizes, size) {
			return &defectEntry{check: model.CheckAccesses, size: size}
		}
	}
	switch heading {
	case paramHeading:
		return &defectEntry{check: model.CheckAccesses, isParam: true}
	case "Memcheck:SizeMismatch":
		return &defectEntry{check: model.CheckFrees}
	}
	return nil
}

// addDefectEntry adds an entry if any of its tools has that kind of defect. frames are the lines after its heading.
// An entry whose frames cannot be read is left out, since a file with one has always served to check for leaks.
func (s *Set) addDefectEntry(file string, opening, name lines.Line, tools, kind string, frames []lines.Line) {
	for tool := range strings.SplitSeq(tools, ",") {
		e := newDefectEntry(tool + ":" + kind)
		if e == nil {
			continue
		}
		if e.isParam && len(frames) > 0 {
			frames = frames[1:]
		}
		rule, err := parseRule(file, opening, frames)
		if err != nil {
			return
		}
		if first := &rule.steps[0]; e.check == model.CheckAccesses && strings.HasPrefix(first.bare, "__") {
			first.bare = withoutVariant(first.bare)
		}
		e.ref, e.rule = model.SuppressionRef{Name: name.Text, File: file, Line: name.Number}, rule
		s.defects = append(s.defects, e)
		return
	}
}

// MatchDefect returns the name of the first entry that matches a defect, and marks that entry used.
func (s *Set) MatchDefect(d *model.Defect) (name string, ok bool) {
	if s == nil || len(s.defects) == 0 {
		return "", false
	}
	views := defectViews(d)
	for _, e := range s.defects {
		if e.isAbout(d) && e.matches(d, views) {
			e.used.Store(true)
			return e.ref.Name, true
		}
	}
	return "", false
}

func (e *defectEntry) matches(d *model.Defect, views [][]view) bool {
	if e.rule == nil {
		return e.template.matchesSite(d.Site())
	}
	return slices.ContainsFunc(views, e.rule.matchesFrames) || e.matchesStream(d.Stack) || e.matchesOutput(d)
}

func (e *defectEntry) isAbout(d *model.Defect) bool {
	switch {
	case e.check != d.Check():
		return false
	case e.isParam:
		return len(d.Stack) > 0 && isLibcCall(&d.Stack[0])
	}
	return e.size == 0 || accessSize(d) == 0 || e.size == accessSize(d)
}

// accessSize returns the size that Valgrind would give an access, or 0 if that is unknown. Valgrind has string and
// memory functions of its own, which work in other steps than libc's.
func accessSize(d *model.Defect) uint64 {
	if d.Noticed != "" || len(d.Stack) == 0 || isLibcCall(&d.Stack[0]) || !slices.Contains(accessSizes, d.AccessBytes) {
		return 0
	}
	return d.AccessBytes
}

func isLibcCall(frame *model.Frame) bool { return frame.IsHook() || libc.IsLibrary(frame.Module) }

// defectViews returns the stacks that Valgrind might have shown for a defect. It has none for an access that was
// noticed later, so the functions that allocate and free the block stand in for the one that made the access.
func defectViews(d *model.Defect) (all [][]view) {
	stacks := [][]model.Frame{d.Stack}
	if d.Noticed != "" {
		stacks = append(stacks, d.AllocatedStack)
	} else if d.IsAtInjection() {
		stacks = append(stacks, d.Site())
	}
	for _, frames := range stacks {
		if len(frames) == 0 {
			continue
		}
		views := viewsOf(frames)
		all = append(all, views)
		if d.Noticed != "" && len(views) > 1 {
			all = append(all, views[1:])
		}
	}
	return all
}

func viewsOf(frames []model.Frame) []view {
	views := make([]view, len(frames))
	for i := range frames {
		views[i] = viewOf(&frames[i])
	}
	if first := &views[0]; isLibcCall(first.Frame) {
		first.names, first.allocator, first.inLibc = append(first.names, replacementsOf(first.Frame)...), true, true
	}
	return views
}

// stringFunctions are those for which a frame of libc's may stand if it has no name.
var stringFunctions = strings.Fields(`memcpy memmove mempcpy memset memchr memrchr memcmp bcmp strlen strnlen strcpy
	stpcpy strncpy stpncpy strcat strncat strcmp strncmp strcasecmp strncasecmp strchr index strrchr rindex strchrnul
	strstr strspn strcspn strpbrk wcslen wcscpy wcscmp wcschr`)

// sameInValgrind lists the functions that Valgrind shows under one another's names.
var sameInValgrind = [][]string{
	{"memcpy", "memmove", "mempcpy"}, {"memcmp", "bcmp"}, {"strchr", "index"}, {"strrchr", "rindex"},
	{"_ZdlPv", "_ZdlPvm"}, {"_ZdaPv", "_ZdaPvm"}, {"realloc", "reallocarray"},
}

// replacementsOf returns the names that Valgrind may give a hook or a function of libc's.
func replacementsOf(frame *model.Frame) []string {
	if frame.Function == "" {
		return stringFunctions
	}
	name := withoutVariant(symbolOf(frame))
	names := []string{name, name + "64"}
	if slices.Contains([]string{"stat", "lstat", "fstat"}, name) { // Each ends in a tail call.
		names = append(names, "fstatat", "fstatat64")
	}
	for _, same := range sameInValgrind {
		if slices.Contains(same, name) {
			names = append(names, same...)
		}
	}
	return names
}

// withoutVariant returns the name by which programs call a function of libc's. glibc has a variant for each processor,
// as in __memmove_avx_unaligned_erms, and others for _FORTIFY_SOURCE and for large files.
func withoutVariant(symbol string) string {
	name := libc.PublicName(symbol)
	for _, variant := range []string{"_sse", "_ssse", "_avx", "_evex", "_erms", "_chk", "_2", "64"} {
		name, _, _ = strings.Cut(name, variant)
	}
	return name
}

// matchesStream matches an entry that starts with the system call inside a function such as fopen. memtrack's stack
// starts at that function, and Valgrind's may lack it because of a tail call.
func (e *defectEntry) matchesStream(frames []model.Frame) bool {
	if e.check != model.CheckDescriptors || len(frames) < 2 || !frames[0].IsHook() {
		return false
	}
	inner := slices.IndexFunc(e.rule.steps, func(s step) bool { return !s.isInsideOpener() })
	if inner < 1 {
		return false
	}
	outer, views := &valgrindRule{steps: e.rule.steps[inner:]}, viewsOf(frames)
	return outer.matchesFrames(views) || inner > 1 && outer.matchesFrames(views[1:])
}

// isInsideOpener reports whether a step names something that libc calls in order to open a stream.
func (s step) isInsideOpener() bool {
	if s.field == object {
		return libc.IsLibrary(s.pattern)
	}
	return strings.HasPrefix(s.bare, "__") || strings.HasPrefix(s.bare, "_IO_") ||
		slices.Contains([]string{"open", "open64", "openat", "pipe2", "try_tempname_len", "try_file"}, s.bare)
}
