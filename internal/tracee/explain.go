package tracee

import (
	"memtrack/internal/analysis"
)

// Admit notes how a process was started, for a first run of --explain. The process must be waiting for its welcome.
func (c *Config) Admit(id *Identity) {
	if c.Log != nil && c.Search == nil && id.PID != 0 {
		c.Log.NoteInvocation(id.Number, id.PID)
	}
}

// startExplaining gives the process its lineage. In a rerun it returns the follower of its wanted blocks, if it has any.
func startExplaining(a *analyzer) *follower {
	log, id := a.config.Log, a.id
	if log == nil {
		return nil
	}
	if id.Forked() {
		log.NoteFork(id.Number, id.ForkedFrom.Number, id.nthFork)
	} else {
		log.NoteProgram(id.Number, a.program.executable(), a.ledger.Program().Arguments)
	}
	f := newFollower(a, log.Process(id.Number).Lineage)
	a.onScan = func(result *analysis.Result) {
		if a.program.mayBeOwn() {
			log.NoteScan(id.Number, a.ledger, result.DefiniteBlocks())
		}
		f.noteScan(result)
	}
	return f
}
