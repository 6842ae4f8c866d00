package serve

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

func TestSplitAddress(t *testing.T) {
	for address, want := range map[string]string{
		"6060": "127.0.0.1 6060", ":6060": "127.0.0.1 6060", "LocalHost:0": "127.0.0.1 0", "[::1]:80": "::1 80",
		"0.0.0.0:6060": "0.0.0.0 6060", "[::]:6060": ":: 6060", "node7:6060": "node7 6060",
	} {
		host, port, err := splitAddress(address)
		require.NoError(t, err)
		require.Equal(t, want, host+" "+port)
	}
	for _, address := range []string{"localhost", "0.0.0.0", "65536", "-1", ":", ":http", "::1", "http://localhost:6060"} {
		_, _, err := splitAddress(address)
		require.ErrorContains(t, err, "HOST:PORT", address)
	}
}

// process returns a process that has allocated, and still holds, that many blocks of 10 bytes in each function.
func process(image int, name string, blocks uint64, functions ...string) model.Process {
	p := model.Process{Image: uint64(image), PID: image, Exe: "/bin/" + name, End: model.Exited, Profile: &model.Profile{}}
	for i, function := range functions {
		amount := model.Amount{Bytes: 10 * blocks, Blocks: blocks}
		p.Profile.Frames = append(p.Profile.Frames, model.Frame{Function: function, Module: p.Exe})
		p.Profile.Calls = append(p.Profile.Calls, model.Call{Caller: model.Outermost, Frame: int32(i)})
		p.Profile.Sites = append(p.Profile.Sites, model.Site{Call: int32(i), Allocated: amount, Live: amount})
		p.Allocations += blocks
	}
	return p
}

func functions(prefix string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// A bench is a server whose processes and clock the test controls.
type bench struct {
	*Server
	running []model.Process
	// meanwhile is called in the middle of a look.
	meanwhile func()
	now       time.Time
}

func newBench() *bench {
	b := &bench{Server: &Server{tally: newTally(), turn: make(chan struct{}, 1)}, meanwhile: func() {}, now: time.Unix(1e9, 0)}
	b.tally.now = func() time.Time { return b.now }
	b.source = func(int, bool) ([]model.Process, error) {
		b.meanwhile()
		return b.running, nil
	}
	return b
}

func (b *bench) end(p model.Process) { b.Ended(&p) }

// blocks returns the allocated and the live blocks, by "program function".
func (b *bench) blocks(t *testing.T) map[string][2]int64 {
	h, err := b.heap(context.Background(), query{})
	require.NoError(t, err)
	blocks := map[string][2]int64{}
	for key, values := range h.samples {
		name := key.program + " " + key.stack.Value().frame.Value().Function + key.actor
		blocks[name] = [2]int64{blocks[name][0] + values[0], blocks[name][1] + values[2]}
	}
	return blocks
}

func TestAProcessThatEndsDuringALookCountsOnce(t *testing.T) {
	b := newBench()
	b.running = []model.Process{process(1, "a", 2, "f")}
	require.Equal(t, map[string][2]int64{"a f": {2, 2}}, b.blocks(t))
	b.running, b.meanwhile = []model.Process{process(1, "a", 3, "f")}, func() { b.end(process(1, "a", 5, "f")) }
	require.Equal(t, map[string][2]int64{"a f": {5, 0}}, b.blocks(t))
	require.EqualValues(t, 5, b.tally.programs["a"].allocations)
	require.Empty(t, b.tally.running)
}

func TestActorsAreLabelsAndPoolsAreLeftOut(t *testing.T) {
	b, p := newBench(), process(1, "a", 1, "f", "g", "h")
	p.Profile.Actors = []model.Owner{{Name: "thread 7", Thread: true}, {Name: " tenant"}}
	p.Profile.Sites[1].Actor, p.Profile.Sites[2].Space = 1, "pool"
	b.running = []model.Process{p}
	require.Equal(t, map[string][2]int64{"a f": {1, 1}, "a g tenant": {1, 1}}, b.blocks(t))
}

func TestAFullTableOfStacks(t *testing.T) {
	b := newBench()
	b.end(process(1, "a", 1, functions("old", maxStacks)...))
	b.running = []model.Process{process(2, "a", 4, "new", "old0")}
	blocks := b.blocks(t)
	require.Equal(t, [][2]int64{{0, 4}, {4, 0}, {5, 4}, {1, 0}}, [][2]int64{blocks["a new"], blocks["a (other stacks)"], blocks["a old0"], blocks["a old1"]},
		"live bytes keep their stack")

	b.now = b.now.Add(retention / 2)
	b.blocks(t)
	b.now, b.running = b.now.Add(retention/2+time.Second), []model.Process{process(2, "a", 7, "new", "old0")}
	require.Equal(t, map[string][2]int64{"a new": {3, 7}, "a (other stacks)": {4, 0}, "a old0": {8, 7}}, b.blocks(t))
}

func TestAFullTableOfPrograms(t *testing.T) {
	b := newBench()
	b.running = []model.Process{process(0, "server", 1, "f")}
	b.blocks(t)
	for i, name := range functions("tool", maxPrograms+9) {
		b.end(process(i+1, name, 1, "f"))
	}
	require.Len(t, b.tally.programs, maxPrograms+1)
	require.Equal(t, [2]int64{10, 0}, b.blocks(t)["(other) f"])

	b.now = b.now.Add(2 * retention)
	b.end(process(1000, "late", 1, "f"))
	require.Equal(t, map[string][2]int64{"server f": {1, 1}, "late f": {1, 0}}, b.blocks(t))
}

func TestWhatIsRetainedIsBounded(t *testing.T) {
	testenv.Slow(t)
	b, image := newBench(), 0
	// Each process has a name and stacks that no other has, and a look sees some of them running.
	retainedAfter := func(count int) uint64 {
		for range count {
			image++
			p := process(image, fmt.Sprint("p", image), 1, functions(fmt.Sprint("f", image, "_"), 20)...)
			b.running = []model.Process{p}
			if image%500 == 0 {
				b.blocks(t)
			}
			b.end(p)
		}
		b.running = nil
		least := ^uint64(0)
		// Package unique frees its entries a little after a garbage collection.
		for range 8 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			least = min(least, stats.HeapAlloc)
		}
		return least
	}
	full := retainedAfter(1000)
	require.Less(t, retainedAfter(2000), full+full/2)
	require.Equal(t, maxStacks, b.tally.stacks)
	require.Empty(t, b.tally.running)
}

func TestProgramName(t *testing.T) {
	for want, p := range map[string]model.Process{
		"redis-server": {Exe: "/usr/bin/redis-check-rdb", Argv: []string{"/usr/bin/redis-server", "x"}},
		"app":          {Exe: "/srv/app"},
		"nginx":        {Exe: "/sbin/nginx", Argv: []string{"worker: --key=a/secret"}},
		`a\x1b`:        {Argv: []string{"a\x1b"}},
	} {
		require.Equal(t, want, programName(&p))
	}
}
