package why_test

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const showAll = "MEMTRACK_SHOW=all"

// buildExample builds examples/held.c as docs/why.md does.
func buildExample(t *testing.T) string {
	return rig.CompileWith(t, "gcc", "../../examples/held.c", "-g")
}

// eachBuild runs a test on a program as each compiler builds it, with and without optimisation.
func eachBuild(t *testing.T, source string, test func(t *testing.T, program string)) {
	compilers := []string{"gcc", "clang"}
	if strings.HasSuffix(source, ".cc") {
		compilers = []string{"g++", "clang++"}
	}
	for _, compiler := range compilers {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(compiler+level, func(t *testing.T) { test(t, rig.CompileWith(t, compiler, source, level, "-g", "-pthread")) })
		}
	}
}

// leakFrom returns the largest leak of a kind whose stack has the function.
func leakFrom(t *testing.T, run *model.Run, kind model.Kind, function string) model.Leak {
	t.Helper()
	require.NotNil(t, run)
	at := slices.IndexFunc(run.Leaks, func(leak model.Leak) bool {
		return leak.Kind == kind && slices.ContainsFunc(leak.Stack, func(f model.Frame) bool { return rig.Unqualified(f.Function) == function })
	})
	require.GreaterOrEqual(t, at, 0, "no %s leak from %s in %+v", kind, function, run.Leaks)
	return run.Leaks[at]
}

func chainFrom(t *testing.T, run *model.Run, kind model.Kind, function string) string {
	t.Helper()
	return words.ChainLine(leakFrom(t, run, kind, function).HeldBy)
}

// A server is a program that waits to be asked about.
type server struct {
	*rig.Process
	directory string
	pid       string
}

func serve(t *testing.T, command rig.Command) server {
	command.Dir = rig.Directory(t)
	s := server{Process: command.NeedsPtrace(t).Start(t), directory: command.Dir}
	s.Stdout.Await(t, "pid ")
	s.pid = wordAfter(s.Stdout.String(), "pid ")
	return s
}

func wordAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	return strings.TrimSuffix(strings.Fields(rest)[0], ",")
}

func numberAfter(t *testing.T, text, label string) int {
	number, err := strconv.Atoi(wordAfter(text, label))
	require.NoError(t, err)
	return number
}

func (s server) why(t *testing.T, arguments ...string) rig.Result {
	return rig.Subcommand(append([]string{"why", s.pid}, arguments...)...).In(s.directory).Run(t)
}

func (s server) whyJSON(t *testing.T, arguments ...string) *model.Run {
	result := s.why(t, append(arguments, "--report", "json")...)
	require.Zero(t, result.Status, result.Stderr)
	require.Empty(t, result.Stderr)
	run, err := model.Read(bytes.NewReader([]byte(result.Stdout)))
	require.NoError(t, err)
	return run
}
