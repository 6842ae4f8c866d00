package model

// Starters returns, by id, the process that started each one: its nearest ancestor with another pid, or nil for a
// command. It looks through the copies that a fork makes in order to exec.
func (r *Run) Starters() map[int]*Process {
	byID, starters := r.ProcessesByID(), make(map[int]*Process, len(r.Processes))
	// A parent comes before its children.
	for _, process := range r.Processes {
		if process.Parent == nil {
			continue
		}
		parent := byID[*process.Parent]
		if parent != nil && parent.PID == process.PID {
			parent = starters[parent.ID]
		}
		starters[process.ID] = parent
	}
	return starters
}

// FailedCommands returns the commands that ended with a signal or a status other than 0. A command is the last program
// of a tree's first process, and a merged report has many.
func (r *Run) FailedCommands() (failed []*Process) {
	starters := r.Starters()
	for i := range r.Processes {
		process := &r.Processes[i]
		hasFailed := process.End == Signaled || process.End == Exited && process.Status != nil && *process.Status != 0
		if hasFailed && !process.Swept && starters[process.ID] == nil {
			failed = append(failed, process)
		}
	}
	return failed
}
