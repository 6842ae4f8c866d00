package rerun

import (
	"os"

	"memtrack/internal/platform/proc"
)

// A Program is what a rerun starts.
type Program struct {
	// Invocation is nil for the user's whole command.
	Invocation *proc.Invocation
	// Files has what the program gets at each descriptor, by its number. A nil file closes the descriptor.
	Files map[int]*os.File
	// Variables are assignments that override those of the first run.
	Variables []string
	// MayFail is set if an allocation may be made to fail. Such a run must leave neither a core file nor a daemon of the
	// user's, since there may be thousands.
	MayFail bool
}

// Close closes the files.
func (p *Program) Close() {
	for _, file := range p.Files {
		_ = file.Close()
	}
}
