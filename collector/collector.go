// Package collector accepts processes, drains their rings, drives their scans, and sums a process tree up in a
// model.Run. Each executable image has a goroutine of its own, which alone touches its ledger.
//
// The package serves memtrack's own programs. It is not an API for others.
package collector

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"memtrack/internal/app/live"
	"memtrack/internal/app/options"
	"memtrack/internal/base/progress"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/policy"
	"memtrack/internal/report"
	"memtrack/internal/report/recording"
	"memtrack/internal/symbol"
)

// Config is what a collector is made from.
type Config struct {
	Options *options.Options
	Mode    policy.Mode
	// Fetcher downloads debug files, or is nil.
	Fetcher symbol.Fetcher
	// NameEverything asks for the symbols of leaks that are not the user's, even if no report lists them.
	NameEverything bool
	// OnEnd, if set, gets each image when it has ended, with its profile. Many goroutines call it.
	OnEnd func(*model.Process)
}

// A Collector lasts as long as its process.
type Collector struct {
	Config
	policy   *policy.Policy
	resolver *symbol.Resolver
	watcher  *proc.Watcher
	life     *shm.Heartbeat
	display  *progress.Display
	paths    realPaths
	// recorder and accessLog are nil unless the options ask for them.
	recorder  *recording.Writer
	accessLog *accessLog

	// token is the claim by which a process shows that it belongs to a tree, and then the collector's proof.
	token      [4]uint64
	seed       uint64
	seeded     atomic.Uint64
	socketID   uint64
	socketPath string
	listeners  []*unixsock.Listener
	accepting  sync.WaitGroup
	closing    atomic.Bool

	mu sync.Mutex // Guards the fields below, and those of every Tree.
	// running holds the newest image of each process that has not ended.
	running map[int]*image
	// images counts those that have been entered in a tree.
	images uint64
	// only is the one tree of a collector that is not a listener.
	only *Tree
	// listener is set in a listener.
	listener *listener
}

// New checks the reports' paths and reads the user's files, so that their errors come before any program starts.
func New(config Config) (*Collector, error) {
	tuneRuntime()
	if err := report.CheckAll(config.Options.Reports); err != nil {
		return nil, err
	}
	rules, err := policy.New(config.Options.PolicyConfig())
	if err != nil {
		return nil, err
	}
	watcher, err := proc.NewWatcher()
	if err != nil {
		return nil, err
	}
	c := &Collector{
		Config: config, policy: rules, watcher: watcher, running: map[int]*image{},
		resolver: symbol.NewResolver(symbol.Config{Fetcher: config.Fetcher}),
		display:  progress.On(os.Stderr), seed: config.Options.Seed,
	}
	c.NameEverything = c.NameEverything || slices.ContainsFunc(config.Options.Reports, func(target report.Target) bool {
		return target.Format == report.JSON || target.Format == report.ValgrindXML
	})
	var random [6]uint64
	if err := fillRandomly(random[:]); err != nil {
		return nil, fmt.Errorf("cannot get random numbers: %w", err)
	}
	c.token, c.seed, c.socketID = [4]uint64(random[:]), cmp.Or(c.seed, random[4]), random[5]
	c.life = shm.NewHeartbeat(live.MemoryName(c.socketID))
	if c.accessLog, err = c.openAccessLog(); err != nil {
		return nil, err
	}
	if err := c.openRecording(); err != nil {
		return nil, err
	}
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

// ballast is never touched, so it costs no memory. It spares a short run the garbage collector, which is otherwise
// kept keen because the live table is most of the heap.
var ballast []byte //nolint:unused // It works by being held.

var tuneRuntime = sync.OnceFunc(func() {
	if isUnlimited(unix.RLIMIT_AS) && isUnlimited(unix.RLIMIT_DATA) {
		ballast = make([]byte, 64<<20)
	}
	debug.SetGCPercent(35)
	// Each live process keeps a thread asleep on its futex.
	debug.SetMaxThreads(1 << 20)
	// A goroutine that sleeps on a futex keeps its P until the runtime notices, which can take milliseconds.
	runtime.GOMAXPROCS(runtime.NumCPU() + 6)
})

func isUnlimited(resource int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY
}

// Policy returns the rules that the collector judges by.
func (c *Collector) Policy() *policy.Policy { return c.policy }

// Publish saves the baseline and the recording, and writes the reports of a judged run. A failure is printed, and added to the run.
func (c *Collector) Publish(run *model.Run, rootPID int) {
	how := c.Options.ReportOptions()
	how.RootPID, how.QuietWhenClean = rootPID, c.Mode == policy.Alone
	if err := c.policy.SaveBaseline(run); err != nil {
		run.AddError(err)
	}
	c.finishRecording(run)
	if err := report.WriteAll(c.Options.Reports, run, how); err != nil {
		Complain(err)
		run.Errors = append(run.Errors, err.Error())
	}
}

// Complain prints an error on stderr, a line for each cause.
func Complain(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		_, _ = fmt.Fprintln(os.Stderr, "memtrack:", line)
	}
}

// Close stops listening, and tells the programs that are still running to go on by themselves.
func (c *Collector) Close() {
	c.stopListening()
	c.life.Close()
}

var errEnded = errors.New("the process has ended")
