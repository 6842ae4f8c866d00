package policy

import (
	"slices"

	"memtrack/internal/model"
)

// CanFail reports whether findings could change the status of a run. preload/life_gate.c has the same rule.
func (p *Policy) CanFail() bool {
	return (len(p.config.FailKinds)+len(p.config.FailChecks) > 0 || p.config.FailOnGrowth) && p.leakStatus() != 0
}

// GatedRootStatus is [Policy.RootStatus], except that a run with errors does not pass if it could have failed on leaks
// and its root is a program of the user's.
func (p *Policy) GatedRootStatus(run *model.Run, programStatus int) int {
	status := p.RootStatus(run, programStatus)
	if status == 0 && len(run.Errors) > 0 && p.CanFail() && slices.ContainsFunc(run.Processes, p.isOwnRoot) {
		return StatusError
	}
	return status
}

// isOwnRoot reports whether a process is the last program of a root, and the user's. A library makes it so only if
// --only has chosen that library, since any shell or tool may load one from the user's folders.
func (p *Policy) isOwnRoot(process model.Process) bool {
	return process.Root && process.End != model.Execed &&
		(p.OwnsModule(process.Exe) || len(p.config.Only) > 0 && process.Own)
}
