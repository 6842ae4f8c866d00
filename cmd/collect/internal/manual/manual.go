// Package manual writes the man page from the real commands and flags, and holds the text that help shares with it.
package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"memtrack/internal/app/options"
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report"
)

// An item is a term and its meaning.
type item struct{ term, meaning string }

func values() []item {
	return []item{
		{"FORMAT", list(report.Formats())},
		{"KINDS", "any of " + list(model.Kinds()) + "; or all, or none"},
	}
}

var kinds = []item{
	{string(model.Definite), "Nothing points to the block."},
	{string(model.Indirect), "Only lost blocks point to it."},
	{string(model.Possible), "Only pointers into its middle, or tagged or unaligned ones, reach it."},
	{string(model.Reachable), "The program could still free it."},
	{string(model.Unfreed), "Still allocated and not judged: the process was killed, or the run was sampled."},
}

var statuses = []item{
	{"126, 127", "The program cannot be run, or is not found."},
	{"death by the same signal", "The program was killed."},
	{"the program's own", "It failed. If leaks fail the run too, " +
		"an explicit --error-exitcode comes first, except for 77 and 99."},
	{"23", "Leaks failed the run. --error-exitcode chooses another status."},
	{"125", "memtrack could not do its job, or (unless --fail-on none) no process of yours was scanned."},
	{"0", "Checked, and nothing failed."},
}

var variables = []item{
	{"MEMTRACK_LIB", "The path of libmemtrack.so. Without it, collect looks beside itself and then in ../lib."},
	{"MEMTRACK_SOCKET", "The socket of the listener that a preloaded program reports to."},
	{"NO_COLOR", "If not empty, turns colour off."},
	{"DEBUGINFOD_URLS", "Servers to fetch missing debug information from. Without it, memtrack uses no network."},
}

func list[T ~string](words []T) string { return strings.Join(lists.Strings(words), ", ") }

// Meaning returns a flag's line of help.
func Meaning(flag options.Flag) string {
	if flag.Repeatable {
		return flag.Help + "; repeatable"
	}
	return flag.Help
}

// ValueHelp returns what follows the flags in a command's help.
func ValueHelp() string {
	var text strings.Builder
	for _, value := range values() {
		fmt.Fprintf(&text, "%-7s %s\n", value.term+":", value.meaning)
	}
	return text.String() + "Every flag has a variable: --max-entries is MEMTRACK_MAX_ENTRIES.\n"
}

// Page returns collect(1) in the man macros of roff.
func Page(root *cobra.Command) string {
	commands := slices.DeleteFunc(slices.Clone(root.Commands()), func(c *cobra.Command) bool {
		return !c.IsAvailableCommand()
	})
	var p page
	p.WriteString(`.TH COLLECT 1 "" "memtrack ` + escape(root.Version) + `" "User Commands"` + "\n.nh\n.ad l\n")
	p.macro("SH", "NAME")
	p.text("collect - " + strings.ToLower(root.Short[:1]) + root.Short[1:])
	p.macro("SH", "SYNOPSIS")
	synopsis := lists.Map(commands, (*cobra.Command).UseLine)
	p.verbatim(strings.Join(append(synopsis, "LD_PRELOAD=libmemtrack.so PROGRAM [ARGS...]"), "\n"))
	p.macro("SH", "DESCRIPTION")
	p.paragraphs(root.Long + `

With the library alone, a collector starts by itself, takes its options from their variables, and says nothing
if the verdict is clean. memtrack-valgrind takes Valgrind's flags instead; see its --help.`)
	p.example(root.Example)
	p.macro("SH", "COMMANDS")
	for _, command := range commands {
		p.macro("SS", command.UseLine())
		p.paragraphs(command.Long)
		p.example(command.Example)
	}
	p.macro("SH", "OPTIONS")
	p.text("A flag replaces its variable. The variable of a repeatable flag is a comma-separated list.")
	for _, flag := range options.Flags() {
		p.items(item{strings.TrimSpace("--" + flag.Name + " " + flag.Placeholder), Meaning(flag)})
		p.macro("br", "")
		p.text(fmt.Sprintf("(%s; for %s)", flag.Variable(), list(flag.Commands)))
	}
	p.macro("SS", "Values")
	p.items(values()...)
	p.macro("SH", "KINDS OF LEAK")
	p.items(kinds...)
	p.macro("SH", "EXIT STATUS")
	p.text("That of collect run is the first that applies.")
	p.items(statuses...)
	p.macro("SH", "ENVIRONMENT")
	p.items(variables...)
	p.macro("SH", "SEE ALSO")
	p.text("ld.so(8), and the pages in share/doc/memtrack under the installation's prefix.")
	return p.String()
}

// A page is roff being written. Its methods take plain text.
type page struct{ strings.Builder }

// escape keeps the characters that a reader may paste into a shell from becoming typographic ones.
var escape = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`).Replace

func (p *page) macro(name, argument string) {
	p.WriteString(strings.TrimSpace("."+name+" "+escape(argument)) + "\n")
}

func (p *page) text(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.HasPrefix(line, ".") {
			p.WriteString(`\&`)
		}
		p.WriteString(escape(line) + "\n")
	}
}

func (p *page) paragraphs(text string) {
	for i, paragraph := range strings.Split(text, "\n\n") {
		if i > 0 {
			p.macro("PP", "")
		}
		p.text(paragraph)
	}
}

func (p *page) verbatim(text string) {
	p.macro("nf", "")
	p.text(text)
	p.macro("fi", "")
}

func (p *page) example(text string) {
	p.macro("PP", "")
	p.verbatim(text)
}

func (p *page) items(items ...item) {
	for _, item := range items {
		p.macro("TP", "")
		p.macro("B", item.term)
		p.text(item.meaning)
	}
}
