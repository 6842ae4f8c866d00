package live

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func topOnce(t *testing.T, arguments ...string) string {
	t.Helper()
	result := collect(append([]string{"top", "--once", "--interval", "50ms"}, arguments...)...).Run(t)
	require.Zero(t, result.Status, result.Stderr)
	require.Empty(t, result.Stderr)
	return result.Stdout
}

func TestTopOnce(t *testing.T) {
	t.Parallel()
	program := compileServer(t)
	eachWay(t, func(t *testing.T, run way) {
		s := start(t, run(t, program))
		s.do(t, "keep 300", "note 1000", "churn 7")
		text := topOnce(t, s.pid)
		require.Contains(t, text, "pid "+s.pid+", up ")
		require.Contains(t, text, "live 391 KiB in 1,300 blocks")
		require.Regexp(t, `SITE\n +293 KiB +75 +300 +0 +0 +keep \(server.c:\d+\)\n +98 KiB +25 +1,000 +0 +0 +note \(server.c:\d+\)\n +0 B .* churn `, text)
		require.NotContains(t, text, "xmalloc", "a wrapper does not swallow its callers")
		require.Zero(t, s.finish(t).Status)
	})
}

func TestTopOfAStrippedProgramTellsAWrappersCallersApart(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, rig.Compile(t, "live/server.c", "-s")))
	s.do(t, "keep 300", "note 1000")
	require.Regexp(t, `293 KiB .* server\+0x\w+ < server\+0x.*\n +98 KiB .* server\+0x\w+ < server\+0x`, topOnce(t, s.pid))
}

func TestTopFlagsSteadyGrowth(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)))
	s.do(t, "keep 30000", "grow")
	eventually(t, func() (bool, string) {
		text := topOnce(t, s.pid, "--interval", "500ms")
		return regexp.MustCompile(`\nsteady growth: \+.*B/s at append \(server.c:\d+\)\n`).MatchString(text), text
	})
}

func TestTopWithoutAPid(t *testing.T) {
	t.Parallel()
	program, l := compileServer(t), listen(t)
	requireRefusal(t, collect("top", "--socket", l.socket).Run(t), "no tracked process")
	small := start(t, l.track(t, program))
	small.do(t, "note 1")
	require.Contains(t, topOnce(t, "--socket", l.socket), "note (server.c:", "there is only one to choose")
	large := start(t, l.track(t, program, "large"))
	large.do(t, "keep 1")
	require.Regexp(t, fmt.Sprintf(`COMMAND\n +%s +1,000 B .*server large\n +%s +100 B `, large.pid, small.pid), topOnce(t, "--socket", l.socket))
}

func TestTopIntoAPipeGoesOnUntilTheProcessEnds(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)))
	top := collect("top", "--interval", "50ms", s.pid).Start(t)
	top.Stdout.Await(t, "SITE")
	s.do(t, "keep 3")
	top.Stdout.Await(t, "keep (server.c")
	_, err := fmt.Fprintln(s.input, "exec")
	require.NoError(t, err)
	s.Stdout.Await(t, "done 1\nready\n")
	_, err = fmt.Fprintln(s.input, "note 1")
	require.NoError(t, err)
	top.Stdout.Await(t, "note (server.c")
	s.finish(t)
	result := top.Wait(t)
	require.Zero(t, result.Status, result.Stderr)
	require.True(t, strings.HasSuffix(result.Stdout, "\npid "+s.pid+" has ended\n"), result.Stdout)
	require.NotContains(t, result.Stdout, "\x1b")
}

// hostileServer has escape sequences in its path and in the name of its source.
func hostileServer(t *testing.T) string {
	program := rig.Compile(t, "live/server.c", "-fdebug-prefix-map="+rig.Repository("test", "c", "live", "server.c")+"=/src/\x1b]2;source\a.c")
	require.NoError(t, os.Rename(program, program+"\x1b]2;exe\a\xff"))
	return program + "\x1b]2;exe\a\xff"
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, hostileServer(t), "\x1b[2J\n"))
	s.do(t, "keep 3")
	for _, text := range []string{topOnce(t, s.pid), collect("snapshot", s.pid).Run(t).Stdout} {
		require.Contains(t, text, `server\x1b]2;exe\x07`)
		require.Contains(t, text, `\x1b]2;source\x07.c`)
		require.NotContains(t, text, "\x1b")
	}
}
