package main

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"memtrack/cmd/collect/internal/top"
)

func newTop() *cobra.Command {
	command := &cobra.Command{
		Use:   "top [flags] [PID]",
		Short: "Watch the largest and fastest-growing sites of a running process",
		Long: `Watch the largest and fastest-growing sites of a running process.

The process must run under memtrack, and is never stopped. With no PID, choose
among those that do. STEADY/s marks the sites that have kept growing since their
warm-up. Into a pipe, it prints plain text until the process ends.

Keys: up and down choose a site, left and right its stacks, and enter shows a whole
one. s changes the order, + and - tell callers apart, p lists the processes, space
pauses, and q leaves.`,
		Example: `  collect top
  collect top --once 412`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		settings, err := load()
		if err != nil {
			return err
		}
		config := top.Config{Socket: settings.Socket, Interval: cmp.Or(settings.Interval, time.Second)}
		if len(words) > 0 {
			config.PID, err = onePID(command, words)
			if err != nil {
				return err
			}
		}
		if settings.Once || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
			return top.Print(os.Stdout, config, settings.Once)
		}
		return top.Interact(config)
	}
	return command
}
