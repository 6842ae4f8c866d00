package live

import (
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// A terminal is a tmux server of the test's own, with one window.
type terminal struct {
	t            *testing.T
	tmux, socket string
}

// openTop runs collect top, and then says how it ended and whether the terminal's settings are as they were.
func openTop(t *testing.T, variables string, arguments ...string) terminal {
	t.Helper()
	w := terminal{t, testenv.Program(t, "tmux"), rig.Directory(t) + "/tmux"}
	script := `echo before; unset NO_COLOR; was=$(stty -g); ` + variables + ` "$@"; status=$?
		[ "$(stty -g)" = "$was" ] && echo "restored, status $status"; read -r line`
	w.run(append([]string{"-f", "/dev/null", "new-session", "-d", "-x", "110", "-y", "30",
		"sh", "-c", script, "sh", rig.Product("collect"), "top", "--interval", "50ms"}, arguments...)...)
	t.Cleanup(func() { _ = exec.Command(w.tmux, "-S", w.socket, "kill-server").Run() })
	return w
}

func (w terminal) run(arguments ...string) string {
	w.t.Helper()
	result := rig.Command{Argv: append([]string{w.tmux, "-u", "-S", w.socket}, arguments...), Dir: "/"}.Run(w.t)
	require.Zero(w.t, result.Status, result.Stderr)
	return result.Stdout
}

func (w terminal) press(keys ...string) { w.run(append([]string{"send-keys"}, keys...)...) }

// await returns the screen once it matches.
func (w terminal) await(pattern string) (screen string) {
	w.t.Helper()
	eventually(w.t, func() (bool, string) {
		screen = w.run("capture-pane", "-p")
		return regexp.MustCompile(pattern).MatchString(screen), pattern + "\n" + screen
	})
	return screen
}

func (w terminal) requireRestored() {
	w.t.Helper()
	w.await(`^before\nrestored, status 0\n`)
	require.Equal(w.t, "0 1\n", w.run("display-message", "-p", "#{alternate_on} #{cursor_flag}"))
}

func TestTopOnATerminal(t *testing.T) {
	t.Parallel()
	s := start(t, rig.Collect(t, compileServer(t)))
	s.do(t, "keep 3000", "note 5000")
	w := openTop(t, "", s.pid)
	w.await(`\*LIVE.*SITE\n> +2.9 MiB .* keep \(server.c:\d+\)\n +488 KiB .* note (?s:.*)xmalloc .*\n  > keep .*server.c:\d+\n +main (?s:.*)q quit`)
	require.Regexp(t, `\x1b\[(0;)?7m`, w.run("capture-pane", "-p", "-e"))

	w.press("Down")
	w.await(`\n> +488 KiB (?s:.*)\n  > note `)
	s.do(t, "note 45000")
	w.await(`SITE\n> +4.8 MiB .* note `) // The cursor follows its row.

	s.do(t, "keep 3000")
	w.press("b")
	w.await(`\*BLOCKS.*SITE\n> +4.8 MiB .* note .*\n +5.7 MiB .* keep `)
	w.press("+")
	w.await(`note \(server.c:\d+\) < main \(server.c:\d+\)`)
	w.press("-", "g")
	s.do(t, "grow")
	w.await(`\*CHANGE/s.*SITE\n>.* \+\S+ (Ki)?B .*append \(server.c:\d+\)\n`)

	w.press("l", "Enter")
	require.NotContains(t, w.await(`\n-- stack 1 of 1: 5.7 MiB live(?s:.*)main (?s:.*)esc back`), "SITE")
	w.press("Enter")

	w.run("resize-window", "-x", "40", "-y", "8")
	require.Equal(t, 8, strings.Count(w.await(`\n +\*LIVE +SITE\n> +5.7 MiB +keep (?s:.*)\nq quit.*\.\.\.\n$`), "\n"))
	w.run("resize-window", "-x", "2", "-y", "2")
	w.run("resize-window", "-x", "110", "-y", "30")
	w.await(`ALLOCS/s(?s:.*)-- stack`)

	s.finish(t)
	w.await(`The process has ended(?s:.*)5.7 MiB .* keep `)
	w.press("q")
	w.requireRestored()
}

func TestTopPicksAProcess(t *testing.T) {
	t.Parallel()
	l := listen(t)
	large, small := start(t, l.track(t, compileServer(t))), start(t, l.track(t, hostileServer(t)))
	large.do(t, "keep 100")
	small.do(t, "note 1")
	w := openTop(t, "NO_COLOR=1", "--socket", l.socket)
	w.await(`COMMAND\n> +` + large.pid + ` +98 KiB .*\n +` + small.pid + ` +100 B .*\\x1b\]2;exe`)
	w.press("Down", "Enter")
	w.await(`^pid ` + small.pid + `(?s:.*)note \(\\x1b\]2;source\\x07.c:`)
	require.NotContains(t, w.run("capture-pane", "-p", "-e"), "\x1b")
	require.NotRegexp(t, "^(exe|source)\n", w.run("display-message", "-p", "#{pane_title}"))
	w.press("p")
	w.await(`\n> +` + small.pid + ` `)
	large.finish(t)
	w.await(`^tracked processes: 1\n`)
	w.press("C-c")
	w.requireRestored()
}

func TestTopOutlivesItsCollector(t *testing.T) {
	t.Parallel()
	l := listen(t)
	s := start(t, l.track(t, compileServer(t)))
	s.do(t, "keep 1")
	w := openTop(t, "", s.pid)
	w.await(`keep \(`)
	l.Signal(t, syscall.SIGKILL)
	w.await(`collector(?s:.*)keep \(`)
	w.press("q")
	w.requireRestored()
}
