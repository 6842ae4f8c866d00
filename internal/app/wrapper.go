package app

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
	"memtrack/internal/report"
	"memtrack/internal/report/recording"
)

// loneDelay is how long a system program must have run by itself before it counts as recorded on purpose. A recording
// must be in place before the run ends, because the collector may be killed.
const loneDelay = 2 * time.Second

// A wrapper is a run of the library alone whose root is not the user's program. While the variables are exported, every
// such command is a run, even the one that views the results.
//
// It replaces earlier results only if code of the user's runs, or if it is one system program that has nothing to do
// with those results.
type wrapper struct {
	app *App
	// recording is nil unless an earlier recording is at stake.
	recording *safefile.Deferred
	// watch is an inotify descriptor, which is readable once somebody has opened or read an earlier result.
	watch int
	// usesResults is set if a command line names a result, and forksPrograms if a fork has run another program.
	usesResults, forksPrograms atomic.Bool
}

func hasContents(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

func (w *wrapper) createRecording(path string, sampleInterval uint64, events bool) (*recording.Writer, error) {
	if !hasContents(recording.FileName(path)) {
		return recording.Create(path, sampleInterval, events)
	}
	var err error
	w.recording, err = safefile.Defer(recording.FileName(path))
	if err != nil {
		return nil, fmt.Errorf("recording: %w", err)
	}
	return recording.New(w.recording, sampleInterval, events, w.observe), nil
}

// replacedFiles returns the paths of the results that a run replaces whole.
func (w *wrapper) replacedFiles() (paths []string) {
	for _, target := range w.app.config.Options.Reports {
		paths = append(paths, target.FixedFile())
	}
	return append(paths, recording.FileName(w.app.config.Options.Record))
}

// start must be called before the root goes on. It does not watch the baseline, which every run of a test suite reads.
func (w *wrapper) start(a *App) {
	w.app, w.watch = a, -1
	for _, path := range slices.DeleteFunc(w.replacedFiles(), func(path string) bool { return !hasContents(path) }) {
		if w.watch < 0 {
			w.watch, _ = unix.InotifyInit1(unix.IN_CLOEXEC)
		}
		// If this fails, the command lines still show the usual cases.
		_, _ = unix.InotifyAddWatch(w.watch, path, unix.IN_OPEN|unix.IN_ACCESS)
	}
	if w.recording != nil {
		time.AfterFunc(loneDelay, func() {
			if a.Collector.RunsOneProgram() && !w.forksPrograms.Load() && !w.hasUsedResults() {
				w.recording.Commit()
			}
		})
	}
}

func (w *wrapper) hasUsedResults() bool {
	waiting, _ := unix.IoctlGetInt(w.watch, unix.TIOCINQ)
	return waiting > 0 || w.usesResults.Load()
}

// observe takes each process that is about to be recorded.
func (w *wrapper) observe(process *model.Process) {
	w.noteCommand(process)
	if w.runsUsersCode(*process) {
		w.recording.Commit()
	}
}

func (w *wrapper) runsUsersCode(process model.Process) bool {
	return w.app.Policy.OwnsModule(process.Exe) || slices.ContainsFunc(process.Modules, w.app.Policy.OwnsModule)
}

func (w *wrapper) noteCommand(process *model.Process) {
	if process.Forked && process.End == model.Execed {
		w.forksPrograms.Store(true)
	}
	results := append(w.replacedFiles(), w.app.config.Options.WriteBaseline)
	for _, word := range process.Argv {
		if path, err := filepath.Abs(word); err == nil && slices.Contains(results, path) {
			w.usesResults.Store(true)
		}
	}
}

// replacesResults decides for a judged run. An error other than "nothing was checked" is a result too, as when a
// program of the user's could not be followed.
func (w *wrapper) replacesResults(run *model.Run) bool {
	isLone := false
	for i := range run.Processes {
		w.noteCommand(&run.Processes[i])
		isLone = isLone || run.Processes[i].Own
	}
	return slices.ContainsFunc(run.Processes, w.runsUsersCode) ||
		(isLone || len(run.Errors) > 0 && !run.NothingChecked) && !w.hasUsedResults()
}

// publish is [App.Publish], but it may leave the earlier results as they are.
func (w *wrapper) publish(run *model.Run, rootPID int) {
	a := w.app
	a.Policy.Judge(run, a.config.Mode)
	replaces := w.replacesResults(run)
	var kept []string
	keeps := func(path string) bool {
		if replaces || !hasContents(path) {
			return false
		}
		kept = append(kept, fmt.Sprintf("%q", path))
		return true
	}
	if !keeps(a.config.Options.WriteBaseline) {
		a.saveBaseline(run)
	}
	if w.recording != nil && !w.recording.IsCommitted() && !keeps(recording.FileName(a.config.Options.Record)) {
		w.recording.Commit()
	}
	a.closeRecording(run)
	targets := slices.Clone(a.config.Options.Reports)
	a.writeReports(slices.DeleteFunc(targets, func(t report.Target) bool { return keeps(t.FixedFile()) }), run, rootPID)
	if kept != nil {
		PrintError(fmt.Errorf("kept the earlier %s, since no program of yours ran; "+
			"`collect run` writes the results of any command", strings.Join(kept, " and ")))
	}
}
