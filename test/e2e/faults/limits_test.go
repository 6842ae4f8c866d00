package faults

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func requireOneLine(t *testing.T, result rig.Result, status int, cause string) {
	t.Helper()
	require.Equal(t, status, result.Status, result.Stderr)
	require.Regexp(t, `^memtrack: .*`+cause+`.*\n$`, result.Stderr)
}

func TestACollectorThatRunsOutOfMemory(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "faults/many_stacks.c", "-O0")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		for given, wanted := range map[string]int{"0": 125, "3": 3} {
			// The shell's line shows whether the command has waited for the program.
			command := stage.Within(way(t, program, given), "sh", "-c", `ulimit -d 262144; "$@"; s=$?; echo end; exit $s`, "sh")
			result := command.Run(t)
			requireOneLine(t, result, wanted, "out of memory.*ulimit -d")
			require.Equal(t, "done\nend\n", result.Stdout)
		}
	})
}

func TestACommandThatCannotCreateAThread(t *testing.T) {
	t.Parallel()
	command := rig.Subcommand("report", "-")
	command.Argv = append([]string{testenv.Program(t, "prlimit"), "--nproc=1"}, command.Argv...)
	requireOneLine(t, command.Unprivileged().Run(t), 125, "cannot create a thread.*ulimit -u")
}

// The input never ends, so a command that reads it whole runs out of memory or says that it is too large.
func TestAForeignFileIsRefusedFromItsStart(t *testing.T) {
	t.Parallel()
	for _, start := range []string{`{"traceEvents":[`, `[`, `{"version":1,"data":[`} {
		for arguments, cause := range map[string]string{
			"report -": "not a memtrack report", "merge -": "not a memtrack report",
			"diff - /dev/null":                   "not a memtrack report",
			"run --baseline /dev/stdin true":     "not a baseline",
			"run --suppressions /dev/stdin true": `stdin:\d`,
		} {
			const script = `ulimit -d 262144; (echo "$1"; yes '{"name":"abc","ts":12345},') 2>/dev/null | "$0" `
			result := rig.Command{Argv: []string{"sh", "-c", script + arguments, rig.Product("collect"), start}}.Run(t)
			requireOneLine(t, result, 125, cause)
		}
	}
}

func TestMoreLibrariesThanDescriptors(t *testing.T) {
	t.Parallel()
	plugin := rig.ReadFile(t, rig.Compile(t, "hosts/plugin.c", "-shared", "-fPIC", "-DNAME=lose_in_plugin"))
	host := rig.Compile(t, "faults/many_plugins.c", "-ldl")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		argv, directory := []string{host}, rig.Directory(t)
		for i := range 150 {
			argv = append(argv, rig.WriteFile(t, filepath.Join(directory, fmt.Sprintf("lib%d.so", i)), plugin, 0o755))
		}
		result := stage.Within(way(t, argv...), stage.After("ulimit -n 64")...).Run(t)
		require.Equal(t, []string{"definite 150 150 in lose_in_plugin"}, result.Leaks(t))
		require.Empty(t, result.Report.Errors)
		require.NotContains(t, result.Stderr, "no debug info")
	})
}
