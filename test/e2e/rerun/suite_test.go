package rerun

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestUnderCTestOnlyTheLeakingTestsRunAgain(t *testing.T) {
	ctest := testenv.Program(t, "ctest")
	p := newDebuggedProject(t)
	require.NoError(t, os.Mkdir(p.path("elsewhere"), 0o755))
	rig.WriteFile(t, p.path("CTestTestfile.cmake"), fmt.Sprintf(`
add_test(clean "%[1]s" say)
add_test(plain "%[1]s" live)
add_test(particular "%[1]s" setting)
set_tests_properties(particular PROPERTIES WORKING_DIRECTORY "%[2]s" ENVIRONMENT "WANTED_DIRECTORY=%[2]s")
`, p.path("runs"), p.path("elsewhere")), 0o644)
	result := p.explain(ctest, "-j2").Run(t)
	requireLosses(t, result, "among live", "one")
	require.Equal(t, map[string]int{"say": 1, "live": 2, "setting": 2}, p.runs())
	require.Equal(t, 1, strings.Count(result.Stdout, "100% tests passed"))
}

func TestUnderMakeOnlyTheLeakingTestRunsAgain(t *testing.T) {
	p := newDebuggedProject(t)
	rig.WriteFile(t, p.path("Makefile"), "check: a b\na:\n\t./runs say\nb:\n\t./runs one say >b.log 2>&1 9>&2\n", 0o644)
	requireLosses(t, p.explain(testenv.Program(t, "make"), "-j2", "check").Run(t), "one")
	require.Equal(t, map[string]int{"say": 1, "one say": 2}, p.runs())
	require.Equal(t, "to stderr\nto stdout\n", rig.ReadFile(t, p.path("b.log")))
}

func TestAProgramThatNeedsItsParentIsRunWithIt(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		runs   map[string]int
	}{
		"a file on its input can be opened again": {
			"echo xxlose >in; { dd bs=1 count=2; ./runs stdin; } <in", map[string]int{"script": 1, "stdin": 2},
		},
		"a pipe cannot": {"echo lose | ./runs stdin", map[string]int{"script": 2, "stdin": 2}},
		"nor another descriptor": {
			"echo lose >in; ./runs one 5<in", map[string]int{"script": 2, "one": 2},
		},
		"its directory is gone": {
			"mkdir d; (cd d; ../runs one); rmdir d", map[string]int{"script": 2, "one": 2},
		},
		"a file that it names is gone": {
			"echo lose >in; ./runs file=in; rm in", map[string]int{"script": 2, "file=in": 2},
		},
		"another file is gone, which only a try can show": {
			"echo lose >in; ./runs implied; rm in", map[string]int{"script": 2, "implied": 3},
		},
		"the nearest ancestor will do": {
			"./runs say; sh -c 'echo lose | ./runs stdin; exit'", map[string]int{"script": 1, "say": 1, "stdin": 2},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newDebuggedProject(t)
			requireLosses(t, p.script(c.script).Run(t), "one")
			require.Equal(t, c.runs, p.runs())
		})
	}
}

func TestAProgramDoesNotLeaveItsSandbox(t *testing.T) {
	p := newDebuggedProject(t)
	confined := p.script(rig.Compile(t, "hosts/deny.c") +
		" perf_event_open sh -c 'grep Seccomp: /proc/self/status >>modes; echo lose | ./runs stdin; exit'")
	requireLosses(t, confined.Run(t), "one")
	require.Equal(t, []string{"Seccomp:", "2", "Seccomp:", "2"}, strings.Fields(rig.ReadFile(t, p.path("modes"))))
	require.Equal(t, map[string]int{"script": 1, "stdin": 2}, p.runs(), "the program that confines it can run alone")
}

func TestAProgramKeepsItsUmaskAndLimits(t *testing.T) {
	p := newDebuggedProject(t)
	const inner = `sh -c 'echo $(umask) $(ulimit -n) >>state; echo lose | ./runs stdin; exit'`
	requireLosses(t, p.script("umask 027; ulimit -n 123; "+inner).Run(t), "one")
	require.Equal(t, map[string]int{"script": 1, "stdin": 2}, p.runs())
	require.Equal(t, "0027 123\n0027 123\n", rig.ReadFile(t, p.path("state")))
}

func TestArgumentsMayChangeFromRunToRun(t *testing.T) {
	p := newDebuggedProject(t)
	requireLosses(t, p.script("echo lose >in.$$; ./runs file=in.$$; rm in.$$").Run(t), "one")
}

func TestTheRightOccurrenceIsFollowed(t *testing.T) {
	p := newDebuggedProject(t)
	requireLosses(t, p.script("echo keep | ./runs stdin; echo lose | ./runs stdin").Run(t), "one")
	require.Equal(t, map[string]int{"script": 2, "stdin": 4}, p.runs())
}

func TestATestThatIsNotRunAgainHasNoPlace(t *testing.T) {
	p := newDebuggedProject(t)
	result := p.script("[ -e done ] || echo lose | ./runs stdin; touch done").Run(t)
	requireUnknown(t, result, 1, "did not start the process that leaked")
}

// around runs a command as "$@" in a shell's script.
func around(script string, command rig.Command) rig.Command {
	command.Argv = append([]string{"sh", "-c", script, "sh"}, command.Argv...)
	return command
}

func TestStandardInputIsGivenAgain(t *testing.T) {
	for name, script := range map[string]string{
		"a file":         `echo xxlose rest >in; { dd bs=1 count=2 >/dev/null; "$@"; s=$?; cat; exit $s; } <in`,
		"a deleted file": `echo lose rest >in; { rm in; "$@"; s=$?; cat; exit $s; } <in`,
		"a pipe":         `{ printf lo; echo se rest; } | { "$@"; s=$?; cat; exit $s; }`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newDebuggedProject(t)
			result := around(script, p.explain("./runs", "stdin")).Run(t)
			requireLosses(t, result, "one")
			require.Equal(t, " rest\n", result.Stdout, "what the program leaves is the next reader's")
		})
	}
}

func TestALongPipeReachesTheFirstRunWhole(t *testing.T) {
	p := newDebuggedProject(t)
	command := p.script("cksum >>sums; ./runs one 5<sums")
	requireLosses(t, around(`seq 200000 | cksum >wanted; seq 200000 | "$@"`, command).Run(t), "one")
	require.Equal(t, strings.Repeat(rig.ReadFile(t, p.path("wanted")), 2), rig.ReadFile(t, p.path("sums")))
}

func TestAPipeBeyondTheLimitIsNotGivenInPart(t *testing.T) {
	p := newProject(t)
	result := around(`head -c 70000000 /dev/zero | "$@"`, p.explain("./runs", "drain", "one")).Run(t)
	requireUnknown(t, result, 1, "more than 64.* MiB from a pipe")
	require.Equal(t, map[string]int{"drain one": 1}, p.runs())
}
