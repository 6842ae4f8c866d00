package page

import (
	"path/filepath"
	"slices"

	"memtrack/internal/model"
)

// A tree holds stacks from any number of profiles, each once.
type tree struct {
	// Profile has only Frames and Calls. A stack that is cut off hangs from the frame cutOff.
	model.Profile
	frames map[model.Frame]int32
	calls  map[model.Call]int32
	// simplify, if set, drops from a frame what is not to tell stacks apart.
	simplify func(model.Frame) model.Frame
}

// These frames are remarks. No module has such a path.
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
	if t.simplify != nil && f.Module != remark {
		f = t.simplify(f)
	}
	index, known := t.frames[f]
	if !known {
		index = int32(len(t.Frames))
		t.frames[f], t.Frames = index, append(t.Frames, f)
	}
	return index
}

func (t *tree) call(caller, frame int32) int32 {
	if caller == model.CutOff {
		caller = t.call(model.Outermost, t.frame(cutOff))
	}
	c := model.Call{Caller: caller, Frame: frame}
	index, known := t.calls[c]
	if !known {
		index = int32(len(t.Calls))
		t.calls[c], t.Calls = index, append(t.Calls, c)
	}
	return index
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

// copier returns a function that adds a call of p, and gives its index here. Shared outer calls are copied once.
func (t *tree) copier(p *model.Profile) func(call int32) int32 {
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
				frames[frame] = t.frame(p.Frames[frame]) + 1
			}
			call = t.call(call, frames[frame]-1)
			calls[original] = call + 1
		}
		return call
	}
}

// stack adds a stack that the page shows with its source line.
func (b *builder) stack(frames []model.Frame, cut bool) *stack {
	s := &stack{Call: b.stacks.add(frames, cut)}
	s.Culprit = b.stacks.Calls[s.Call].Frame
	if len(frames) > 0 {
		s.Culprit = b.stacks.frame(frames[b.words.Culprit(frames)])
	}
	b.quoted[s.Culprit] = true
	for _, row := range b.words.Rows(frames, cut) {
		if row.Note == "" {
			s.Rows = append(s.Rows, stackRow{Frame: b.stacks.frame(row.Frame)})
		} else {
			s.Rows = append(s.Rows, stackRow{Note: text(row.Note)})
			s.Folded = s.Folded || row.Folded > 0
		}
	}
	return s
}

// encodeStacks comes last, when every part has added its stacks.
func (b *builder) encodeStacks() stacks {
	calls := b.stacks.Calls
	s := stacks{
		Functions: []function{}, Frames: []frame{}, CallFrame: make([]int32, len(calls)), CallerDistance: make([]int32, len(calls)),
	}
	for i, call := range calls {
		s.CallFrame[i] = call.Frame
		if call.Caller >= 0 {
			s.CallerDistance[i] = int32(i) - call.Caller
		}
	}
	functions := make(map[function]int)
	for i, f := range b.stacks.Frames {
		fn := b.function(f)
		index, known := functions[fn]
		if !known {
			index = len(s.Functions)
			functions[fn], s.Functions = index, append(s.Functions, fn)
		}
		encoded := frame{Function: index, Inlined: f.Inlined}
		if f.Function != "" && f.Address != 0 || f.Line > 0 {
			encoded.Place = text(b.words.Place(f))
		}
		if b.quoted[int32(i)] {
			source, stale := b.words.Source(f)
			encoded.Source, encoded.Stale = text(source), stale
		}
		s.Frames = append(s.Frames, encoded)
	}
	return s
}

func (b *builder) function(f model.Frame) function {
	if f.Module == remark {
		return function{Name: f.Function, Role: "note"}
	}
	fn := function{Name: text(b.words.Label(f)), Role: "library"}
	if full := text(f.Function); full != fn.Name {
		fn.Full = full
	}
	switch {
	case b.words.IsHook(f):
		return function{Name: fn.Name, Role: "allocator"}
	case f.Own:
		fn.Role = "own"
	}
	if f.Module != "" {
		fn.Module = text(filepath.Base(f.Module))
	}
	return fn
}
