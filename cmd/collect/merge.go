package main

import (
	"errors"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/saved"
)

func newMerge() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge [flags] FILE...",
		Short: "Join the saved reports of a suite's shards, and fail if any of them did",
		Long: `Join the saved reports of a suite's shards, and fail if any of them did.

Each FILE is a JSON report or a recording. With no --report, the text goes to
stdout. The exit status is 125 if a file cannot be read or written, else 23 if
leaks failed any shard, else 125 if one could not be checked or is cut short,
else 0. The statuses of the programs play no part.`,
		Example: `  collect merge shard-*.json --report json=all.json --report junit=leaks.xml`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) == 0 {
			return errors.New("no reports to merge; give them, as in `collect merge shard-*.json`")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		status, err := saved.Render(files, settings)
		if err != nil {
			return err
		}
		return exitStatus(status)
	}
	return command
}
