package arch

// A RegisterSet has one bit for each general register, by its DWARF number.
type RegisterSet uint32

// Has reports whether a register is in the set.
func (s RegisterSet) Has(register int) bool { return register >= 0 && s>>register&1 != 0 }

// The calling convention.
const (
	ResultRegister       = 0 // rax
	SecondResultRegister = 1 // rdx, for a result of two words.
	FirstArgument        = 5 // rdi
	// ArgumentRegisters are rdi, rsi, rdx, rcx, r8 and r9.
	ArgumentRegisters RegisterSet = 1<<5 | 1<<4 | 1<<1 | 1<<2 | 1<<8 | 1<<9
	// PreservedRegisters are those that a callee must leave as it found them: rbx, rbp, rsp and r12 to r15.
	PreservedRegisters RegisterSet = 1<<3 | 1<<FP | 1<<SP | 0xf<<12
)
