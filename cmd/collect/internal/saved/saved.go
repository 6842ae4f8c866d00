// Package saved reads JSON reports from files, joins them and renders them again.
package saved

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"memtrack/internal/model"
	"memtrack/internal/options"
	"memtrack/internal/policy"
	"memtrack/internal/report"
)

const standardInput = "-"

// An input is a report that has been read.
type input struct {
	name string
	file fs.FileInfo
	run  *model.Run
}

// Render writes the reports that the settings ask for, of all the files as one run, and returns that run's verdict.
// It writes nothing unless every file can be read.
func Render(names []string, settings *options.Options) (model.Verdict, error) {
	targets := settings.Reports
	if len(targets) == 0 {
		targets = []report.Target{{Format: report.Text, Path: "-"}}
	}
	if err := report.CheckAll(targets); err != nil {
		return "", err
	}
	var inputs []input
	var runs []*model.Run
	for _, name := range names {
		in, err := read(name)
		if err == nil {
			err = errors.Join(in.checkNotAmong(inputs), in.checkNotReplacedBy(targets))
		}
		if err != nil {
			return "", err
		}
		inputs, runs = append(inputs, in), append(runs, in.run)
	}
	run := runs[0]
	if len(runs) > 1 {
		var err error
		if run, err = report.Merge(runs); err != nil {
			return "", err
		}
	}
	signal.Ignore(syscall.SIGXFSZ)
	return run.Verdict, report.WriteAll(targets, run, settings.ReportOptions())
}

// ExitStatus returns the status of a gate. As in a run, an incomplete verdict does not fail it.
func ExitStatus(verdict model.Verdict) int {
	switch verdict {
	case model.Clean, model.Incomplete:
		return 0
	case model.Leaks:
		return policy.StatusLeaks
	}
	return policy.StatusError
}

func read(name string) (in input, err error) {
	in.name = fmt.Sprintf("%q", name)
	file := os.Stdin
	if name == standardInput {
		in.name = "standard input"
	} else if file, err = os.Open(name); err == nil {
		defer func() { _ = file.Close() }()
	}
	if err == nil {
		in.file, err = file.Stat()
	}
	if err == nil {
		in.run, err = report.Read(file)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return in, fmt.Errorf("cannot read %s: %w; name a file that --report json=FILE wrote", in.name, failure.Err)
	} else if err != nil {
		return in, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

func (in input) checkNotAmong(earlier []input) error {
	for _, other := range earlier {
		if os.SameFile(in.file, other.file) {
			return fmt.Errorf("%s and %s are one file, whose leaks would count twice; name it once", other.name, in.name)
		}
	}
	return nil
}

// checkNotReplacedBy also keeps a second `collect merge *.json --report json=all.json` from counting all.json.
func (in input) checkNotReplacedBy(targets []report.Target) error {
	if !in.file.Mode().IsRegular() {
		return nil
	}
	for _, target := range targets {
		pid := 0
		if len(in.run.Processes) > 0 {
			pid = in.run.Processes[0].PID
		}
		path := strings.NewReplacer("%%", "%", "%p", fmt.Sprint(pid)).Replace(target.Path)
		if file, err := os.Stat(path); err == nil && target.Path != "-" && os.SameFile(in.file, file) {
			return fmt.Errorf("the %s report would replace %s, which is an input; send it to another file", target.Format, in.name)
		}
	}
	return nil
}
