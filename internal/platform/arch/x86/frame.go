package x86

import (
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

const (
	redZone = 128
	// maxFrameBytes is how much of a frame is read, from its top.
	maxFrameBytes = 64 << 10
	frameSteps    = 192
)

// FromFrame returns where the accesses of a sample's loop go, by its function's variables as they are now. It is for a
// function that keeps its frame in rbp, and returns nothing if the thread has since left that function.
//
// Unoptimised code holds a pointer in a register only for an instant, which a timer may never hit, and a sample's copy of the
// stack lacks the red zone, where a leaf function has its variables.
func (c *Code) FromFrame(s *Sample, read func(buffer []byte, address uint64) error) (accesses []Access) {
	sp, bp := s.Registers[rsp], s.Registers[rbp]
	if bp < sp || sp < maxFrameBytes {
		return nil
	}
	low := max(sp-redZone, bp-maxFrameBytes)
	frame := make([]byte, bp+16-low)
	if read(frame, low) != nil || !c.isReturnOf(s, binary.LittleEndian.Uint64(frame[len(frame)-8:])) {
		return nil
	}
	m := machine{bias: s.Bias}
	m.registers[rsp], m.registers[rbp] = known(sp), known(bp)
	seen := map[*instruction]bool{}
	for i, steps := c.at(s.PC-s.Bias), 0; i != nil && steps < frameSteps; steps++ {
		if a := m.access(i); i.touchesData() && a.Known && !seen[i] {
			seen[i], accesses = true, append(accesses, a)
		}
		// The variables keep the values that were read, whatever the loop would do to them, and it never ends.
		if m.stack, m.stackAt, m.knownFlags = frame, low, 0; m.registers[rbp] == known(bp) {
			m.cells = m.cells[:0]
		}
		i, _ = c.advance(&m, i)
	}
	return accesses
}

// isReturnOf reports whether a return address can be that of the sample's frame.
func (c *Code) isReturnOf(s *Sample, address uint64) bool {
	if at := s.Registers[rbp] + 8 - s.Registers[rsp]; at+8 <= uint64(len(s.Stack)) {
		return binary.LittleEndian.Uint64(s.Stack[at:]) == address
	}
	const callLength = 5
	at := address - s.Bias - callLength
	before, ok := decode(c.text.Code(at, callLength), at)
	if !ok || before.op != x86asm.CALL || before.flow != call {
		return true
	}
	start, _, _ := c.text.FunctionAt(s.PC - s.Bias)
	return before.constant == start
}
