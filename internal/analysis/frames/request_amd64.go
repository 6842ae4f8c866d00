package frames

import (
	"encoding/binary"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/cfi"
	"memtrack/wire"
)

func functionsOf(object *symbol.Object) x86.Functions {
	return x86.Functions{Text: object, IsFrameless: func(address uint64) bool {
		row, ok := object.FrameRow(address)
		return ok && row.IsFrameless()
	}}
}

// LowestUsed returns the lowest address of the stack that an interrupted thread may use. object is the module of its
// instruction.
func LowestUsed(context *wire.Context, object *symbol.Object, bias uint64) uint64 {
	return x86.LowestUsed(functionsOf(object), context.Pc-bias, &arch.Registers{General: context.Registers})
}

// heldAt describes the function that has made a request, and adds the registers in which its callers may have left
// values.
func heldAt(query *wire.ClientQuery, object *symbol.Object, bias uint64, read reader) x86.Held {
	const maxCallers = 16
	code := functionsOf(object)
	held := x86.HeldAfter(code, query.Pc-bias, &arch.Registers{General: query.Registers})
	registers := [cfi.Columns]uint64{arch.ReturnAddress: query.Pc}
	copy(registers[:], query.Registers[:])
	readWord := func(address uint64) (uint64, bool) {
		word := make([]byte, arch.WordSize)
		err := read(word, address)
		return binary.LittleEndian.Uint64(word), err == nil
	}
	for depth, callee := 0, held; callee.CallerMayHold; depth++ {
		row, ok := object.FrameRow(arch.CallSite(registers[arch.ReturnAddress]) - bias)
		callee = x86.HoldsAll(&arch.Registers{})
		if ok && depth < maxCallers && row.Unwind(&registers, readWord) {
			pc := registers[arch.ReturnAddress] - bias
			if extent, _ := object.Extent(); !extent.Contains(pc) {
				break
			}
			callee = x86.HeldAfter(code, pc, &arch.Registers{})
		}
		held.Registers, held.Vectors = held.Registers|callee.Registers, held.Vectors|callee.Vectors
	}
	return held
}

// A reader fills a buffer from a process's memory.
type reader = func(buffer []byte, address uint64) error

// HeldAtRequest returns the values that the thread which has made a client request may still use, besides those in the
// callee-saved registers and in the stack from rest upward. object is the request's module, or nil if that is unknown.
func HeldAtRequest(
	query *wire.ClientQuery, object *symbol.Object, bias uint64, read reader,
) (values []uint64, rest uint64) {
	registers := &arch.Registers{General: query.Registers}
	held := x86.HoldsAll(registers)
	if object != nil {
		held = heldAt(query, object, bias, read)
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
