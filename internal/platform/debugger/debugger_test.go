package debugger_test

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/platform/debugger"
	"memtrack/internal/testenv"
)

// A target is the test program, with the addresses of its word and of the function that stores to it.
type target struct {
	*debugger.Session
	pid         int
	word, touch uint64
}

// debug runs the test program under a session, and checks that it ends as it would alone.
func debug(t *testing.T, mode string, work func(target) error) {
	t.Helper()
	testenv.Watchpoints(t)
	program := filepath.Join(t.TempDir(), "target")
	output, err := exec.Command("gcc", "-O1", "-pthread", "-o", program, "testdata/target.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
	command := exec.Command(program, mode)
	input, err := command.StdinPipe()
	require.NoError(t, err)
	addresses, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	p := target{pid: command.Process.Pid}
	_, err = fmt.Fscanf(addresses, "0x%x 0x%x", &p.word, &p.touch)
	require.NoError(t, err)
	assert.NoError(t, debugger.Run(p.pid, func(s *debugger.Session) error {
		p.Session = s
		_, err := fmt.Fprintln(input)
		return errors.Join(err, work(p))
	}))
	assert.EqualError(t, command.Wait(), "exit status 7")
}

// countEvents watches the word and breaks at the function, for up to limit events.
func (p target) countEvents(counts map[debugger.Kind]int, limit int) error {
	_, err := p.Watch(p.word, 8)
	err = errors.Join(err, p.Break(p.touch))
	if err != nil {
		return err
	}
	for range limit {
		event, err := p.Wait()
		if errors.Is(err, debugger.ErrEnded) {
			break
		}
		counts[event.Kind]++
	}
	return nil
}

func TestEveryEventIsSeenOnce(t *testing.T) {
	for mode, want := range map[string]map[debugger.Kind]int{
		"threads":  {debugger.Reached: 800, debugger.Stored: 800, debugger.ThreadExits: 4},
		"timer":    {debugger.Reached: 200, debugger.Stored: 200},
		"children": {debugger.Reached: 1, debugger.Stored: 1},
		"exec":     {},
	} {
		t.Run(mode, func(t *testing.T) {
			counts := map[debugger.Kind]int{}
			debug(t, mode, func(p target) error { return p.countEvents(counts, 10_000) })
			assert.Equal(t, want, counts)
		})
	}
}

func TestDetachLeavesNoTrapBehind(t *testing.T) {
	for _, limit := range []int{0, 1, 2, 301} {
		counts := map[debugger.Kind]int{}
		debug(t, "threads", func(p target) error { return p.countEvents(counts, limit) })
		assert.Equal(t, limit, counts[debugger.Reached]+counts[debugger.Stored]+counts[debugger.ThreadExits])
	}
}

func TestTrapsOfTheCodeReachItUnlessDiscarded(t *testing.T) {
	debug(t, "traps", func(p target) error {
		first, err := p.Wait()
		if err != nil {
			return err
		}
		first.Thread.DiscardSignal()
		second, err := p.Wait()
		assert.Equal(t, []debugger.Kind{debugger.Trapped, debugger.Trapped}, []debugger.Kind{first.Kind, second.Kind})
		return err
	})
}

func TestAStepReportsItsStore(t *testing.T) {
	debug(t, "timer", func(p target) error {
		// The slot is used at other sizes first, since the kernel checks each address against the size before.
		for _, size := range []uint64{8, 4, 1} {
			w, err := p.Watch(p.word+size, size)
			assert.NoError(t, err)
			p.Unwatch(w)
		}
		w, err := p.Watch(p.word, 8)
		err = errors.Join(err, p.Break(p.touch))
		if err != nil {
			return err
		}
		event, err := p.Wait()
		var hit []*debugger.Watchpoint
		for err == nil && len(hit) == 0 {
			hit, err = event.Thread.Step()
		}
		assert.Equal(t, []*debugger.Watchpoint{w}, hit)
		assert.Less(t, event.Thread.Registers().PC-p.touch, uint64(32))
		return err
	})
}

func TestLimitsAreNamed(t *testing.T) {
	debug(t, "exec", func(p target) error {
		for range 4 {
			_, err := p.Watch(p.word, 8)
			assert.NoError(t, err)
		}
		_, err := p.Watch(p.word, 8)
		assert.ErrorIs(t, err, debugger.ErrNoWatchpoint)
		assert.EqualError(t, p.Break(8), "cannot break at 0x8")
		err = debugger.Run(p.pid, func(*debugger.Session) error { return nil })
		assert.EqualError(t, err, "ptrace was refused (operation not permitted)")
		return nil
	})
}
