package ledger

import (
	"slices"

	"memtrack/internal/ledger/stacks"
)

const maxStrays = 20

// A Stray is the frees by one caller of addresses that were not live.
type Stray struct {
	Caller stacks.Frame
	// Space is empty for the heap.
	Space string
	// Address is the first of them.
	Address, Count uint64
}

func (l *Ledger) noteStray(caller, address uint64, space string) {
	at := slices.IndexFunc(l.Strays, func(s Stray) bool { return s.Caller.PC == caller && s.Space == space })
	if at >= 0 {
		l.Strays[at].Count++
	} else if len(l.Strays) < maxStrays && l.Totals.Interval <= 1 {
		l.Strays = append(l.Strays, Stray{l.Stacks.FrameAt(caller), space, address, 1})
	}
}
