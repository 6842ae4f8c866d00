// Package saved reads recordings and JSON reports from files, and renders, joins and compares them.
package saved

import (
	"errors"
	"io"
	"os/signal"
	"slices"
	"syscall"

	"memtrack/cmd/collect/internal/page"
	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/model/diff"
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

// Compare writes the reports on how the run in one file differs from that in another, and returns the exit status.
func Compare(oldName, newName string, settings *options.Options) (status int, err error) {
	if oldName == standardInput && newName == standardInput {
		return 0, errors.New("standard input can be only one of OLD and NEW; name a file for the other")
	}
	targets := targetsOf(settings)
	if err := report.CheckComparison(targets); err != nil {
		return 0, err
	}
	before, err := read(oldName)
	if err != nil {
		return 0, err
	}
	after, err := read(newName)
	if err != nil {
		return 0, err
	}
	err = errors.Join(before.checkNotReplacedBy(targets, after.run), after.checkNotReplacedBy(targets, after.run))
	if err != nil {
		return 0, err
	}
	comparison := diff.Compare(before.run, after.run)
	if settings.MaxGrowth != nil {
		comparison.Judge(*settings.MaxGrowth, slices.Concat(before.doubts(), after.doubts()))
	}
	signal.Ignore(syscall.SIGXFSZ)
	html := func(w io.Writer, o report.Options) error { return page.Comparison(w, comparison, o) }
	err = report.WriteComparison(targets, comparison, html, settings.ReportOptions())
	switch comparison.Verdict {
	case diff.Grown:
		return policy.StatusLeaks, err
	case diff.Error:
		return policy.StatusError, err
	}
	return 0, err
}

// doubts returns the reason, if there is one, why the input's peak cannot be trusted.
func (in *input) doubts() []string {
	var cause string
	switch {
	case in.isCut():
		cause = "is cut short"
	case len(in.run.Errors) > 0 || in.run.Verdict == model.Error:
		cause = "is of a run that could not be checked"
	case len(in.run.Processes) == 0:
		cause = "has no processes"
	default:
		return nil
	}
	return []string{in.name + " " + cause + ", so its peak may be too low for --max-growth to go by; make it again"}
}
