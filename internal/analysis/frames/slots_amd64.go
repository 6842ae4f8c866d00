package frames

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol/flow"
)

// maxTemporary bounds the size of an object with no name whose address a function passes on.
const maxTemporary = 32

// NextStore returns the memory that the innermost frame's next instruction writes, or an empty range.
func (in *Inspector) NextStore(f *Frame, registers *arch.Registers, threadPointer uint64) span.Range {
	const longestInstruction = 15
	if f.Module == nil {
		return span.Range{}
	}
	return x86.StoreOf(f.Module.Object.Code(f.PC-f.Module.Bias, longestInstruction), registers, threadPointer)
}

// MayLoad reports whether a frame may still read one of its words before it replaces it. That is so if its code names the
// word on such a path, or anywhere takes the address of a small object that may include it.
func (in *Inspector) MayLoad(f *Frame, address uint64) (loads bool) {
	body, here := in.stepOf(f)
	if body == nil || here < 0 {
		return false
	}
	useOf := func(s *flow.Step) (use x86.SlotUse, offset uint64, ok bool) {
		use, ok = x86.SlotUseOf(f.Module.Object.Code(s.Address, int(s.End-s.Address)))
		return use, address - f.Registers[use.Base].Value - uint64(use.Displacement), ok
	}
	for i := range body.Steps {
		if use, offset, ok := useOf(&body.Steps[i]); ok && use.Size == 0 && offset < maxTemporary {
			return true
		}
	}
	body.Reach([]int{here}, func(i int) []int {
		use, offset, ok := useOf(&body.Steps[i])
		if ok && offset < use.Size {
			loads = loads || !use.Replaces
			return nil
		}
		return body.Steps[i].Next
	})
	return loads
}
