package main

import (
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

On SIGINT or SIGTERM, write the --report files and exit with the status that run would have.`,
		Example: `  collect listen --report json=all.json &
  LD_PRELOAD=libmemtrack.so ./app`,
		Args: cobra.NoArgs,
	}
	load := addFlags(command)
	command.RunE = func(*cobra.Command, []string) error {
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
