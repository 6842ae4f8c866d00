package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"memtrack/internal/app"
	"memtrack/internal/app/explain"
	"memtrack/internal/app/replay"
	"memtrack/internal/policy"
	"memtrack/internal/symbol/debuginfod"
)

func newRun() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] [--] PROGRAM [ARGS...]",
		Short: "Run a program, and report the leaks of its whole process tree",
		Long: `Run a program, and report the leaks of its whole process tree.

Only your code can fail the run. The programs of the system (/usr/bin) and of
package managers (conda, Nix) are not yours, so the leaks of make, sh and gcc
do not count.

The exit status is the program's own if it failed, else 23 for leaks of yours,
125 if memtrack could not check it, and 0 if all is well.`,
		Example: `  collect run -- ./app ARGS
  collect run --explain -- ctest
  collect run --strict -- ./unit_tests
  collect run --baseline leaks.baseline --report junit=leaks.xml -- make check`,
	}
	command.Flags().SetInterspersed(false)
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, argv []string) error {
		if len(argv) == 0 {
			return errors.New("no program to run; give one, as in `collect run -- ./app`")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		config := app.Config{Options: settings, Mode: policy.Run, Fetcher: debuginfod.FromEnv()}
		var first *replay.First
		if settings.Explain {
			first = replay.Begin(argv)
			config.Log = first.Log
		}
		r, err := runOnce(config, argv)
		if err != nil {
			return err
		}
		if first != nil {
			first.End()
			job := explain.Job{
				Run: r.ending.Run, Command: first.Command, Log: first.Log,
				Wanted: r.app.Policy.ToExplain(r.ending.Run), FollowsAll: r.app.Policy.HasBaseline(), Progress: os.Stderr,
			}
			ctx := r.ending.Interruption("--explain was interrupted")
			explain.Explain(ctx, first, job, r.Explainer(settings.FailAllocation))
		}
		return r.publish()
	}
	return command
}
