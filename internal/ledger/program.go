package ledger

import (
	"fmt"

	"memtrack/wire"
)

// maxProgramBytes bounds the text that a process can make the collector keep.
const maxProgramBytes = 2 * wire.RingBytes

// A Program is what a process runs. Its slices are shared, and must not be changed.
type Program struct {
	Executable string
	Arguments  []string
	// Libraries lists those that were loaded at the start. memtrack's own comes first.
	Libraries []Library
}

// A Library is a shared object. The loader has added Bias to its addresses.
type Library struct {
	Path string
	Bias uint64
}

// A programLog builds a Program from records.
type programLog struct {
	program Program
	bytes   int
}

func (p *programLog) add(kind uint32, bias uint64, text string) error {
	p.bytes += len(text) + 1
	if p.bytes > maxProgramBytes {
		return fmt.Errorf("%w: arguments and library names without end", wire.ErrCorrupt)
	}
	switch kind {
	case wire.RecordExecutable:
		p.program.Executable = text
	case wire.RecordArgument:
		p.program.Arguments = append(p.program.Arguments, text)
	default:
		p.program.Libraries = append(p.program.Libraries, Library{text, bias})
	}
	return nil
}
