// Package requests tests Valgrind's client requests under memtrack-valgrind.
package requests

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func compile(t *testing.T, source string, flags ...string) string {
	t.Helper()
	testenv.File(t, "valgrind", "/usr/include/valgrind/memcheck.h")
	return rig.Compile(t, "requests/"+source, append([]string{"-O0"}, flags...)...)
}

func under(t *testing.T, tool string, arguments ...string) rig.Result {
	t.Helper()
	argv := append([]string{tool, "--command-line-only=yes", "--leak-check=full", "--error-exitcode=9"}, arguments...)
	return rig.Command{Argv: argv, Dir: rig.Directory(t)}.Run(t)
}

func standIn(t *testing.T, arguments ...string) rig.Result {
	t.Helper()
	return under(t, rig.Product("memtrack-valgrind"), arguments...)
}

// figures matches the lines of a log in which the two tools must agree, without their prefixes.
var figures = regexp.MustCompile(`(?m)^(?:==|\*\*)\d+(?:==|\*\*) +(.*(?:lost|reachable:|suppressed:|in use at|freed --|test 1).*)$`)

func figuresIn(log string) (lines []string) {
	for _, match := range figures.FindAllStringSubmatch(log, -1) {
		lines = append(lines, match[1])
	}
	return lines
}

func requireSameAsValgrind(t *testing.T, arguments ...string) {
	t.Helper()
	want, got := under(t, testenv.Program(t, "valgrind"), arguments...), standIn(t, arguments...)
	require.Equal(t, want.Stdout, got.Stdout)
	require.Equal(t, figuresIn(want.Stderr), figuresIn(got.Stderr))
	require.Equal(t, want.Status, got.Status)
}

func TestChecksBesideValgrind(t *testing.T) {
	program := compile(t, "checks.c")
	suppressions := rig.WriteFile(t, filepath.Join(rig.Directory(t), "known.supp"),
		"{\nleak\nMemcheck:Leak\nfun:malloc\nfun:lose\nfun:kinds\n}\n{\nfree\nMemcheck:Free\nfun:free\nfun:free_again\n}\n", 0o644)
	for _, line := range []string{
		"kinds", "kinds --suppressions", "kinds --leak-check=no", "kinds --errors-for-leak-kinds=all",
		"deltas", "errors", "errors --suppressions", "overflow", "messages",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			words := strings.Fields(strings.Replace(line, "--suppressions", "--suppressions="+suppressions, 1))
			requireSameAsValgrind(t, append(words[1:], program, words[0])...)
		})
	}
}

func TestPoolsBesideValgrind(t *testing.T) {
	program := compile(t, "pools.c")
	for _, line := range []string{
		"heap lose", "heap keep", "heap link", "heap free", "heap reuse", "heap destroy", "heap lose-slab", "heap change",
		"heap move", "heap free-twice", "heap resize", "heap resize-wrongly", "heap no-pool", "heap free-late",
		"heap metapool", "mapped link", "mapped free", "mapped trim", "mapped auto-free",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			requireSameAsValgrind(t, append([]string{"--show-leak-kinds=all", program}, strings.Fields(line)...)...)
		})
	}
}

func TestChunkStackStartsAtTheRequest(t *testing.T) {
	program := compile(t, "pools.c", "-O2", "-fno-inline")
	require.Regexp(t, `100 bytes in 1 blocks are definitely lost.*\n.* at \w+: chunk\S* \(pools.c:\d+\)\n.* by \w+: use_pool`,
		standIn(t, program, "mapped", "lose").Stderr)
	require.Regexp(t, `Invalid free.*\n.* at \w+: use_blocks \(pools.c:\d+\)\n.* by \w+: main`,
		standIn(t, program, "mapped", "free-twice").Stderr)
}

func TestForks(t *testing.T) {
	result := standIn(t, "-q", compile(t, "pools.c"), "heap", "fork")
	require.Equal(t, "exists 1 0\nexists 1 0\n", result.Stdout)
	require.Equal(t, []string{"40 bytes in 1 blocks are definitely lost in loss record 1 of 1"}, figuresIn(result.Stderr))
	require.NotContains(t, result.Stderr, "Invalid")
	require.Equal(t, "lost 56\n", standIn(t, compile(t, "checks.c"), "fork").Stdout)
}

