package tracee

import (
	"bytes"
	"cmp"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/policy/suppress"
	"memtrack/wire"
)

// callHook has the program call one of the functions by which it steers LeakSanitizer, and returns 0 if it has none.
// Most executables do not export them, so the library cannot find them but the collector can.
func (a *analyzer) callHook(ch *channel, name string, exported uint64) (result uint64) {
	if address := cmp.Or(a.program.executableFunction(name), exported); address != 0 {
		result, _ = ch.callDraining(wire.CommandCall, address)
	}
	return result
}

func (a *analyzer) isTurnedOff(ch *channel) bool {
	return int32(a.callHook(ch, "__lsan_is_turned_off", a.process.control.TurnedOffHook)) != 0
}

func (a *analyzer) defaultSuppressions(ch *channel, memory proc.Reader) *suppress.Set {
	address := a.callHook(ch, "__lsan_default_suppressions", a.process.control.SuppressionsHook)
	if address == 0 {
		return nil
	}
	suppressions, err := suppress.ParseLSan(readString(memory, address))
	if err != nil {
		a.warnings.Add(a.program.name() + ": " + err.Error())
	}
	return suppressions
}

// readString reads a page at a time, since the page after the string's end may not be mapped.
func readString(memory proc.Reader, address uint64) string {
	const maxBytes = 1 << 20
	var text []byte
	for ended := false; !ended && len(text) < maxBytes; {
		page := make([]byte, arch.PageSize-address%arch.PageSize)
		if memory.Read(page, address) != nil {
			break
		}
		address += uint64(len(page))
		page, _, ended = bytes.Cut(page, []byte{0})
		text = append(text, page...)
	}
	return string(text)
}
