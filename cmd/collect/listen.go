package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"memtrack/collector"
	"memtrack/internal/debuginfod"
	"memtrack/internal/policy"
)

func newListen() *cobra.Command {
	command := &cobra.Command{
		Use:   "listen [flags]",
		Short: "Report every preloaded program of this user as it ends",
		Long: `Report every preloaded program of this user as it ends.

A program comes here if it has no MEMTRACK_ variable, or if its MEMTRACK_SOCKET
names the socket. On SIGINT or SIGTERM, the listener writes its --report files and
exits: with 23 for leaks of yours, 125 if nothing could be checked, and else 0.`,
		Example: `  collect listen --report json=all.json &
  LD_PRELOAD=libmemtrack.so ./app`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		if len(words) > 0 {
			return fmt.Errorf("listen takes only flags, not %q; name a socket with --socket, or run a program with `collect run`", words[0])
		}
		settings, err := load()
		if err != nil {
			return err
		}
		c, err := collector.New(collector.Config{Options: settings, Mode: policy.Listen, Fetcher: debuginfod.FromEnv()})
		if err != nil {
			return err
		}
		defer c.Close()
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
		signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ)
		socket, err := c.Listen()
		if err != nil {
			return err
		}
		command.PrintErrln("memtrack: listening on", socket)
		<-stop
		return exitStatus(c.StopListening())
	}
	return command
}
