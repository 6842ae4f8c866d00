package suppress

import (
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/funcname"
	"memtrack/internal/base/lines"
	"memtrack/internal/model"
)

const kindsPrefix = "match-leak-kinds:"

// A valgrindRule is the frames of an entry in Valgrind's grammar, and for a leak its kinds.
type valgrindRule struct {
	kinds []model.Kind
	steps []step
}

// A field says what a frame line is compared with.
type field string

const (
	anyFrames field = "..."
	function  field = "fun"
	object    field = "obj"
	source    field = "src"
)

// A step is one frame line.
type step struct {
	field   field
	pattern string
	// bare is a function's pattern without symbol version and clone suffix, since memtrack's function names have neither.
	bare string
	// line is the line number of a src: step, or 0 for any.
	line int
}

// addValgrindEntry reads the entry that input starts with, and returns the lines after it.
func (s *Set) addValgrindEntry(file string, input []lines.Line) ([]lines.Line, error) {
	opening := input[0]
	if opening.Text != "{" {
		return nil, opening.Errorf(file, "text follows the {; put each brace on a line of its own")
	}
	end := 1 + slices.IndexFunc(input[1:], func(l lines.Line) bool { return l.Text == "{" || l.Text == "}" })
	if end == 0 || input[end].Text == "{" {
		return nil, opening.Errorf(file, "this entry is never closed; end it with a } on a line of its own")
	}
	body, rest := input[1:end], input[end+1:]
	if len(body) < 2 {
		return nil, opening.Errorf(file, "this entry is too short; "+
			"it needs a name, Memcheck:Leak and a frame, each on a line")
	}
	name, heading := body[0], body[1]
	tools, kind, ok := strings.Cut(heading.Text, ":")
	switch {
	case strings.HasPrefix(name.Text, "Memcheck:") && !strings.HasPrefix(heading.Text, "Memcheck:"):
		return nil, name.Errorf(file, "this entry has no name; put one on the line after the {")
	case !ok || slices.Contains([]field{function, object, source}, field(tools)) || tools+":" == kindsPrefix:
		return nil, heading.Errorf(file, "%.60q is not Tool:Kind; the line after the name must be like Memcheck:Leak",
			heading.Text)
	case !slices.Contains(strings.Split(tools, ","), "Memcheck") || strings.TrimSpace(kind) != "Leak":
		s.addDefectEntry(file, opening, name, tools, strings.TrimSpace(kind), body[2:])
		return rest, nil
	}
	rule, err := parseRule(file, opening, body[2:])
	if err != nil {
		return nil, err
	}
	s.add(name.Text, file, name, rule)
	return rest, nil
}

func parseRule(file string, opening lines.Line, body []lines.Line) (*valgrindRule, error) {
	rule := &valgrindRule{kinds: model.Kinds()}
	for i, line := range body {
		var err error
		if list, ok := strings.CutPrefix(line.Text, kindsPrefix); ok && i == 0 {
			rule.kinds, err = parseKinds(file, line, list)
		} else {
			err = rule.addStep(file, line)
		}
		if err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(rule.steps, func(s step) bool { return s.field != anyFrames }) {
		return nil, opening.Errorf(file, "this entry names no frame; add a fun:, obj: or src: line")
	}
	// The callers of main are the same in every stack, so steps that name them say nothing.
	isMain := func(s step) bool { return s.field == function && s.pattern == "main" }
	if at := slices.IndexFunc(rule.steps, isMain); at >= 0 {
		rule.steps = rule.steps[:at+1]
	}
	return rule, nil
}

func parseKinds(file string, line lines.Line, list string) ([]model.Kind, error) {
	var kinds []model.Kind
	for word := range strings.SplitSeq(list, ",") {
		switch kind := model.Kind(strings.TrimSpace(word)); {
		case kind == "all":
			kinds = model.Kinds()
		case slices.Contains(model.Kinds(), kind):
			// A block that no scan classified may be of this kind.
			kinds = append(kinds, kind, model.Unfreed)
		case kind != "none":
			return nil, line.Errorf(file, "%.60q is not a kind of leak; "+
				"use definite, indirect, possible, reachable, all or none", kind)
		}
	}
	return kinds, nil
}

func (r *valgrindRule) addStep(file string, line lines.Line) error {
	prefix, pattern, hasPattern := strings.Cut(line.Text, ":")
	s := step{field: field(prefix), pattern: pattern}
	switch {
	case s.field == anyFrames && !hasPattern, s.field == object && hasPattern:
	case s.field == function && hasPattern:
		unversioned, _, _ := strings.Cut(pattern, "@")
		s.bare = funcname.WithoutClone(unversioned)
	case s.field == source && hasPattern:
		if name, number, ok := strings.Cut(pattern, ":"); ok {
			var err error
			s.line, err = strconv.Atoi(number)
			if err != nil || s.line < 1 {
				return line.Errorf(file, "%.60q is not a line number; write src:FILE or src:FILE:LINE", number)
			}
			s.pattern = name
		}
	case prefix+":" == kindsPrefix:
		return line.Errorf(file, "%s is out of place; put it right after Memcheck:Leak", kindsPrefix)
	default:
		return line.Errorf(file, "%.60q is not a frame; write fun:NAME, obj:PATH, src:FILE[:LINE] or ...", line.Text)
	}
	r.steps = append(r.steps, s)
	return nil
}
