// Package saved reads recordings and JSON reports from files, and renders, joins and compares them.
package saved

import (
	"errors"
	"os/signal"
	"slices"
	"syscall"

	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report"
)

// Render merges the files into one run, writes the reports that the settings ask for, and returns the exit status for
// that run's verdict. It writes nothing unless every file can be read.
func Render(names []string, settings *options.Options) (status int, err error) {
	targets := targetsOf(settings)
	if err := report.Check(targets, settings.ReportOptions()); err != nil {
		return 0, err
	}
	var inputs []*input
	var runs []*model.Run
	for _, name := range names {
		in, err := read(name)
		if err == nil {
			err = errors.Join(in.checkNotAmong(inputs), in.checkNotReplacedBy(targets, in.run))
		}
		if err != nil {
			return 0, err
		}
		inputs, runs = append(inputs, in), append(runs, in.run)
	}
	run := runs[0]
	if len(runs) > 1 {
		run, err = model.Merge(runs)
		if err != nil {
			return 0, err
		}
	}
	signal.Ignore(syscall.SIGXFSZ)
	status = gate(run.Verdict, slices.ContainsFunc(inputs, (*input).isCut))
	return status, report.WriteAll(targets, run, settings.ReportOptions())
}

func targetsOf(settings *options.Options) []report.Target {
	if len(settings.Reports) == 0 {
		return []report.Target{{Format: report.Text, Path: "-"}}
	}
	return settings.Reports
}

// gate returns the exit status for a verdict. An incomplete run passes, as it does under `collect run`. A recording
// that is cut short does not, because its real verdict is unknown.
func gate(verdict model.Verdict, cut bool) int {
	switch {
	case verdict == model.Leaks:
		return policy.StatusLeaks
	case cut, verdict != model.Clean && verdict != model.Incomplete:
		return policy.StatusError
	}
	return 0
}
