// Command memtrack-valgrind takes Valgrind's place in a test runner.
package main

import (
	"errors"
	"fmt"
	"os"

	"memtrack/cmd/internal/outlive"
	"memtrack/cmd/internal/supervise"
	"memtrack/internal/app"
	"memtrack/internal/app/memcheck"
	"memtrack/internal/policy"
	"memtrack/internal/symbol/debuginfod"
)

// version is set by the Makefile.
var version = "unknown"

func main() {
	outlive.Guard()
	status, err := run()
	if err != nil {
		app.PrintError(err)
	}
	os.Exit(status)
}

func run() (status int, err error) {
	settings, err := memcheck.Load(os.Args, os.Getenv)
	switch {
	case err != nil:
		return memcheck.StatusUsage, err
	case settings.Version:
		fmt.Println(memcheck.Version(version))
		return 0, nil
	case settings.Help:
		_, err := os.Stdout.WriteString(memcheck.Usage)
		return 0, err
	}
	logs, err := memcheck.OpenLogs(settings)
	if err != nil {
		return memcheck.StatusUsage, err
	}
	config := app.Config{
		Options: settings.Tracking, Mode: policy.Run, SymbolizeAll: true, Sieve: settings, Client: settings.Requests,
	}
	if settings.Debuginfod {
		config.Fetcher = debuginfod.FromEnv()
	}
	a, err := app.New(config)
	if err != nil {
		return memcheck.StatusUsage, err
	}
	settings.Requests.Rules = a.Policy
	ending, err := supervise.Run(a.Collector, settings.Argv)
	if failure := (*supervise.Failure)(nil); errors.As(err, &failure) {
		return failure.Status, err
	} else if err != nil {
		return policy.StatusError, err
	}
	result := memcheck.Judge(settings, a.Policy, ending.Run, ending.PID)
	if err := logs.Write(result); err != nil {
		app.PrintError(err)
		result.Unchecked = true
	}
	if ending.Status.Signaled() {
		supervise.DieOf(ending.Status.Signal())
	}
	return result.ExitStatus(ending.Status.ExitStatus()), nil
}
