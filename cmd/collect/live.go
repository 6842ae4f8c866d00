package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"memtrack/internal/app/options"
	"memtrack/internal/model"
	"memtrack/internal/report"
)

// onePID reads the arguments of a command that takes just a pid.
func onePID(command *cobra.Command, words []string) (int, error) {
	example := command.CommandPath() + " 412"
	if len(words) != 1 {
		return 0, fmt.Errorf("give one pid, as in `%s`; `collect top` lists the tracked processes", example)
	}
	return parsePID(words[0], example)
}

// parsePID reads a pid. Its error shows the example of a whole command.
func parsePID(word, example string) (int, error) {
	pid, err := strconv.ParseInt(word, 10, 32)
	if err != nil || pid <= 0 {
		return 0, fmt.Errorf("%q is not a pid; give that of a process that runs under memtrack, as in `%s`", word, example)
	}
	return int(pid), nil
}

// loadAndCheck reads the settings and checks the reports' paths, so that no process is stopped in vain.
func loadAndCheck(load func() (*options.Options, error)) (*options.Options, error) {
	settings, err := load()
	if err != nil {
		return nil, err
	}
	return settings, report.Check(settings.Reports, settings.ReportOptions())
}

// withCauses adds a run's errors and warnings to an error, a line each.
func withCauses(err error, run *model.Run) error {
	for _, line := range slices.Concat(run.Errors, run.Warnings) {
		err = errors.Join(err, errors.New(line))
	}
	return err
}
