package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"memtrack/internal/analysis/place"
	"memtrack/internal/app/live"
	"memtrack/internal/report"
)

func newWhatis() *cobra.Command {
	command := &cobra.Command{
		Use:   "whatis [flags] PID ADDRESS",
		Short: "Say what lies at an address of a running process",
		Long: `Say what lies at an address of a running process.

The answer is a heap block with its allocation stack, a variable, a function,
a thread's stack or TLS, freed memory or another mapping. With debug
information it also has the type and the member. ADDRESS is hexadecimal, as gdb
and printf("%p") write it. The process must run under memtrack, and stands
still for a moment. The contents of its memory are never shown.`,
		Example: `  collect whatis 412 0x55d0c8a412f8
  collect whatis 412 0x55d0c8a412f8 --report json`,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		pid, address, err := readWhatisWords(words)
		if err != nil {
			return err
		}
		settings, err := load()
		if err != nil {
			return err
		}
		if err := report.CheckPlaceTargets(settings.Reports); err != nil {
			return err
		}
		answer, err := live.Ask(settings.Socket, live.Request{PID: pid, Address: &address})
		if err != nil {
			return err
		}
		if answer.Place == nil {
			unread := fmt.Sprintf("pid %d could not be read; it may be ending", pid)
			return errors.New(cmp.Or(answer.Run.Processes[0].Fault, unread))
		}
		return report.WritePlace(settings.Reports, answer.Place, settings.ReportOptions())
	}
	return command
}

func readWhatisWords(words []string) (pid int, address uint64, err error) {
	const example = "collect whatis 412 0x55d0c8a412f8"
	if len(words) != 2 {
		return 0, 0, errors.New("give a pid and an address, as in `" + example + "`")
	}
	pid, err = parsePID(words[0], example)
	if err != nil {
		return 0, 0, err
	}
	address, err = place.ParseAddress(words[1])
	return pid, address, err
}
