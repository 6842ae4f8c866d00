package serve

import (
	"slices"
	"unique"

	"memtrack/internal/model"
)

// A stack is an interned call. The same stack is equal in all processes, because addresses are relative to their
// modules. Stacks share their outer calls, and the garbage collector frees the calls that no stack uses any more.
type stack = unique.Handle[call]

// A call is a frame and its caller. The last call of a stack has no frame, and its root is Outermost or CutOff.
type call struct {
	frame  unique.Handle[frame]
	caller stack
	root   int32
}

type frame struct {
	model.Frame
	buildID string
}

// stacksOf interns a profile's calls, and returns the function that gives the stack for a call's index.
func stacksOf(p *model.Profile) func(int32) stack {
	buildIDs := map[string]string{}
	for _, module := range p.Modules {
		buildIDs[module.Path] = module.BuildID
	}
	frames := make([]unique.Handle[frame], len(p.Frames))
	for i, f := range p.Frames {
		frames[i] = unique.Make(frame{f, buildIDs[f.Module]})
	}
	stacks := make([]stack, len(p.Calls))
	stackOf := func(index int32) stack {
		if index < 0 {
			return unique.Make(call{root: index})
		}
		return stacks[index]
	}
	for i, c := range p.Calls {
		stacks[i] = unique.Make(call{frame: frames[c.Frame], caller: stackOf(c.Caller)})
	}
	return stackOf
}

// otherStacks is the stack that stands for all those beyond maxStacks.
func otherStacks() stack {
	other := unique.Make(frame{Frame: model.Frame{Function: "(other stacks)"}})
	return unique.Make(call{frame: other, caller: unique.Make(call{root: model.Outermost})})
}

// A profileBuilder turns stacks back into a profile.
type profileBuilder struct {
	model.Profile
	calls  map[stack]int32
	frames map[unique.Handle[frame]]int32
}

func (b *profileBuilder) callOf(s stack) int32 {
	c := s.Value()
	if c.root < 0 {
		return c.root
	}
	index, known := b.calls[s]
	if !known {
		added := model.Call{Caller: b.callOf(c.caller), Frame: b.frameOf(c.frame)}
		index, b.Calls = int32(len(b.Calls)), append(b.Calls, added)
		b.calls[s] = index
	}
	return index
}

func (b *profileBuilder) frameOf(handle unique.Handle[frame]) int32 {
	index, known := b.frames[handle]
	if !known {
		f := handle.Value()
		index, b.Frames = int32(len(b.Frames)), append(b.Frames, f.Frame)
		b.frames[handle] = index
		module := model.Module{Path: f.Module, BuildID: f.buildID}
		if f.Module != "" && !slices.Contains(b.Modules, module) {
			b.Modules = append(b.Modules, module)
		}
	}
	return index
}
