package frames

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol/cfi"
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

// slotOf returns what a step of a frame's function does with the frame's memory, and at which address.
func (in *Inspector) slotOf(f *Frame, s *flow.Step) (use x86.SlotUse, address uint64, ok bool) {
	use, ok = x86.SlotUseOf(f.Module.Object.Code(s.Address, int(s.End-s.Address)))
	if !ok {
		return use, 0, false
	}
	// The unwind table tells how far below the CFA the register is at that step, if the CFA is counted from it.
	const madeUp = 1 << 40
	var registers [cfi.Columns]uint64
	registers[use.Base] = madeUp
	row := in.siteAt(f.Module, s.Address+f.Module.Bias).row
	if row.Unwind(&registers, func(uint64) (uint64, bool) { return 0, true }) && registers[arch.SP] >= madeUp {
		return use, f.CFA - (registers[arch.SP] - madeUp) + uint64(use.Displacement), true
	}
	return use, f.Registers[use.Base].Value + uint64(use.Displacement), true
}

// MayLoad reports whether a frame may still read one of its words before it replaces it. That is so if its code names the
// word on such a path, or has taken the address of a small object that may include it.
func (in *Inspector) MayLoad(f *Frame, address uint64) (loads bool) {
	body, here := in.stepOf(f)
	if body == nil || here < 0 {
		return false
	}
	body.Reach([]int{here}, func(i int) []int {
		use, start, ok := in.slotOf(f, &body.Steps[i])
		loads = loads || ok && use.Size == 0 && address-start < maxTemporary
		return body.Steps[i].Previous
	})
	body.Reach([]int{here}, func(i int) []int {
		use, start, ok := in.slotOf(f, &body.Steps[i])
		if ok && address-start < use.Size {
			loads = loads || !use.Replaces
			return nil
		}
		loads = loads || ok && use.Size == 0 && address-start < maxTemporary
		return body.Steps[i].Next
	})
	return loads
}

// IsUnset reports whether the word, which is at an address of a frame, cannot have been given a value yet. It then holds
// whatever an earlier call left there.
func (b *Binding) IsUnset(f *Frame, address uint64) bool {
	body, here := b.in.stepOf(f)
	if body == nil || here < 0 || address < f.bottom() || address >= f.CFA {
		return false
	}
	maySet := false
	before := body.Reach(body.Steps[here].Previous, func(i int) []int {
		use, start, ok := b.in.slotOf(f, &body.Steps[i])
		maySet = maySet || ok && (address-start < use.Size || use.Size == 0 && start-(address-b.offset) < b.variable.Type.Size)
		return body.Steps[i].Previous
	})
	// The code that catches an exception is not reached from the entry, so nothing is known of it.
	return !maySet && (here == body.Entry || before[body.Entry])
}
