package collector

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/tracee"
)

var crashSignals = []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP}

// NoteHangs is for a run that makes an allocation fail, has passed its time limit, and is about to be killed. It gives
// a hang to the process that is most likely the stuck one.
func (t *Tree) NoteHangs(limit time.Duration) { tracee.NoteHang(t.unreportedTracees(), limit) }

// KillStragglers kills the user's processes that have outlived the run. Call it right after [Tree.Conclude].
func (t *Tree) KillStragglers() {
	for _, pid := range t.stragglers {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

// addUnseenCrashes gives a crash without a stack to each process that has died of one and could not report it. The
// kernel runs no handler on a thread that has the signal blocked, or has no stack left for it.
func addUnseenCrashes(run *model.Run) {
	reported := map[int]bool{}
	for _, d := range run.Defects {
		isCause := d.Check().IsFatal() || d.Kind == model.UseAfterFree
		reported[d.Process] = reported[d.Process] || isCause
	}
	for _, p := range run.Processes {
		if slices.Contains(crashSignals, unix.Signal(p.Signal)) && !reported[p.ID] {
			crash := model.Defect{Kind: model.Crash, Count: 1, Signal: p.Signal}
			crash.Injected = p.Injected
			run.AddFinding(&crash, p.ID, p.PID)
		}
	}
}
