package main

import (
	"fmt"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"memtrack/internal/app"
	"memtrack/internal/app/live"
	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report"
)

func newSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot [flags] PID",
		Short: "Check a running process for leaks, and let it go on",
		Long: `Check a running process for leaks, and let it go on.

The process must run under memtrack, and stands still while its memory is read.
Its collector's suppressions, baseline and --fail-on apply. The text goes to stdout,
and ends with the largest live sites.

The exit status is 23 for leaks of yours, 125 if the process could not be checked,
and 0 if all is well.`,
		Example: `  collect snapshot 412
  collect snapshot 412 --report html=heap.html --report json=leaks.json`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		pid, err := onePID(command, words)
		if err != nil {
			return err
		}
		settings, err := loadAndCheck(load)
		if err != nil {
			return err
		}
		answer, err := live.Ask(settings.Socket, snapshotRequest(pid, settings))
		if err != nil {
			return err
		}
		status := concludeSnapshot(answer.Run)
		signal.Ignore(syscall.SIGXFSZ)
		if err := report.WriteSnapshot(settings.Reports, answer.Run, settings.ReportOptions()); err != nil {
			return err
		}
		return exitStatus(status)
	}
	return command
}

func snapshotRequest(pid int, settings *options.Options) live.Request {
	const stacksForText = 1000
	request := live.Request{
		PID: pid, Scan: true, Profile: true, Inventory: settings.Inventory,
		Reachable: slices.Contains(settings.Show, model.Reachable),
	}
	if settings.MaxEntries == 0 && !app.NeedsProfile(settings.Reports) {
		request.Sites = stacksForText
	}
	return request
}

// concludeSnapshot returns the exit status. A snapshot that has checked nothing must not pass, so it gets an error.
func concludeSnapshot(run *model.Run) int {
	switch process := &run.Processes[0]; {
	case run.Verdict == model.Leaks:
		return policy.StatusLeaks
	case run.Verdict == model.Error:
	case !process.Scanned:
		run.Errors = append(run.Errors, fmt.Sprintf("pid %d could not be scanned for leaks", process.PID))
	case !process.Own:
		run.Errors = append(run.Errors,
			fmt.Sprintf("pid %d is not yours by its collector's --only and --skip, so nothing was checked", process.PID))
	default:
		return 0
	}
	run.Verdict = model.Error
	return policy.StatusError
}
