package frames

import (
	"encoding/binary"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// functions adapts an object to [x86.Functions].
type functions struct{ *symbol.Object }

func (f functions) IsFrameless(address uint64) bool {
	row, ok := f.FrameRow(address)
	return ok && row.IsFrameless()
}

// HeldAtRequest returns the values that the function which has made a client request may still use, besides those in
// the callee-saved registers and in the stack from rest upward. object is its module, or nil if that is not known.
func HeldAtRequest(
	query *wire.ClientQuery, object *symbol.Object, bias uint64, read func([]byte, uint64) error,
) (values []uint64, rest uint64) {
	registers := &arch.Registers{General: query.Registers}
	held := x86.HoldsAll(registers)
	if object != nil {
		held = x86.HeldAfter(functions{object}, query.Pc-bias, registers)
	}
	for number, value := range query.Registers {
		if held.Registers.Has(x86.Register(number)) {
			values = append(values, value)
		}
		if held.Vectors>>number&1 != 0 {
			values = append(values, query.Vectors[number][:]...)
		}
	}
	for _, slot := range held.Slots {
		start := slot.Start &^ (arch.WordSize - 1)
		words := make([]byte, (slot.End-start+arch.WordSize-1)&^(arch.WordSize-1))
		if read(words, start) != nil {
			return values, x86.HoldsAll(registers).Rest
		}
		for ; len(words) > 0; words = words[arch.WordSize:] {
			values = append(values, binary.LittleEndian.Uint64(words))
		}
	}
	return values, held.Rest
}
