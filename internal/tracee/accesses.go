package tracee

import (
	"memtrack/internal/analysis/access"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
)

// Accesses is what the tracees of a collector share to sample loads and stores. Its methods accept a nil receiver.
type Accesses struct {
	// events is nil if the kernel allows no source of samples, and refusal then says why.
	events  *perf.Session
	refusal error
	log     *access.Log
}

// OpenAccesses chooses a source of samples. If logPath is not empty, each sample is also written to that file.
func OpenAccesses(logPath string) (a *Accesses, err error) {
	a = new(Accesses)
	a.events, a.refusal = perf.Open(logPath != "")
	if logPath != "" {
		a.log, err = access.OpenLog(logPath, a.source())
	}
	if err != nil && a.events != nil {
		a.events.Close()
	}
	return a, err
}

func (a *Accesses) source() model.AccessSource {
	if a.events == nil {
		return model.SourceNone
	}
	return model.AccessSource(a.events.SourceName())
}

// Attach starts to sample a program while it waits for its welcome, so that it does nothing unseen. If that fails, it
// fails again when the program's tracee starts, and is reported then.
func (a *Accesses) Attach(pid int) {
	if a != nil && a.events != nil && pid != 0 {
		_ = a.events.Attach(pid)
	}
}

// Finish completes a run's accesses. It is called once, after every tracee has reported and before the run is judged.
func (a *Accesses) Finish(run *model.Run) {
	if a == nil {
		return
	}
	whole := &model.Accesses{Source: a.source()}
	if a.events == nil {
		run.Warnings = append(run.Warnings, "no accesses were sampled, because "+a.refusal.Error())
	} else {
		whole.SharesOf = model.OfAccesses
		if whole.Source == model.SourceTimer {
			whole.SharesOf = model.OfTime
		}
		if lost := a.events.Close(); lost > 0 {
			whole.Unresolved = map[string]uint64{access.Dropped: lost}
		}
	}
	run.Accesses = model.MergeAccesses(whole, run.Accesses)
	if a.log != nil {
		if err := a.log.Close(); err != nil {
			run.Errors = append(run.Errors, err.Error())
		}
	}
}
