package frames

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol/cfi"
)

// maxTemporary bounds the size of an object with no name whose address a function passes on.
const maxTemporary = 32

// NextStore returns the memory that the innermost frame's next instruction writes, or an empty range.
func (c Code) NextStore(registers *arch.Registers, threadPointer uint64) span.Range {
	const longestInstruction = 15
	module := c.frame.Module
	if module == nil {
		return span.Range{}
	}
	return x86.StoreOf(module.Object.Code(c.frame.PC-module.Bias, longestInstruction), registers, threadPointer)
}

// Uses reports whether the instruction reads a register, other than to save it on the stack.
func (c Code) Uses(register int) bool {
	if c.body == nil || !c.body.Steps[c.here].Reads.Has(register) {
		return false
	}
	use, _, _ := c.slotOf(c.here)
	return !use.Replaces && !c.body.Steps[c.here].Writes.Has(register)
}

// slotOf returns what a step does with the frame's memory, and at which address.
func (c Code) slotOf(step int) (use x86.SlotUse, address uint64, ok bool) {
	f, s := c.frame, &c.body.Steps[step]
	use, ok = x86.SlotUseOf(f.Module.Object.Code(s.Address, int(s.End-s.Address)))
	if !ok {
		return use, 0, false
	}
	// The unwind table tells how far below the CFA the register is at that step, if the CFA is counted from it.
	const madeUp = 1 << 40
	var registers [cfi.Columns]uint64
	registers[use.Base] = madeUp
	row, _ := f.Module.Object.FrameRow(s.Address)
	if row.Unwind(&registers, func(uint64) (uint64, bool) { return 0, true }) && registers[arch.SP] >= madeUp {
		return use, f.CFA - (registers[arch.SP] - madeUp) + uint64(use.Displacement), true
	}
	return use, f.Registers[use.Base].Value + uint64(use.Displacement), true
}

// MayLoad reports whether the frame may still read one of its words before it replaces it. That is so if its code names
// the word on such a path, or takes the address of a small object that may include it.
func (c Code) MayLoad(address uint64) (loads bool) {
	if c.body == nil {
		return false
	}
	c.body.Reach([]int{c.here}, func(i int) []int {
		use, start, ok := c.slotOf(i)
		loads = loads || ok && use.Size == 0 && address-start < maxTemporary
		return c.previous(i)
	})
	c.body.Reach([]int{c.here}, func(i int) []int {
		use, start, ok := c.slotOf(i)
		if ok && address-start < use.Size {
			loads = loads || !use.Replaces
			return nil
		}
		loads = loads || ok && use.Size == 0 && address-start < maxTemporary
		return c.next(i)
	})
	return loads
}

// IsUnset reports whether the word, which is at an address of a frame, cannot have been given a value yet. It then
// holds whatever an earlier call left there.
func (b *Binding) IsUnset(f *Frame, address uint64) bool {
	c := b.in.Code(f)
	if c.body == nil || address < f.bottom() || address >= f.CFA {
		return false
	}
	maySet := false
	before := c.body.Reach(c.previous(c.here), func(i int) []int {
		use, start, ok := c.slotOf(i)
		isInVariable := start-(address-b.offset) < b.variable.Type.Size
		maySet = maySet || ok && (address-start < use.Size || use.Size == 0 && isInVariable)
		return c.previous(i)
	})
	// The code that catches an exception is not reached from the entry, so nothing is known of it.
	return !maySet && (c.here == c.body.Entry || before[c.body.Entry])
}
