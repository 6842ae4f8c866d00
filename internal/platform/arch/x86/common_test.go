package x86

import (
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/arch/x86/x86asm"
)

func TestTheShortCutAgreesWithX86asm(t *testing.T) {
	const pc = 0x1000
	var starts []string
	for _, rex := range []string{"", "\x40", "\x41", "\x42", "\x44", "\x48", "\x4f"} {
		for opcode := range 256 {
			starts = append(starts, rex+string([]byte{byte(opcode)}), rex+string([]byte{0x0f, byte(opcode)}))
		}
	}
	taken := 0
	check := func(start string, modRM, sib int, rest string) {
		code := append(append([]byte(start), byte(modRM), byte(sib)), rest...)
		var got Instruction
		if got.decodeCommon(code, pc) {
			taken++
			if want, ok := decodeRaw(code, pc, new(x86asm.Inst)); !ok || want != got {
				require.Equal(t, want, got, "%x", code)
			}
		}
	}
	const (
		positive = "\x01\x02\x03\x04\x05\x06\x07\x08\x09\x0a\x0b\x0c\x0d"
		negative = "\x81\x82\x83\x84\x85\x86\x87\x88\x89\x8a\x8b\x8c\x8d"
	)
	for _, start := range starts {
		for modRM := range 256 {
			check(start, modRM, 0x24, positive)
			check(start, modRM, 0x9d, negative)
		}
		for sib := range 256 {
			check(start, 0x04+sib%3<<6, sib, negative)
		}
	}
	require.Greater(t, taken, 500_000)
}
