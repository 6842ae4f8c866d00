package suppress

import (
	"slices"
	"strings"

	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

// otherSanitizerTypes start the entries of the address, thread and undefined-behaviour sanitizers, which are ignored.
const otherSanitizerTypes = `interceptor_name interceptor_via_fun interceptor_via_lib odr_violation
	alloc_dealloc_mismatch race race_top thread mutex signal deadlock called_from_lib
	undefined null pointer-overflow alignment object-size signed-integer-overflow unsigned-integer-overflow
	integer-divide-by-zero float-divide-by-zero invalid-builtin-use implicit-unsigned-integer-truncation
	implicit-signed-integer-truncation implicit-integer-sign-change shift-base shift-exponent bounds unreachable return
	vla-bound float-cast-overflow bool enum function returns-nonnull-attribute nonnull-attribute vptr vptr_check cfi `

func (s *Set) addSanitizerLine(file string, line lines.Line) error {
	kind, pattern, typed := strings.Cut(line.Text, ":")
	switch {
	case typed && kind == "leak":
		s.add(line.Text, file, line, template(pattern))
	case typed && model.Check(kind).IsFatal():
		ref := model.SuppressionRef{Name: line.Text, File: file, Line: line.Number}
		s.defects = append(s.defects, &defectEntry{ref: ref, check: model.Check(kind), template: template(pattern)})
	case !typed || !slices.Contains(strings.Fields(otherSanitizerTypes), kind):
		return line.Errorf(file, "%.60q starts no suppression; write leak:PATTERN, or a { that opens one of Valgrind's",
			line.Text)
	}
	return nil
}

// unknownModule is LeakSanitizer's name for the module of a frame that lies in no loaded module.
const unknownModule = "<unknown module>"

// A template is a LeakSanitizer pattern. It applies to a leak of any kind.
type template string

func (t template) matches(_ model.Kind, s *stack) bool {
	return t.matchesAllocator(&s.frames[0]) ||
		slices.ContainsFunc(s.frames[1:], func(frame model.Frame) bool { return t.matchesCaller(&frame) })
}

// matchesSite is for a crash or a hang, whose stack may start anywhere.
func (t template) matchesSite(frames []model.Frame) bool {
	return slices.ContainsFunc(frames, func(frame model.Frame) bool {
		if frame.IsHook() {
			return t.matchesAllocator(&frame)
		}
		return t.matchesCaller(&frame)
	})
}

// matchesAllocator matches the first frame by its function only. Its module and file are memtrack's, and a pattern that
// happens to match the directory where memtrack is installed must not suppress every leak.
func (t template) matchesAllocator(frame *model.Frame) bool {
	return t.occursIn(frame.Function) || t == template("__interceptor_"+frame.Function)
}

func (t template) matchesCaller(frame *model.Frame) bool {
	texts := textsOf(frame)
	return slices.ContainsFunc(texts[:], t.occursIn)
}

// textsOf returns what a template is compared with in a caller's frame. Some may be empty.
func textsOf(frame *model.Frame) [4]string {
	texts := [4]string{frame.Function, frame.File, frame.Module}
	if frame.Unloaded {
		texts[3] = unknownModule
	}
	return texts
}

// parts returns the pattern without its anchors, and says which it has.
func (t template) parts() (pattern string, atStart, atEnd bool) {
	pattern, atStart = strings.CutPrefix(string(t), "^")
	pattern, _, atEnd = strings.Cut(pattern, "$")
	return pattern, atStart, atEnd
}

// pieces returns the literal text that every match contains.
func (t template) pieces() []string {
	pattern, _, _ := t.parts()
	return splitAt(pattern, "*")
}

// occursIn matches as LeakSanitizer does: each piece between stars takes its leftmost occurrence, with no backtracking.
func (t template) occursIn(text string) bool {
	if text == "" {
		return false
	}
	pattern, atStart, atEnd := t.parts()
	for piece := range strings.SplitSeq(pattern, "*") {
		at := strings.Index(text, piece)
		if at < 0 || at > 0 && atStart {
			return false
		}
		text, atStart = text[at+len(piece):], false
	}
	return !atEnd || text == "" || strings.HasSuffix(pattern, "*")
}
