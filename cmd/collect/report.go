package main

import (
	"errors"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/saved"
)

func newReport() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [flags] FILE",
		Short: "Render a recording or a saved JSON report in any format",
		Long: `Render a recording or a saved JSON report in any format.

FILE is what --record FILE or --report json=FILE wrote, or - for stdin. With no
--report, the text goes to stdout. The exit status is 0 whatever the verdict, and
125 if a file cannot be read or written. To fail on the verdict, use merge.`,
		Example: `  collect report leaks.json --max-entries all | less
  collect report leaks.json --report sarif=leaks.sarif
  collect report app.mtrk --report html=heap.html
  collect report app.mtrk --events | head`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, files []string) error {
		if len(files) != 1 {
			return errors.New("give one saved report or recording, as in `collect report leaks.json`; " +
				"`collect merge` takes several")
		}
		settings, err := load()
		if err != nil {
			return err
		}
		switch {
		case !settings.Events:
			_, err = saved.Render(files, settings)
			return err
		case len(settings.Reports) > 0:
			return errors.New("--events prints in place of any report; leave out --report, or run the command twice")
		}
		return saved.PrintEvents(files[0])
	}
	return command
}
