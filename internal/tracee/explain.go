package tracee

import (
	"memtrack/internal/analysis"
	"memtrack/internal/model"
)

// Admit notes how a process was started, for a first run of --explain. The process must be waiting for its welcome.
func (c *Config) Admit(id *Identity) {
	if c.Log != nil && c.Search == nil && id.PID != 0 {
		c.Log.NoteInvocation(id.Number, id.PID)
	}
}

// startExplaining gives the process its key. In a rerun it returns the follower of any wanted blocks.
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
	f := newFollower(a, log.Process(id.Number).Key)
	a.onScan = func(result *analysis.Result) {
		if f != nil || a.program.mayBeOwn() {
			log.NoteScan(id.Number, a.ledger, result.Blocks(model.Definite))
		}
		f.noteScan(result)
	}
	return f
}

// examineAtRerunsExit stands in for the scan at the exit. Nothing reports a rerun, so only a process that has wanted
// blocks is scanned, and no symbol is read.
func examineAtRerunsExit(a *analyzer, f *follower, ch *channel) *Outcome {
	if f != nil && a.fault() == "" {
		found := a.examine(ch, analysis.Request{Scan: true, LostOnly: true})
		if found.scanned {
			a.onScan(found.result)
		}
		if found.result != nil {
			found.result.Close()
		}
	}
	return a.describeProcess()
}
