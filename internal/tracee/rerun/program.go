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
}

// Close closes the files.
func (p *Program) Close() {
	for _, file := range p.Files {
		_ = file.Close()
	}
}
