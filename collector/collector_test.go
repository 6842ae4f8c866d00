package collector_test

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/collector"
	"memtrack/internal/model"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

func TestRecordsBecomeARun(t *testing.T) {
	c, tree := startTree(t)
	p := dial(t, c).run(t, "/usr/bin/shop")
	p.malloc(0x10000, 40, 0x4001)
	p.malloc(0x20000, 100, 0x5001)
	p.malloc(0x30000, 2, 0x4001)
	p.write(wire.RecordFree, 0x20000)

	run := tree.Conclude(nil)
	require.Empty(t, run.Errors)
	require.Empty(t, run.Verdict, "the collector leaves the verdict to its caller")
	require.Len(t, run.Processes, 1)
	process := run.Processes[0]
	require.Equal(t, "/usr/bin/shop", process.Exe)
	require.Equal(t, model.Running, process.End)
	require.False(t, process.Scanned)
	require.Equal(t, []uint64{3, 1, 142, 42}, []uint64{process.Allocations, process.Frees, process.PeakBytes, process.LiveBytes})
	require.Len(t, run.Leaks, 1)
	leak := run.Leaks[0]
	require.Equal(t, model.Unfreed, leak.Kind)
	require.Equal(t, []uint64{42, 2}, []uint64{leak.Bytes, leak.Blocks})
	require.Equal(t, []int{process.ID, os.Getpid()}, []int{leak.Process, leak.PID})
	require.Equal(t, model.Address(0x4000), leak.Stack[1].Address)
}

func TestWelcomeHasTheProofAndTheSettings(t *testing.T) {
	c, tree := startTree(t)
	first, second := dial(t, c).run(t, "/usr/bin/a"), dial(t, c).run(t, "/usr/bin/b")
	require.Equal(t, first.token[2:], first.welcome.Proof[:])
	require.EqualValues(t, 1, first.welcome.SampleInterval)
	require.EqualValues(t, 3000, first.welcome.ExitTimeoutMs)
	require.EqualValues(t, 7, first.welcome.Seed)
	require.NotEqual(t, first.welcome.Seed, second.welcome.Seed)
	tree.Conclude(nil)
}

func TestASecondHelloOfAProcessIsAnExec(t *testing.T) {
	c, tree := startTree(t)
	dial(t, c).run(t, "/usr/bin/env").malloc(0x10000, 40, 0x4001)
	dial(t, c).run(t, "/usr/bin/shop")

	run := tree.Conclude(nil)
	require.Len(t, run.Processes, 2)
	require.Equal(t, model.Execed, run.Processes[0].End)
	require.Equal(t, "/usr/bin/shop", run.Processes[1].Exe)
	require.Equal(t, new(run.Processes[0].ID), run.Processes[1].Parent)
	require.Empty(t, run.Leaks, "an exec frees the heap")
}

func TestClientsThatAreNotTracked(t *testing.T) {
	for name, tc := range map[string]struct {
		act   func(*testing.T, *program)
		error string
	}{
		"of another run": {func(t *testing.T, p *program) {
			p.hello.Claim[1]++
			require.EqualValues(t, wire.RefusedEnded, p.greet(t))
		}, ""},
		"with no claim": {func(t *testing.T, p *program) {
			p.hello.Claim, p.hello.Route = [2]uint64{}, wire.RouteSocket
			require.EqualValues(t, wire.RefusedUser, p.greet(t))
		}, ""},
		"of another version": {func(t *testing.T, p *program) {
			p.hello.Layout++
			require.EqualValues(t, wire.RefusedVersion, p.greet(t))
		}, "another version"},
		"that send garbage": {func(t *testing.T, p *program) {
			require.NoError(t, p.conn.Send([]byte("this is not a hello")))
			p.awaitHangUp(t)
		}, "not a hello"},
		"that give up": {func(t *testing.T, p *program) {
			require.EqualValues(t, wire.Accepted, p.greet(t))
			require.NoError(t, p.conn.Send([]byte{wire.SendsNothingMore}))
		}, "could not finish their handshake"},
	} {
		t.Run(name, func(t *testing.T) {
			c, tree := startTree(t)
			tc.act(t, dial(t, c))
			run := tree.Conclude(nil)
			require.Empty(t, run.Processes)
			if tc.error == "" {
				require.Empty(t, run.Errors)
			} else {
				require.Len(t, run.Errors, 1)
				require.Contains(t, run.Errors[0], tc.error)
			}
		})
	}
}

