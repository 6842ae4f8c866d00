package main

import (
	"errors"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/saved"
)

func newDiff() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Show which allocation sites grew and shrank from one run to another",
		Long: `Show which allocation sites grew and shrank from one run to another.

OLD and NEW are recordings, or JSON reports, which know only the sites that leak.
The formats are text (the default, on stdout), json, folded and html. The exit
status is 23 if the peak grew by more than --max-growth, 125 if a file cannot be
read or written or the growth cannot be judged, and else 0.`,
		Example: `  collect diff main.mtrk branch.mtrk --max-growth 5
  collect diff main.mtrk branch.mtrk --report html=diff.html`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) != 2 {
			return errors.New("give two recordings or saved reports, as in `collect diff old.mtrk new.mtrk`")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		status, err := saved.Compare(files[0], files[1], settings)
		if err != nil {
			return err
		}
		return exitStatus(status)
	}
	return command
}
