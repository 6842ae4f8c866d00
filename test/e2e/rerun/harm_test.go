package rerun

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/proc"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestARerunDoesNotUndoALaterStep(t *testing.T) {
	t.Run("that changed a file", func(t *testing.T) {
		p := newDebuggedProject(t)
		requireLosses(t, p.script("sh -c './runs one out=log; exit'; echo more >>log").Run(t), "one")
		require.Equal(t, "result\nmore\n", rig.ReadFile(t, p.path("log")))
	})
	t.Run("that removed a file", func(t *testing.T) {
		p := newDebuggedProject(t)
		requireLosses(t, p.script("./runs one out=part; mv part whole").Run(t), "one")
		require.NoFileExists(t, p.path("part"))
	})
	t.Run("but a file that is left alone is no obstacle", func(t *testing.T) {
		p := newDebuggedProject(t)
		requireLosses(t, p.script("./runs one out=log; cat log").Run(t), "one")
		require.Equal(t, map[string]int{"script": 1, "one out=log": 2}, p.runs())
	})
}

func TestARerunAddsNothingToCoverage(t *testing.T) {
	gcov := testenv.Program(t, "gcov")
	p := newDebuggedProject(t)
	rig.WriteFile(t, p.path("covered.c"),
		"#include <stdlib.h>\nvoid *volatile held;\nint main(void) {\nheld = malloc(1);\nheld = 0;\n}\n", 0o644)
	p.in(rig.Command{Argv: []string{"sh", "-c", "gcc -g --coverage -c covered.c && gcc --coverage covered.o"}}).Succeed(t)
	for _, command := range []rig.Command{p.explain("./a.out"), p.script("./a.out")} {
		result := command.Run(t)
		require.True(t, result.Report.Leaks[0].LostAt.IsPlaced(), result.Stderr)
	}
	counts := p.in(rig.Command{Argv: []string{gcov, "--stdout", "covered.c"}}).Succeed(t).Stdout
	require.Regexp(t, ` 2: +5:held = 0;`, counts)
}

func TestARerunSharesNoDescriptorWithCollect(t *testing.T) {
	for name, c := range map[string]struct{ around, script, stdout string }{
		"a log":                        {`"$@" 5>>log; s=$?; cat log`, "echo | ./runs one fd=5", "written\n"},
		"one that can be read too":     {`"$@" 5<>log; s=$?; cat log`, "./runs one fd=5", "written\n"},
		"a copy of the output":         {`"$@" 5>&1; s=$?`, "echo | ./runs one fd=5", "written\n"},
		"one that the program had not": {`"$@" 5>&1; s=$?`, "./runs one fd=5 5>&-", ""},
		"a file to read": {
			`echo lose rest >in; { "$@"; s=$?; cat <&5; } 5<in`, "dd bs=1 count=4 <&5 | ./runs stdin", " rest\n",
		},
		"a jobserver's tokens": {
			`mkfifo f; exec 5<>f 6>f; echo a >&6; "$@"; s=$?; echo end >&6; head -n3 <&5`,
			"echo b >&6; echo | ./runs one", "a\nb\nend\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := around(c.around+"; exit $s", newDebuggedProject(t).script(c.script)).Run(t)
			requireLosses(t, result, "one")
			require.Equal(t, c.stdout, result.Stdout)
		})
	}
}

func TestACommandIsNotRunWithoutThePipeThatItRead(t *testing.T) {
	p := newProject(t)
	result := around(`echo input | "$@" 5<&0 </dev/null`, p.script("cat <&5 >copy; ./runs one 6<copy")).Run(t)
	requireUnknown(t, result, 1, "it read from a pipe on descriptor 5")
	require.Equal(t, "input\n", rig.ReadFile(t, p.path("copy")))
}

func TestAPipeThatNobodyReadsOrEndsIsNoObstacle(t *testing.T) {
	p := newDebuggedProject(t)
	// The writer ends only when collect has.
	const script = `mkfifo f; { echo unread; cat f; } | { "$@" 5<&0; s=$?; : >f; cat; exit $s; }`
	result := around(script, p.explain("./runs", "one")).Run(t)
	requireLosses(t, result, "one")
	require.Equal(t, "unread\n", result.Stdout)
}

func requireEnded(t *testing.T, pid int) {
	t.Helper()
	defer func() {
		if t.Failed() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}()
	require.Eventually(t, func() bool { return !proc.Alive(pid) }, rig.Timeout, time.Millisecond)
}

func TestARerunLeavesNoProcessBehind(t *testing.T) {
	p := newDebuggedProject(t)
	result := p.script("echo | ./runs one; [ -e seen ] && { sleep 1000 & echo $! >hanging; }; touch seen").Run(t)
	requireLosses(t, result, "one")
	requireEnded(t, awaitHang(t, p))
}

func TestARerunEndsWithCollect(t *testing.T) {
	p := newDebuggedProject(t)
	started := p.script("echo | ./runs one hang").Start(t)
	hanging := awaitHang(t, p)
	started.Signal(t, syscall.SIGKILL)
	requireEnded(t, hanging)
}