func TestACorruptRingEndsTrackingAndGivesNoLeak(t *testing.T) {
	c, tree := startTree(t)
	p := dial(t, c).run(t, "/usr/bin/shop")
	p.malloc(0x10000, 40, 0x4001)
	p.write(wire.RecordTypes, 0)

	run := tree.Conclude(nil)
	require.Contains(t, run.Processes[0].Fault, "wrote over memtrack's memory")
	require.Empty(t, run.Leaks)
	require.EqualValues(t, 1, p.slot.Process.Dismissed)
}

func TestInspectSeesAllThatWasPublished(t *testing.T) {
	c, tree := startTree(t)
	p := dial(t, c).run(t, "/usr/bin/shop")
	for blocks := uint64(1); blocks <= 3; blocks++ {
		p.malloc(blocks<<16, 10, 0x4001)
		run, _, err := c.Inspect(0, tracee.Query{Profile: true})
		require.NoError(t, err)
		require.Equal(t, model.Amount{Bytes: 10 * blocks, Blocks: blocks}, run.Processes[0].Profile.Sites[0].Live)
	}
	_, _, err := c.Inspect(os.Getppid(), tracee.Query{})
	require.ErrorIs(t, err, collector.ErrNotTracked)
	tree.Conclude(nil)
}

type console struct {
	mu     sync.Mutex
	errors []error
	runs   []*model.Run
}

func (c *console) Error(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.errors = append(c.errors, err)
}

func (c *console) Report(run *model.Run) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runs = append(c.runs, run)
}

func TestAListenerKeepsOnlyWhatItsReportsNeed(t *testing.T) {
	for keepAll, kept := range map[bool]int{false: 0, true: 1} {
		c, shown := newCollector(t), new(console)
		_, err := c.Listen(filepath.Join(t.TempDir(), "s"), keepAll, shown)
		require.NoError(t, err)
		dial(t, c).run(t, "/usr/bin/shop").malloc(0x10000, 40, 0x4001)
		stranger := dial(t, c)
		stranger.hello.Protocol++
		require.EqualValues(t, wire.RefusedVersion, stranger.greet(t))

		run := c.StopListening()
		require.Len(t, run.Processes, kept)
		require.Len(t, shown.runs, 1)
		require.EqualValues(t, 40, shown.runs[0].Processes[0].LiveBytes)
		require.Len(t, shown.errors, 1)
		require.Equal(t, []string{shown.errors[0].Error()}, run.Errors)
	}
}

func TestListenLeavesOthersFilesAlone(t *testing.T) {
	socket, file := filepath.Join(t.TempDir(), "s"), filepath.Join(t.TempDir(), "notes")
	require.NoError(t, os.WriteFile(file, []byte("kept"), 0o600))
	_, err := newCollector(t).Listen(socket, false, new(console))
	require.NoError(t, err)
	for path, message := range map[string]string{socket: "another collector already listens", file: "is not a socket"} {
		_, err = newCollector(t).Listen(path, false, new(console))
		require.ErrorContains(t, err, message)
		require.FileExists(t, path)
	}
}

func TestQuerySocketNames(t *testing.T) {
	require.True(t, collector.IsQuerySocket(collector.QuerySocket(0xc0ffee)))
	for _, name := range []string{collector.QuerySocket(1)[1:], collector.QuerySocket(1) + "x", "@/tmp/memtrack-1.sock"} {
		require.False(t, collector.IsQuerySocket(name), name)
	}
}
