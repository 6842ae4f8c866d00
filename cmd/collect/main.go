// Command collect runs programs under memtrack, listens for them, and renders their reports.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"memtrack/cmd/internal/outlive"
	"memtrack/cmd/internal/supervise"
	"memtrack/internal/app"
	"memtrack/internal/policy"
)

// version is set by the Makefile.
var version = "unknown"

// exitStatus ends the command with that status, and prints nothing.
type exitStatus int

func (exitStatus) Error() string { return "exit" }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "collect",
		Short: "Find the memory leaks of a Linux C or C++ program, with no rebuild",
		Long: `Find the memory leaks of a Linux C or C++ program, with no rebuild.

collect is memtrack's command. It preloads libmemtrack.so into a program, and at
exit lists the blocks that nothing points to. Build with -g to see their lines.`,
		Example: `  collect run -- ./app ARGS                                   # which lines leak?
  collect run --write-baseline leaks.baseline -- make check   # accept today's leaks
  collect run --baseline leaks.baseline -- make check         # fail on new ones`,
		Version:                    version,
		Args:                       explainUnknownCommand,
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		// A script whose arguments came out empty has checked nothing, and must not pass.
		RunE: func(root *cobra.Command, _ []string) error {
			root.SetOut(os.Stderr)
			return errors.Join(root.Help(), exitStatus(policy.StatusError))
		},
	}
	root.Flags().SetInterspersed(false)
	root.Flags().Bool("version", false, "print the version")
	root.PersistentFlags().BoolP("help", "h", false, "show this help")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newRun(), newSweep(), newListen(), newReport(), newMerge(), newDiff(),
		newTop(), newSnapshot(), newWhy(), newInventory(), newWhatis(), newCompletion(), newManual())
	shapeHelp(root)
	return root
}

func explainUnknownCommand(root *cobra.Command, words []string) error {
	if len(words) == 0 {
		return nil
	}
	if near := root.SuggestionsFor(words[0]); len(near) == 1 {
		return fmt.Errorf("unknown command %q; did you mean `collect %s`?", words[0], near[0])
	}
	return fmt.Errorf("unknown command %q; "+
		"to check a program, write `collect run -- PROGRAM`, or see `collect --help`", words[0])
}

func main() {
	outlive.Guard()
	cobra.EnableCommandSorting = false
	err := newRoot().Execute()
	var status exitStatus
	var failure *supervise.Failure
	switch {
	case err == nil:
	case errors.As(err, &status):
		os.Exit(int(status))
	case errors.As(err, &failure):
		app.PrintError(err)
		os.Exit(failure.Status)
	default:
		app.PrintError(err)
		os.Exit(policy.StatusError)
	}
}
