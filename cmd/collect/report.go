package main

import (
	"errors"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/saved"
)

func newReport() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [flags] FILE",
		Short: "Render a saved JSON report in any format",
		Long: `Render a saved JSON report in any format.

FILE is what --report json=FILE wrote, or - for stdin. With no --report, the text
goes to stdout. The exit status is 0 whatever the verdict, and 125 if a file
cannot be read or written. To fail on the verdict, use merge.`,
		Example: `  collect report leaks.json --max-entries all | less
  collect report leaks.json --report sarif=leaks.sarif`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) != 1 {
			return errors.New("give one saved report, as in `collect report leaks.json`; `collect merge` takes several")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		_, err = saved.Render(files, settings)
		return err
	}
	return command
}