func TestOnlyNewRecords(t *testing.T) {
	require.Equal(t, []string{"10 (+10) bytes in 1 (+1) blocks are definitely lost in loss record 1 of 1"},
		figuresIn(standIn(t, "-q", compile(t, "checks.c"), "new").Stderr))
}

func TestWhatTheRequesterHolds(t *testing.T) {
	for _, flags := range []string{"-O0", "-O1", "-O2", "-O2 -fno-omit-frame-pointer -fstack-protector-all", "-Os -s"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			program := compile(t, "checks.c", strings.Fields(flags)...)
			for _, leaksOnly := range []string{"--leaks-only=no", "--leaks-only=yes"} {
				require.Equal(t, "lost 56\nlost 156/2 possible 0/0 reachable 0/0 suppressed 0/0 errors 0\n",
					standIn(t, leaksOnly, program, "stale").Stdout)
			}
			require.Equal(t, strings.Repeat("lost 0/0 possible 0/0 reachable 56/1 suppressed 0/0 errors 0\n", 5),
				standIn(t, program, "held").Stdout)
			require.Equal(t, "lost 0\n", standIn(t, program, "threads").Stdout)
		})
	}
}

func TestRegistersAreKept(t *testing.T) {
	require.Equal(t, "1 42 42 0 0 42 ", standIn(t, compile(t, "registers.c")).Stdout)
}

func TestXML(t *testing.T) {
	program := compile(t, "checks.c")
	require.Regexp(t, `(?s)20 \(\+10\) bytes in 2 \(\+1\) blocks are definitely lost.*FINISHED`,
		standIn(t, "--xml=yes", "--xml-fd=2", program, "deltas").Stderr)
	require.Regexp(t, `(?s)<clientmsg>.*test 1 of two`, standIn(t, "--xml=yes", "--xml-fd=2", program, "messages").Stderr)
}

func TestRequestsThatAreNotHonoured(t *testing.T) {
	result := standIn(t, "-q", compile(t, "checks.c"), "not-honoured")
	require.Equal(t, "0000 42\n", result.Stdout)
	require.Regexp(t, `\A==\d+== memtrack: VALGRIND_MAKE_MEM_NOACCESS is not honoured.*\n.* for Helgrind is not honoured.*\n\z`,
		result.Stderr)
	require.Zero(t, result.Status)
}

func TestEveryModule(t *testing.T) {
	for _, flags := range []string{"-O0", "-O2 -fno-asynchronous-unwind-tables -Wl,-z,noseparate-code"} {
		library := func() string {
			return compile(t, "library.c", strings.Fields(flags+" -shared -fPIC -Wl,--as-needed")...)
		}
		program, plugin := compile(t, "modules.c", append(strings.Fields(flags+" -no-pie"), library())...), library()
		require.Equal(t, "program 1 library 1 constant c1 plugin 1 plugin 1", standIn(t, program, plugin, plugin).Stdout)
		require.Equal(t, "program 1 library 1 constant c1", standIn(t, "env", "-i", program).Stdout)
		require.Equal(t, "program 0 library 0 constant c1 plugin 0", rig.Collect(t, program, plugin).Run(t).Stdout)
	}
}

func TestCodeThatMayNotBeChanged(t *testing.T) {
	library := func() string { return compile(t, "library.c", "-shared", "-fPIC") }
	plugin := library()
	result := standIn(t, "-q", compile(t, "modules.c", library()), "forbid", plugin)
	if result.Status == 3 {
		testenv.Missing(t, "a kernel with PR_SET_MDWE")
	}
	require.Equal(t, "program 1 library 1 constant c1 plugin 0", result.Stdout)
	require.Contains(t, result.Stderr, "the client requests of "+plugin+" are not honoured")
}

func TestGObject(t *testing.T) {
	testenv.File(t, "libglib2.0-dev", "/usr/include/glib-2.0/glib-object.h")
	flags := rig.Command{Argv: []string{testenv.Program(t, "pkg-config"), "--cflags", "--libs", "gobject-2.0"}}.Succeed(t).Stdout
	result := standIn(t, "-q", compile(t, "gobject.c", strings.Fields(flags)...))
	require.Len(t, figuresIn(result.Stderr), 1, result.Stderr)
	require.Regexp(t, `(?s)in 1 blocks are definitely lost.*lose_one`, result.Stderr)
	require.NotContains(t, result.Stderr, "Invalid")
}
