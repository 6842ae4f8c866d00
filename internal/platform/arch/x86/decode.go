package x86

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/arch/x86/x86asm"
)

const maxInstruction = 15

// disassemble mends what x86asm gets wrong or lacks in the code that compilers and glibc have. Of an instruction that
// is only a stand-in, the length and the memory operand are right, and nothing else.
func disassemble(code []byte) (inst x86asm.Inst, standIn, ok bool) {
	code = code[:min(len(code), maxInstruction)]
	switch {
	case bytes.HasPrefix(code, []byte{0xf3, 0x0f, 0x1e}) && len(code) > 3 && code[3]&^1 == 0xfa: // endbr64, endbr32
		return x86asm.Inst{Op: x86asm.NOP, Len: 4}, false, true
	case len(code) > 2 && code[0] == 0xc5 && code[2] == 0x77: // vzeroupper, vzeroall
		return x86asm.Inst{Op: x86asm.NOP, Len: 3}, false, true
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 {
		if inst, err = x86asm.Decode(sameShape(code), 64); err != nil || inst.Op == 0 {
			return inst, false, false
		}
		standIn = true
	}
	return inst, standIn, true
}

// sameShape swaps an opcode for a known one with the same operand bytes, or returns nil.
func sameShape(code []byte) []byte {
	code = bytes.Clone(code)
	switch at := bytes.IndexByte(code, 0x0f); {
	case len(code) > 4 && code[0] == 0xc4 && code[1]&0x1f == 2: // BMI, as vpshufb
		code[2], code[3] = code[2]&0x78|1, 0x00
	case len(code) > 4 && code[0] == 0xc4 && code[1]&0x1f == 3: // rorx, as vpalignr
		code[2], code[3] = code[2]&0x78|1, 0x0f
	case at >= 0 && at+2 < len(code) && len(bytes.Trim(code[:at], "\x66\xf2\xf3\x40\x41\x44\x45\x48\x49\x4c\x4d")) == 0 &&
		(code[at+1] == 0x01 || code[at+1] == 0x1e || code[at+1] == 0xae) && code[at+2] >= 0xc0: // Shadow stacks and keys, as cmovo
		code[at+1] = 0x40
	default:
		return nil
	}
	return code
}

func isVEX(code []byte) bool { return code[0] == 0xc4 || code[0] == 0xc5 || code[0] == 0x62 }

// memoryOf converts the operand of the instruction that starts the code.
func memoryOf(m x86asm.Mem, inst *x86asm.Inst, code []byte) memory {
	out := memory{scale: m.Scale, size: uint8(inst.MemBytes), displacement: int64(int32(m.Disp))}
	if opcode := inst.Opcode >> 24; opcode&^3 == 0xa0 && inst.AddrSize == 64 {
		out.displacement = int64(binary.LittleEndian.Uint64(code[inst.Len-8:]))
	}
	out.threadLocal = m.Segment == x86asm.FS || m.Segment == x86asm.GS
	// x86asm leaves out the base of a VEX operand that is relative to rip.
	out.relative = m.Base == x86asm.RIP || isVEX(code) && m.Base == 0 && m.Scale == 0
	var baseSize, indexSize uint8
	out.base, baseSize = generalRegister(m.Base)
	out.index, indexSize = generalRegister(m.Index)
	out.unknowable = m.Base != 0 && !out.relative && baseSize != 8 || m.Index != 0 && indexSize != 8
	return out
}

// generalRegister returns a size of 0 for any other register, and highByte for ah to bh.
func generalRegister(r x86asm.Reg) (number register, size uint8) {
	switch {
	case r >= x86asm.RAX && r <= x86asm.R15:
		return register(r - x86asm.RAX), 8
	case r >= x86asm.EAX && r <= x86asm.R15L:
		return register(r - x86asm.EAX), 4
	case r >= x86asm.AX && r <= x86asm.R15W:
		return register(r - x86asm.AX), 2
	case r >= x86asm.AL && r <= x86asm.BL:
		return register(r - x86asm.AL), 1
	case r >= x86asm.AH && r <= x86asm.BH:
		return register(r - x86asm.AH), highByte
	case r >= x86asm.SPB && r <= x86asm.R15B:
		return register(r-x86asm.SPB) + rsp, 1
	}
	return none, 0
}
