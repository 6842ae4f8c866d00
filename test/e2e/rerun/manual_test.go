package rerun

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// demo returns the command of `make demo`, in a directory of its own.
func demo(t *testing.T) rig.Command {
	t.Helper()
	const source = "examples/address_book.c"
	dir := rig.Directory(t)
	rig.WriteFile(t, dir+"/"+source, rig.ReadFile(t, rig.Repository(source)), 0o644)
	rig.Command{Argv: []string{testenv.Program(t, "gcc"), "-g", "-o", "address_book", source}, Dir: dir}.Succeed(t)
	return rig.Subcommand("run", "--explain", "--", "./address_book").In(dir)
}

func TestTheManualShowsTheDemosReport(t *testing.T) {
	testenv.Watchpoints(t)
	report := demo(t).Run(t).Stderr
	for _, page := range []string{"README.md", "docs/explain.md"} {
		block := regexp.MustCompile("(?s)```text\n(.*?)```").FindStringSubmatch(rig.ReadFile(t, rig.Repository(page)))[1]
		_, entry, found := strings.Cut(block, "[1]")
		require.True(t, found, page)
		require.Contains(t, report, entry, page)
	}
}

func TestTheDemoWorksWithoutPtrace(t *testing.T) {
	command := demo(t)
	command.Argv = append([]string{rig.Compile(t, "hosts/deny.c"), "ptrace"}, command.Argv...)
	result := command.Run(t)
	require.Equal(t, leakStatus, result.Status)
	require.Contains(t, result.Stderr, "15 | contact->name = strdup(name);")
	require.Contains(t, result.Stderr, "ptrace was refused")
}
