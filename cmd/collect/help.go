package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"memtrack/cmd/collect/internal/manual"
)

const usageTemplate = `Usage:
  {{if .HasParent}}{{.UseLine}}{{else}}{{.Name}} COMMAND [flags]{{end}}

Examples:
{{.Example}}
{{if .HasParent}}{{if .HasAvailableLocalFlags}}
Flags:
{{.LocalFlags.FlagUsagesWrapped helpWidth}}{{end}}{{if .Flags.Lookup "report"}}
{{valueHelp}}{{end}}{{else}}
Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}

See also: collect COMMAND --help, collect --version, man collect
{{end}}`

func shapeHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("helpWidth", helpWidth)
	cobra.AddTemplateFunc("valueHelp", manual.ValueHelp)
	root.SetUsageTemplate(usageTemplate)
	for _, command := range root.Commands() {
		command.DisableFlagsInUseLine = true
	}
	// cobra's own help command answers an unknown topic with success.
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Example = "  collect help run"
		help.Args = func(_ *cobra.Command, words []string) error {
			if topic, _, _ := root.Find(words); topic != root {
				return nil
			}
			return explainUnknownCommand(root, words)
		}
	}
}

func helpWidth() int {
	const narrowest, withoutTerminal = 80, 120
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		return max(width, narrowest)
	}
	return withoutTerminal
}

// newManual is for the Makefile, which installs what it prints.
func newManual() *cobra.Command {
	return &cobra.Command{
		Use:     "manual",
		Short:   "Print the man page",
		Example: "  collect manual | man -l -",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprint(command.OutOrStdout(), manual.Page(command.Root()))
			return err
		},
	}
}
