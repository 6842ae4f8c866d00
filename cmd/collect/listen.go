package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/serve"
	"memtrack/internal/app"
	"memtrack/internal/app/live"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/symbol/debuginfod"
)

func newListen() *cobra.Command {
	command := &cobra.Command{
		Use:   "listen [flags]",
		Short: "Report every preloaded program of this user as it ends",
		Long: `Report every preloaded program of this user as it ends.

A program comes here if it has no MEMTRACK_ variable, or if its MEMTRACK_SOCKET
names the socket. On SIGINT or SIGTERM, the listener writes its --report files and
exits: with 23 for leaks of yours, 125 if nothing could be checked, and else 0.

With --http it serves /debug/pprof/heap, /debug/pprof/allocs and /metrics. Only an
address with a host, such as 0.0.0.0:6060, is open to other machines.`,
		Example: `  collect listen --report json=all.json &
  LD_PRELOAD=libmemtrack.so ./app
  collect listen --sample 512K --http 6060`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	load := addFlags(command)
	command.RunE = func(_ *cobra.Command, words []string) error {
		if len(words) > 0 {
			return fmt.Errorf("listen takes only flags, not %q; "+
				"name a socket with --socket, or run a program with `collect run`", words[0])
		}
		settings, err := load()
		if err != nil {
			return err
		}
		config := app.Config{Options: settings, Mode: policy.Listen, Fetcher: debuginfod.FromEnv()}
		var server *serve.Server
		if settings.HTTP != "" {
			server, err = serve.Listen(settings.HTTP, settings.Sample)
			if err != nil {
				return err
			}
			defer server.Close()
			config.OnEnd = server.Ended
		}
		a, err := app.New(config)
		if err != nil {
			return err
		}
		defer a.Collector.Close()
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
		signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ)
		places, err := a.Listen()
		if err != nil {
			a.Abandon()
			return err
		}
		if server != nil {
			server.Start(runningProcesses(a))
			places += " and " + server.URL()
		}
		a.Say("listening on " + places)
		<-stop
		return exitStatus(a.StopListening())
	}
	return command
}

func runningProcesses(a *app.App) serve.Source {
	return func(pid int, profiles bool) ([]model.Process, error) {
		answer, err := a.Inspect(live.Request{PID: pid, Profile: profiles})
		if errors.Is(err, live.NotTrackedError{PID: pid}) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return answer.Run.Processes, nil
	}
}
