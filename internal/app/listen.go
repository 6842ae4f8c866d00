package app

import (
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// Listen starts to serve the socket of the options, and returns its path.
func (a *App) Listen() (string, error) {
	a.console = newConsole(a.printProcess)
	return a.Collector.Listen(a.config.Options.Socket, a.writesFiles(), a.console)
}

// writesFiles reports whether a listener has reports or a baseline to write at its end, which need every process.
func (a *App) writesFiles() bool {
	return len(a.config.Options.Reports) > 0 || a.config.Options.WriteBaseline != ""
}

// Say prints a line of a listener's, without waiting for that.
func (a *App) Say(line string) { a.console.Error(errors.New(line)) }

// StopListening ends a listener's run, writes its reports, and returns its exit status. It does not wait for a stdout
// or stderr that is blocked.
func (a *App) StopListening() int {
	run := a.Collector.StopListening()
	a.Policy.Judge(run, a.config.Mode)
	a.saveBaseline(run)
	a.closeRecording(run)
	var files, streams []report.Target
	for _, target := range a.config.Options.Reports {
		if target.IsStandardStream() {
			streams = append(streams, target)
		} else {
			files = append(files, target)
		}
	}
	how := a.config.Options.ReportOptions()
	how.NoRerun = true
	how.RootPID, how.Stderr = os.Getpid(), io.Discard
	if len(files) > 0 {
		a.noteFailure(run, report.WriteAll(files, run, how))
	}
	// The console may be far behind, and a slow reader must not put the end off for long.
	select {
	case <-a.console.post(func() {}):
	case <-time.After(2 * patience):
	}
	// A job that is left behind goes on reading its run.
	shown := *run
	var failure error
	finished := unlessBlocked(func(stdout, stderr io.Writer) {
		how.Stdout, how.Stderr = stdout, stderr
		failure = a.printEnd(&shown, files, streams, how)
	})
	if finished && failure != nil {
		run.AddError(failure)
	} else if !finished && len(streams) > 0 {
		run.AddError(errors.New("a report was cut short, because nothing reads it"))
	}
	return a.Policy.ExitStatus(run, 0)
}

func (a *App) noteFailure(run *model.Run, err error) {
	if err != nil {
		a.console.Error(err)
		run.AddError(err)
	}
}

// printEnd writes what a listener has for stdout and stderr at its end. The files have been written.
func (a *App) printEnd(run *model.Run, files, streams []report.Target, how report.Options) error {
	if !a.writesFiles() {
		if run.Verdict == model.Error {
			PrintError(errors.New(run.Errors[0]))
		}
		return nil
	}
	// WriteAll adds the text report unless it is among the targets.
	isText := func(t report.Target) bool { return t.Format == report.Text }
	if slices.ContainsFunc(files, isText) {
		streams = append(streams, report.Target{Format: report.Text, Path: os.DevNull})
	}
	err := report.WriteAll(streams, run, how)
	if err != nil {
		PrintError(err)
	}
	return err
}
