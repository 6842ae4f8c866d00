package page

import (
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// A tree holds stacks from any number of profiles, each once.
type tree struct {
	// Profile has only Frames and Calls. A stack that is cut off gets cutOff as its outermost frame.
	model.Profile
	frames map[model.Frame]int32
	calls  map[model.Call]int32
}

// remark is the Module of a frame that is only a note. No real module has this path.
const remark = "\x00"

var (
	cutOff       = model.Frame{Function: "(outer frames not recorded)", Module: remark}
	noStack      = model.Frame{Function: "(no stack)", Module: remark}
	smallerSites = model.Frame{Function: "(smaller sites)", Module: remark}
)

func newTree() *tree {
	return &tree{frames: make(map[model.Frame]int32), calls: make(map[model.Call]int32)}
}

func (t *tree) frame(f model.Frame) int32 {
	return lists.Intern(t.frames, &t.Frames, f)
}

func (t *tree) call(caller, frame int32) int32 {
	if caller == model.CutOff {
		caller = t.call(model.Outermost, t.frame(cutOff))
	}
	return lists.Intern(t.calls, &t.Calls, model.Call{Caller: caller, Frame: frame})
}

// add returns the call of a stack, which is innermost first.
func (t *tree) add(stack []model.Frame, cut bool) int32 {
	if len(stack) == 0 {
		return t.call(model.Outermost, t.frame(noStack))
	}
	call := model.Outermost
	if cut {
		call = model.CutOff
	}
	for _, f := range slices.Backward(stack) {
		call = t.call(call, t.frame(f))
	}
	return call
}

// copier returns a function that adds a call of p, and returns its index in t. Shared callers are copied once.
// If convert is not nil, each frame is added in the form that it returns.
func (t *tree) copier(p *model.Profile, convert func(model.Frame) model.Frame) func(call int32) int32 {
	// Each holds an index plus one, or zero for what is not copied yet.
	calls, frames := make([]int32, len(p.Calls)), make([]int32, len(p.Frames))
	var pending []int32
	return func(call int32) int32 {
		if call < 0 {
			return t.add(nil, false)
		}
		for pending = pending[:0]; call >= 0 && calls[call] == 0; call = p.Calls[call].Caller {
			pending = append(pending, call)
		}
		if call >= 0 {
			call = calls[call] - 1
		}
		for _, original := range slices.Backward(pending) {
			frame := p.Calls[original].Frame
			if frames[frame] == 0 {
				f := p.Frames[frame]
				if convert != nil {
					f = convert(f)
				}
				frames[frame] = t.frame(f) + 1
			}
			call = t.call(call, frames[frame]-1)
			calls[original] = call + 1
		}
		return call
	}
}
