package x86

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"
)

func TestDecodeMendsWhatX86asmLacks(t *testing.T) {
	const pc = 0x1000
	decode := func(code string) Instruction {
		i, ok := Decode([]byte(code+"\x90\x90\x90\x90\x90\x90"), pc)
		require.True(t, ok, "%x", code)
		require.Equal(t, pc+uint64(len(code)), i.End(), "%x", code)
		return i
	}
	require.Equal(t, x86asm.NOP, decode("\xf3\x0f\x1e\xfa").Op, "endbr64")
	require.Equal(t, x86asm.NOP, decode("\xc5\xf8\x77").Op, "vzeroupper")
	require.True(t, decode("\xc5\xfe\x6f\x05\x10\x00\x00\x00").Memory.Relative, "vmovdqu ymm0, [rip+16]")
	require.EqualValues(t, 0x1122334455667788, decode("\x48\xa1\x88\x77\x66\x55\x44\x33\x22\x11").Memory.Displacement, "movabs")

	require.Equal(t, anyRegister, decode("\xf3\x48\x0f\x1e\xc8").Clobbers, "rdsspq rax")

	newer := decode("\xc4\xe2\xf1\xe4\x56\x08") // cmpzxadd [rsi+8], rdx, rcx
	require.Zero(t, newer.Op)
	require.Equal(t, SetOf(RDX, RCX), newer.Clobbers)
	require.Equal(t, RSI, newer.Memory.Base)
	require.EqualValues(t, 8, newer.Memory.Displacement)
}
