package ledger

import (
	"slices"

	"memtrack/internal/ledger/stacks"
)

const maxInvalidFrees = 20

// An InvalidFree counts how often one caller has freed an address that was not live.
type InvalidFree struct {
	Caller stacks.Frame
	// Space is the name of a pool, or empty for the heap.
	Space string
	// Address is the first such address.
	Address, Count uint64
}

func (l *Ledger) noteInvalidFree(caller, address uint64, space string) {
	// In a sampled run, most blocks were never recorded.
	if l.counters.sampled() {
		return
	}
	at := slices.IndexFunc(l.invalidFrees, func(f InvalidFree) bool { return f.Caller.PC == caller && f.Space == space })
	if at >= 0 {
		l.invalidFrees[at].Count++
	} else if len(l.invalidFrees) < maxInvalidFrees {
		l.invalidFrees = append(l.invalidFrees, InvalidFree{l.stacks.FrameAt(caller), space, address, 1})
	}
}
