package policy

import (
	"slices"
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

// dropUncaughtExceptions removes the exception objects of the processes that gave up, with what only they hold. The
// runtime lets go of such an object as it calls std::terminate, so nobody could have freed it.
func dropUncaughtExceptions(run *model.Run) {
	if !run.OnErrorPaths() {
		return
	}
	type holder struct{ process, id int }
	processes, exceptions := run.ProcessesByID(), map[holder]bool{}
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		isException := len(leak.Stack) > 1 && leak.Stack[1].Function == "__cxa_allocate_exception" &&
			leak.Kind == model.Definite && gaveUp(run, processes[leak.Process])
		if isException {
			exceptions[holder{leak.Process, leak.HolderID}] = true
		}
		return isException
	})
	run.Leaks = slices.DeleteFunc(run.Leaks, func(leak model.Leak) bool {
		isOthers := func(p model.Portion) bool { return !exceptions[holder{leak.Process, p.HolderID}] }
		return leak.LostWith != nil && !slices.ContainsFunc(leak.LostWith, isOthers)
	})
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
