package recording

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"memtrack/internal/model"
)

// An encoder builds the contents of a chunk. It writes a list one field at a time, because similar values compress
// better side by side.
type encoder struct {
	data []byte
	// names numbers, from 1, the strings written so far. A repeated string is written as its number.
	names map[string]uint64
	err   error
}

func (e *encoder) number(n uint64) { e.data = binary.AppendUvarint(e.data, n) }

func (e *encoder) count(n int) { e.number(uint64(n)) }

func (e *encoder) signed(n int64) { e.data = binary.AppendVarint(e.data, n) }

// change writes a difference. It wraps around, so any two values will do.
func (e *encoder) change(from, to uint64) { e.signed(int64(to - from)) }

func (e *encoder) bytes(data []byte) {
	e.count(len(data))
	e.data = append(e.data, data...)
}

func (e *encoder) name(text string) {
	number := e.names[text]
	e.number(number)
	if number == 0 {
		e.names[text] = uint64(len(e.names) + 1)
		e.bytes([]byte(text))
	}
}

// marshal uses the JSON of the report, so that a new field of the model needs no change here.
func (e *encoder) marshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		e.err = err
	}
	return data
}

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

// The flags of a frame.
const (
	inlinedFrame = 1 << iota
	ownFrame
)

// Frame.ActsFor lies in the bits of a frame's flags from actsForShift on. Those below are free for more flags.
const actsForShift, maxActsFor = 7, 1<<16 - 1

func frameNames(f *model.Frame) [4]*string {
	return [...]*string{&f.Module, &f.File, &f.Function, &f.LinkageName}
}

func (e *encoder) frames(frames []model.Frame) {
	e.count(len(frames))
	for field := range len(frameNames(&model.Frame{})) {
		for i := range frames {
			e.name(*frameNames(&frames[i])[field])
		}
	}
	for i := range frames {
		e.signed(int64(frames[i].Line))
	}
	var previous model.Address
	for i := range frames {
		e.change(uint64(previous), uint64(frames[i].Address))
		previous = frames[i].Address
	}
	for i := range frames {
		actsFor := uint64(frames[i].ActsFor&maxActsFor) << actsForShift
		e.number(bit(frames[i].Inlined, inlinedFrame) | bit(frames[i].Own, ownFrame) | actsFor)
	}
}

// calls writes calls[first:].
func (e *encoder) calls(calls []model.Call, first int) {
	e.count(len(calls) - first)
	for i := first; i < len(calls); i++ {
		e.count(i - int(calls[i].Caller))
	}
	for _, call := range calls[first:] {
		e.count(int(call.Frame))
	}
}

// stacks writes the stacks of the leaks as a tree, and returns the leaks without them.
func (e *encoder) stacks(leaks []model.Leak) []model.Leak {
	var tree model.Tree
	bare, innermost := slices.Clone(leaks), make([]int32, len(leaks))
	for i := range bare {
		innermost[i], bare[i].Stack = tree.Add(bare[i].Stack, false), nil
	}
	e.frames(tree.Frames)
	e.calls(tree.Calls, 0)
	e.count(len(innermost))
	previous := int32(0)
	for _, call := range innermost {
		e.signed(int64(call - previous))
		previous = call
	}
	return bare
}
