package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"memtrack/internal/options"
)

// A flagValue notes each use of a flag, for package options to read in order.
type flagValue struct {
	options.Flag
	settings *[]options.Setting
}

func (v flagValue) String() string { return "" }

func (v flagValue) Type() string {
	if v.Boolean {
		return "bool"
	}
	return v.Placeholder
}

func (v flagValue) Set(value string) error {
	*v.settings = append(*v.settings, options.Setting{Name: v.Name, Value: value})
	return nil
}

// addFlags gives a subcommand its flags, and returns the function that reads them together with their variables.
func addFlags(command *cobra.Command) (load func() (*options.Options, error)) {
	var settings []options.Setting
	command.Flags().SortFlags = false
	for _, flag := range options.Flags() {
		if !flag.TakenBy(command.Name()) {
			continue
		}
		added := command.Flags().VarPF(flagValue{flag, &settings}, flag.Name, "", flag.Help)
		if flag.Boolean {
			added.NoOptDefVal = "true"
		}
		if len(flag.Completions) > 0 {
			_ = command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(flag.Completions, cobra.ShellCompDirectiveNoFileComp))
		}
	}
	return func() (*options.Options, error) { return options.Load(os.Getenv, settings) }
}

func explainFlagError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
}
