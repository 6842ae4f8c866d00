package memcheck

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// load reads a command line in the working directory.
func load(line string, variables map[string]string) (*Settings, error) {
	return Load(append([]string{"memtrack-valgrind"}, strings.Fields(line)...), func(name string) string { return variables[name] })
}

func TestLaterSourcesWin(t *testing.T) {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(home, rcName), []byte("--suppressions=home\r\n\t--num-callers=1"), 0o600))
	require.NoError(t, os.WriteFile(rcName, []byte("--suppressions=here --num-callers=3\n"), 0o600))
	variables := map[string]string{"HOME": home, "VALGRIND_OPTS": " --suppressions=variable  --num-callers=2"}
	expect := func(line string, callers int, suppressions ...string) *Settings {
		t.Helper()
		s, err := load(line, variables)
		require.NoError(t, err)
		require.Equal(t, suppressions, s.suppressions)
		require.Equal(t, callers, s.output.NumCallers)
		return s
	}
	expect("--suppressions=line --num-callers=4 app", 4, "home", "variable", "here", "line")
	require.Equal(t, []string{"app", "--num-callers=4"}, expect("app --num-callers=4", 3, "home", "variable", "here").Argv)
	require.Equal(t, []string{"-app"}, expect("--command-line-only=yes -- -app", 12).Argv)

	require.NoError(t, os.Chmod(rcName, 0o666))
	require.Contains(t, expect("app", 2, "home", "variable").notes[0], "./.valgrindrc was not read")

	t.Chdir(home)
	expect("app", 2, "home", "variable")

	variables["VALGRIND_OPTS"] = "full"
	_, err := load("app", variables)
	require.ErrorContains(t, err, `VALGRIND_OPTS: unknown option "full"`)
}

func TestBadOptions(t *testing.T) {
	for line, cause := range map[string]string{
		"-q":                                  "no program to run",
		"-x app":                              `unknown option "-x"`,
		"--quiet=yes app":                     `unknown option "--quiet=yes"`,
		"--memcheck:nonsense=1 app":           "unknown option",
		"--leak-check full app":               "--leak-check needs a value",
		"--leak-check=all app":                "use one of full, no, summary, yes",
		"--trace-children=1 app":              "use one of no, yes",
		"--show-leak-kinds= app":              "use all, none, or a list",
		"--show-leak-kinds=all,definite app":  "use all, none, or a list",
		"--errors-for-leak-kinds=unfreed app": "use all, none, or a list",
		"--num-callers=501 app":               "from 1 to 500",
		"--error-exitcode=0x10 app":           "whole number",
		"--xml=yes app":                       "add --xml-file",
		"--xml-socket=host:1 app":             "sockets are not supported",
		"--log-file= app":                     "give a path",
		"--log-file=a% app":                   "after a %",
		"--log-file=%x app":                   "after a %",
		"--log-file=%q{OPEN app":              "after a %",
		"--log-file=%q{UNSET} app":            `"UNSET" is unset`,
		"--history-level=full --tool=drd app": `the tool "drd" is not available`,
	} {
		_, err := load(line, nil)
		require.ErrorContains(t, err, cause, line)
	}
}

func TestExpand(t *testing.T) {
	path, err := expand("%%p.%p.%n.%q{JOB}.%n", 41, func(name string) string { return name + "%p" })
	require.NoError(t, err)
	require.Equal(t, "%p.41.1.JOB%p.2", path)
}

func TestEveryOptionInTheHelpAndTheManualExists(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/migrating.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "\n### Options\n")
	section, _, _ = strings.Cut(section, "\n#")
	_, help, _ := strings.Cut(Usage, "What is checked:")
	for _, text := range []string{help, section} {
		names := regexp.MustCompile(`--[a-z][a-z-]*`).FindAllString(text, -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			s := &Settings{}
			require.True(t, s.applySwitch(name) || s.setter(name) != nil, name)
		}
	}
}

func TestOptionsOfNewerValgrinds(t *testing.T) {
	for option := range strings.FieldsSeq(`--enable-debuginfod=no --show-realloc-size-zero=no --realloc-zero-bytes-frees=no
		--scheduling-quantum=10 --show-error-list=all --vgdb-stop-at=abexit --track-fds=bad --modify-fds=high
		--max-guard-pages=100 --vex-iropt-fold-expr=no`) {
		_, err := load(option+" app", nil)
		require.NoError(t, err, option)
	}
}
