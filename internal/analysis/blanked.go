package analysis

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
)

// blanked is memory in which some parts read as zeros.
type blanked struct {
	proc.AddressSpace
	parts span.Set
}

func (b blanked) Read(buffer []byte, address uint64) error {
	err := b.AddressSpace.Read(buffer, address)
	for _, r := range span.Of(span.Range{Start: address, End: address + uint64(len(buffer))}).Within(b.parts) {
		clear(buffer[r.Start-address : r.End-address])
	}
	return err
}
