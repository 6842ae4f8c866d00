package replay

import (
	"memtrack/internal/model"
	"memtrack/internal/tracee/rerun"
)

// CommandOf returns the command that starts a process by itself. The process must have an invocation.
func CommandOf(p rerun.Process) Command {
	return Command{Invocation: p.Invocation, Argv: p.Invocation.Argv, Duration: p.Duration}
}

// IsFirst reports whether a process is the one that collect started.
func IsFirst(p *model.Process) bool { return p.Root && p.Parent == nil }

// Ancestry returns a process, its parent, and so on. byID has the processes of its run.
func Ancestry(byID map[int]*model.Process, p *model.Process) []*model.Process {
	line := []*model.Process{p}
	for p.Parent != nil {
		p = byID[*p.Parent]
		line = append(line, p)
	}
	return line
}
