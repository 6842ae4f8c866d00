// Command collect runs programs under memtrack, listens for them, and renders their reports.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"memtrack/cmd/internal/supervise"
	"memtrack/collector"
	"memtrack/internal/policy"
)

// version is set by the Makefile.
var version = "unknown"

// exitStatus ends the command with that status, and nothing more to say.
type exitStatus int

func (exitStatus) Error() string { return "exit" }

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "collect",
		Short: "Find the memory leaks of a Linux C or C++ program, with no rebuild",
		Example: `  collect run -- ./app ARGS
  collect run --report sarif=leaks.sarif -- make check`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(newRun(), newListen())
	return root
}

func main() {
	err := newRoot().Execute()
	var status exitStatus
	var failure *supervise.Failure
	switch {
	case err == nil:
	case errors.As(err, &status):
		os.Exit(int(status))
	case errors.As(err, &failure):
		collector.Complain(err)
		os.Exit(failure.Status)
	default:
		collector.Complain(err)
		os.Exit(policy.StatusError)
	}
}
