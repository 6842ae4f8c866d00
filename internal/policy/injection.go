package policy

import (
	"syscall"

	"memtrack/internal/model"
)

// markedInjection is [owners.marked] for the stack of an injection, which may be nil. It returns a copy, since findings
// share their injection.
func (o *owners) markedInjection(processID int, injected *model.Injection) *model.Injection {
	if injected == nil {
		return nil
	}
	marked := *injected
	marked.Stack = o.marked(processID, injected.Stack)
	return &marked
}

// isWholeSweep reports whether a run has tried every error path of the program.
func isWholeSweep(run *model.Run) bool {
	return run.Sweep != nil && run.Sweep.Stopped == "" && !run.Sweep.Narrowed
}

// gaveUp reports whether a process aborted on an error path, and was scanned as it did. That is as good as an exit.
func gaveUp(run *model.Run, process *model.Process) bool {
	return process.End == model.Signaled && process.Signal == int(syscall.SIGABRT) && process.Scanned &&
		run.OnErrorPaths()
}

// fatalDefects returns the crash or the hang of each process that has one, by the process's id.
func fatalDefects(run *model.Run) map[int]*model.Defect {
	fatal := make(map[int]*model.Defect)
	for i := range run.Defects {
		if d := &run.Defects[i]; d.Check().IsFatal() {
			fatal[d.Process] = d
		}
	}
	return fatal
}
