package main

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"memtrack/cmd/collect/internal/manual"
	"memtrack/cmd/collect/internal/page"
	"memtrack/internal/app/options"
	"memtrack/internal/base/lines"
)

var allFlags = sync.OnceValue(options.Flags)

// A flagValue notes each use of a flag, for package options to read in order.
type flagValue struct {
	options.Flag
	settings *[]options.Setting
}

// String is the default that help shows. It shows none for these values.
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
// The variables of other subcommands' flags are not read.
func addFlags(command *cobra.Command) (load func() (*options.Options, error)) {
	var settings []options.Setting
	command.Flags().SortFlags = false
	for _, flag := range allFlags() {
		if !flag.TakenBy(command.Name()) {
			continue
		}
		added := command.Flags().VarPF(flagValue{flag, &settings}, flag.Name, "", manual.Meaning(flag))
		if flag.Boolean {
			added.NoOptDefVal = "true"
		} else {
			_ = command.RegisterFlagCompletionFunc(flag.Name, completeValue(flag)) // It fails only for an unknown flag.
		}
	}
	return func() (*options.Options, error) {
		variables := map[string]string{}
		for _, flag := range allFlags() {
			if flag.TakenBy(command.Name()) {
				name := flag.Variable()
				variables[name] = os.Getenv(name)
			}
		}
		o, err := options.Load(func(name string) string { return variables[name] }, settings)
		if err == nil {
			o.HTML = page.Write
		}
		return o, err
	}
}

// typedSettings returns the flags of a command line, in their order. The command must take --report.
func typedSettings(command *cobra.Command) []options.Setting {
	return *command.Flags().Lookup("report").Value.(flagValue).settings
}

func explainFlagError(command *cobra.Command, err error) error {
	cause := lines.Printable(err.Error())
	if !command.HasParent() {
		return fmt.Errorf("%s; flags follow a command, as in `collect run [flags] -- PROGRAM`; see `collect --help`", cause)
	}
	if cause == "unknown flag: --explain" {
		return errors.New("--explain runs a program again, which only `collect run` and `collect sweep` can do")
	}
	return fmt.Errorf("%s; see `%s --help`", cause, command.CommandPath())
}
