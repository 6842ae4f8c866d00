package x86

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/platform/arch"
)

const (
	// maxFrameBytes is how much of a frame is read, from its top.
	maxFrameBytes = 64 << 10
	frameSteps    = 192
)

// FromFrame implements [arch.AccessFinder].
//
// It serves unoptimised code, which holds a pointer in a register so briefly that a timer may never catch it there. The
// sample's copy of the stack is not enough either: it lacks the red zone, where a leaf function has its variables.
func (c *Code) FromFrame(s arch.Sample, read func(buffer []byte, address uint64) error) (accesses []arch.Access) {
	sp, bp := s.General[RSP], s.General[RBP]
	if bp < sp || sp < maxFrameBytes {
		return nil
	}
	low := max(sp-arch.RedZone, bp-maxFrameBytes)
	frame := make([]byte, bp+16-low)
	if read(frame, low) != nil || !c.isReturnOf(s, binary.LittleEndian.Uint64(frame[len(frame)-8:])) {
		return nil
	}
	m := machine{bias: s.Bias}
	m.registers[RSP], m.registers[RBP] = known(sp), known(bp)
	seen := map[*instruction]bool{}
	for i, steps := c.at(s.PC-s.Bias), 0; i != nil && steps < frameSteps; steps++ {
		if a := m.access(i); i.touchesData() && a.Known && !seen[i] {
			seen[i] = true
			accesses = append(accesses, a)
		}
		// Undo the loop's stores, so that the variables keep the values that were read. Forget the flags too, so that
		// the loop never ends.
		m.stack, m.stackAt, m.knownFlags = frame, low, 0
		if m.registers[RBP] == known(bp) {
			m.cells = m.cells[:0]
		}
		i, _ = c.advance(&m, i)
	}
	return accesses
}

// isReturnOf reports whether a return address can be that of the sample's frame.
func (c *Code) isReturnOf(s arch.Sample, address uint64) bool {
	if at := s.General[RBP] + 8 - s.General[RSP]; at+8 <= uint64(len(s.Stack)) {
		return binary.LittleEndian.Uint64(s.Stack[at:]) == address
	}
	const callLength = 5
	at := address - s.Bias - callLength
	before, ok := Decode(c.text.Code(at, callLength), at)
	if !ok || before.Op != x86asm.CALL || before.Operands[0].Kind != Immediate {
		return true
	}
	start, _, _ := c.text.FunctionAt(s.PC - s.Bias)
	return before.Constant == start
}
