package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"memtrack/cmd/internal/supervise"
	"memtrack/internal/app"
	"memtrack/internal/app/replay"
	"memtrack/internal/app/sweep"
	"memtrack/internal/policy"
	"memtrack/internal/symbol/debuginfod"
)

func newSweep() *cobra.Command {
	command := &cobra.Command{
		Use:   "sweep [flags] [--] PROGRAM [ARGS...]",
		Short: "Fail each allocation in turn, and report what goes wrong on error paths",
		Long: `Fail each allocation in turn, and report what goes wrong on error paths.

After one plain run, the program runs again for each distinct stack of yours
that allocates, and that allocation fails. The report has the leaks, bad frees,
crashes and hangs that only a failure causes. Giving up, by abort or an error
status, is no finding, and neither is what a test abandons at a failed check.

The program runs many times, and does each time whatever it does to files.
The exit statuses are those of collect run.`,
		Example: `  collect sweep -- ./unit_tests
  collect sweep --jobs 8 --explain -- ctest
  collect sweep --file parser.c --max-time 5m -- ./app < input`,
	}
	command.Flags().SetInterspersed(false)
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, argv []string) error {
		if len(argv) == 0 {
			return errors.New("no program to sweep; give one, as in `collect sweep -- ./test`")
		}
		settings, err := load()
		if err == nil {
			err = settings.BeginSweep()
		}
		if err != nil {
			return err
		}
		first, survey := replay.Begin(argv), sweep.NewSurvey(settings.Sweep)
		r, err := runOnce(app.Config{
			Options: settings, Mode: policy.Run, Fetcher: debuginfod.FromEnv(), Log: first.Log, Survey: survey,
		}, argv)
		if err != nil {
			return err
		}
		first.End()
		ctx := r.ending.Interruption("it was interrupted")
		sweep.Run(ctx, sweep.Config{
			Options: settings, Flags: typedSettings(command), Policy: r.app.Policy, First: first, Runner: r,
		}, r.ending.Run, survey.Stacks())
		status := r.publish()
		// A script must not take a sweep that was interrupted for one that has passed.
		if interrupted, is := errors.AsType[supervise.InterruptedError](context.Cause(ctx)); is && status == 0 {
			supervise.DieOf(interrupted.Signal)
		}
		return status
	}
	return command
}
