// Package stage sets up the surroundings of an end-to-end run: wrappers, namespaces, and programs that wait for the
// test.
package stage

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// A Way is [rig.Collect] or [rig.Alone].
type Way = func(testing.TB, ...string) rig.Command

// Within puts a wrapper around the whole of a command, memtrack included. The wrapper itself is not preloaded.
func Within(c rig.Command, wrapper ...string) rig.Command {
	c.Argv, c.Env = slices.Concat(wrapper, []string{"env"}, c.Env, c.Argv), nil
	return c
}

// After returns a wrapper that runs a line of shell first.
func After(line string) []string { return []string{"sh", "-c", line + ` && exec "$@"`, "sh"} }

// Unshare returns a wrapper that enters a new user namespace, as its root, and whatever else the flags ask for.
func Unshare(t testing.TB, flags ...string) []string {
	t.Helper()
	wrapper := append([]string{testenv.Program(t, "unshare"), "--map-root-user"}, flags...)
	if exec.Command(wrapper[0], append(slices.Clone(wrapper[1:]), "true")...).Run() != nil {
		testenv.Missing(t, "the right to run "+strings.Join(wrapper, " "))
	}
	return wrapper
}

// Denying returns a wrapper under which some system calls fail.
func Denying(t testing.TB, calls string) []string {
	t.Helper()
	return []string{rig.Compile(t, "hosts/deny.c"), calls}
}

// AwaitPID waits until a program has called await_test with this word, and returns that program's pid.
func AwaitPID(t testing.TB, p *rig.Process, word string) int {
	t.Helper()
	p.Stdout.Await(t, word+" ")
	pid, err := strconv.Atoi(regexp.MustCompile(word + ` (\d+)\n`).FindStringSubmatch(p.Stdout.String())[1])
	require.NoError(t, err)
	return pid
}

// Resume lets a program go on from await_test.
func Resume(t testing.TB, pid int) {
	t.Helper()
	require.NoError(t, syscall.Kill(pid, syscall.SIGUSR1))
}

// ProcessesIn returns the processes that have this working directory. Each command gets a directory of its own, so
// these are the processes that it has started.
func ProcessesIn(directory string) (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == directory {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}
