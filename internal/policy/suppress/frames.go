package suppress

import (
	"cmp"
	"path/filepath"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// maxRemembered bounds the memory of a collector that listens for ever.
const maxRemembered = 1 << 16

// A frameIndex finds the patterns that one frame matches. It remembers that, since stacks share most of their frames.
type frameIndex struct {
	// steps holds the distinct steps of Valgrind's entries.
	steps []step
	// templates holds LeakSanitizer's entries, by their numbers in the set.
	templates map[int]template

	// These index steps. A function's pattern has other forms for an inlined frame and for one in the C library.
	functions, inlined, inLibc, objects, sources pieceIndex
	// anywhere indexes templates.
	anywhere pieceIndex

	remembered map[frameKey]frameMatches
}

type frameKey struct {
	model.Frame
	// allocator is a name that Valgrind gives to the first frame of a stack. It is empty for any other frame.
	allocator string
}

// frameMatches lists, in ascending order, the steps that accept a frame and the templates that match it.
type frameMatches struct{ steps, templates []int }

func newFrameIndex(steps []step, templates map[int]template) *frameIndex {
	var functions, inlined, inLibc, objects, sources, anywhere []literals
	for i, s := range steps {
		glob := func(pattern string) literals { return literals{i, splitAt(pattern, "*?")} }
		switch s.field {
		case object:
			objects = append(objects, glob(s.pattern))
		case source:
			sources = append(sources, glob(s.pattern))
		case function:
			// The pattern starts with its bare form, so a name that matches either has the pieces of the bare one.
			functions = append(functions, glob(s.bare))
			inLibc = append(inLibc, glob(libc.PublicName(s.bare)))
			if plain := s.withoutArguments(); plain != s.bare {
				inlined = append(inlined, glob(plain))
				inLibc = append(inLibc, glob(libc.PublicName(plain)))
			}
		}
	}
	for i, t := range templates {
		anywhere = append(anywhere, literals{i, t.pieces()})
	}
	return &frameIndex{
		steps: steps, templates: templates, remembered: map[frameKey]frameMatches{},
		functions: newPieceIndex(functions), inlined: newPieceIndex(inlined), inLibc: newPieceIndex(inLibc),
		objects: newPieceIndex(objects), sources: newPieceIndex(sources), anywhere: newPieceIndex(anywhere),
	}
}

// matches returns what a frame matches. allocator is as in [frameKey].
func (x *frameIndex) matches(frame *model.Frame, allocator string) frameMatches {
	key := frameKey{*frame, allocator}
	found, known := x.remembered[key]
	if known {
		return found
	}
	if allocator != "" {
		found = x.ofAllocator(allocatorView(frame, allocator))
	} else {
		found = x.ofCaller(viewOf(frame))
	}
	if len(x.remembered) >= maxRemembered {
		clear(x.remembered)
	}
	x.remembered[key] = found
	return found
}

// ofAllocator tries every pattern, since there are only a few allocation functions.
func (x *frameIndex) ofAllocator(v view) (found frameMatches) {
	for i, s := range x.steps {
		if s.accepts(v) {
			found.steps = append(found.steps, i)
		}
	}
	for i, t := range x.templates {
		if t.matchesAllocator(v.Frame) {
			found.templates = append(found.templates, i)
		}
	}
	slices.Sort(found.templates)
	return found
}

func (x *frameIndex) ofCaller(v view) frameMatches {
	found := x.candidates(v)
	steps := slices.DeleteFunc(found.steps, func(i int) bool { return !x.steps[i].accepts(v) })
	templates := slices.DeleteFunc(found.templates, func(i int) bool { return !x.templates[i].matchesCaller(v.Frame) })
	return frameMatches{slices.Clone(steps), slices.Clone(templates)}
}

// candidates returns all that a caller's frame matches, and a little more.
func (x *frameIndex) candidates(v view) frameMatches {
	steps := x.objects.appendCandidates(nil, cmp.Or(v.Module, unknown))
	steps = x.sources.appendCandidates(steps, filepath.Base(cmp.Or(v.File, unknown)))
	for _, name := range v.names {
		steps = x.functions.appendCandidates(steps, name)
		if v.Inlined {
			steps = x.inlined.appendCandidates(steps, name)
		}
		if v.inLibc {
			steps = x.inLibc.appendCandidates(steps, libc.PublicName(name))
		}
	}
	var templates []int
	for _, text := range textsOf(v.Frame) {
		templates = x.anywhere.appendCandidates(templates, text)
	}
	slices.Sort(steps)
	slices.Sort(templates)
	return frameMatches{slices.Compact(steps), slices.Compact(templates)}
}
