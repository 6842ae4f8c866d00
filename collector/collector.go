// Package collector accepts processes on its sockets, groups them into process trees, and sums each tree up in a
// [model.Run]. Once a process has shaken hands, package tracee follows it.
//
// The package serves memtrack's own programs. It is not an API for others.
package collector

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/tracee"
	"memtrack/wire"
)

// Config is what a collector is made from.
type Config struct {
	// Tracee applies to every process. New fills in its Watcher, Heartbeat, Lookout and Ended.
	Tracee tracee.Config
	// Seed is the sampler's. Zero asks for a random one.
	Seed uint64
	// ExitTimeout is how long a sampled program's exit waits for its scan.
	ExitTimeout time.Duration
	// BreakOrdinal, unless it is 0, is the allocation at which the user's programs raise SIGTRAP. BreakThread is the
	// thread that counts to it, or 0 for every thread.
	BreakOrdinal uint64
	BreakThread  uint32
	// AllowUIDs lists the other users whose programs a listener accepts.
	AllowUIDs []uint32
	// ServeQuery takes over a connection that began with [QueryMagic] and a protocol version.
	ServeQuery func(conn *os.File, uid, version uint32)
}

// A Collector serves in one of three ways: [Collector.Start], [Collector.ServeRoot] or [Collector.Listen]. One that
// [New] has made lasts as long as its process.
type Collector struct {
	config Config

	// A process shows that it belongs to a tree with the first half of token. The collector answers with the second.
	token [4]uint64
	// welcomed counts the handshakes, so that each process gets a sampling seed of its own.
	welcomed   atomic.Uint64
	id         uint64
	socketPath string
	sockets    []*unixsock.Listener
	// rerunsHeartbeat is nil in the collector of a rerun.
	rerunsHeartbeat *shm.Heartbeat

	acceptMu  sync.Mutex // Guards the start of closing, and the count of every socket's acceptors.
	accepting sync.WaitGroup
	closing   atomic.Bool

	mu sync.Mutex // Guards the fields below, and those of the listener and of every Tree.
	// running holds the newest tracee of each pid that has not ended.
	running map[int]member
	// entered counts the tracees that have been added to a tree.
	entered uint64
	// A collector has either a single tree or a listener.
	single   *Tree
	listener *listener
}

// A member is a tracee and the tree that it belongs to.
type member struct {
	tracee *tracee.Tracee
	tree   *Tree
}

// New returns a collector that has no socket yet.
func New(config Config) (*Collector, error) {
	watcher, err := proc.NewWatcher()
	if err != nil {
		return nil, err
	}
	c, err := newCollector(config, watcher)
	if err == nil {
		c.config.Tracee.Heartbeat = shm.NewHeartbeat(fmt.Sprintf("%s%016x", HeartbeatPrefix, c.id))
		c.rerunsHeartbeat = shm.NewHeartbeat(fmt.Sprintf("%s%016x", HeartbeatPrefix, ^c.id))
	}
	return c, err
}

// NewRerun returns a collector for one more run of this one's programs. It answers no queries. A watcher and a
// heartbeat each keep a thread for good, so all reruns share theirs, and there may be any number of them.
func (c *Collector) NewRerun(perProcess tracee.Config) (*Collector, error) {
	perProcess.Heartbeat = c.rerunsHeartbeat
	config := Config{Tracee: perProcess, AllowUIDs: c.config.AllowUIDs}
	config.ServeQuery = func(conn *os.File, _, _ uint32) { _ = conn.Close() }
	return newCollector(config, c.config.Tracee.Watcher)
}

func newCollector(config Config, watcher *proc.Watcher) (*Collector, error) {
	var random [6]uint64
	if err := fillRandomly(random[:]); err != nil {
		return nil, fmt.Errorf("cannot get random numbers: %w", err)
	}
	c := &Collector{config: config, token: [4]uint64(random[:]), id: random[5], running: map[int]member{}}
	c.token[0] >>= rootShift
	c.config.Seed = cmp.Or(config.Seed, random[4])
	c.config.Tracee.Watcher = watcher
	c.config.Tracee.Lookout, c.config.Tracee.Ended = &tracee.Lookout{}, &tracee.Ended{}
	return c, nil
}

// fillRandomly does without crypto/rand, whose 32 MiB of static data would count against every host's ulimit -v.
func fillRandomly(words []uint64) error {
	raw := make([]byte, 8*len(words))
	if _, err := unix.Getrandom(raw, 0); err != nil {
		return err
	}
	_, err := binary.Decode(raw, binary.LittleEndian, words)
	return err
}

// Close stops listening, and tells the programs that are still running to go on by themselves.
func (c *Collector) Close() {
	c.closeSockets()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listener != nil {
		c.config.Tracee.Heartbeat.Close(wire.ClosedByUser)
	} else if c.rerunsHeartbeat != nil {
		c.config.Tracee.Heartbeat.Close(wire.ClosedAtEnd)
	}
}

// fail records an error that belongs to no process.
func (c *Collector) fail(problem string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listener != nil {
		c.listener.fail(problem)
	} else if c.single != nil {
		c.single.errors.Add(problem)
	}
}

// assemble joins what the trees have reported so far into one run, which is not judged yet.
func (c *Collector) assemble(trees ...*Tree) *model.Run {
	c.mu.Lock()
	defer c.mu.Unlock()
	run := c.config.Tracee.NewRun()
	if err := elffile.TakeShortage(); err != nil {
		run.Errors = append(run.Errors, err.Error())
	}
	for _, t := range trees {
		run.Errors = append(run.Errors, t.errors...)
		run.Warnings = append(run.Warnings, t.warnings...)
		tracee.AddOutcomes(run, slices.Concat(t.outcomes, t.untrackedChildren()))
	}
	return run
}
