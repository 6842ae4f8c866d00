package collector

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// An image is one executable image, from its hello or its fork to its end.
type image struct {
	collector *Collector
	// These never change once the image is in its tree. pid is as the collector sees it, or 0.
	tree         *Tree
	pid          int
	root, forked bool
	number       uint64
	// ofRoot is set for the root and its forks, which count as the user's if they turn out to be the only program.
	ofRoot bool
	// spawnerPID names the parent of a spawned program even if that has ended since, or is 0.
	spawnerPID int
	slot       *shm.Slot
	reported   chan struct{}

	// Other goroutines set these, through tell.
	gone, superseded, dismissed, visited atomic.Bool
	// pressed is set while a signal for the process waits for a scan.
	pressed atomic.Bool
	// own is set once the image is known to be the user's.
	own atomic.Bool
	// settled is unset while the image is starting or has a child on the way, and so is worth waiting for whoever's it is.
	settled atomic.Bool

	mu sync.Mutex // Guards released and visits.
	// released is set once slot is no longer mapped.
	released bool
	visits   []visit

	// The rest belongs to the image's goroutine.
	*identity
	control    *wire.Process
	layout     wire.Layout
	innerPID   int32
	namespaced bool
	// inheritedFlags hold although the program has not raised them, mostly because an ancestor did.
	inheritedFlags uint32
	files          proc.Files
	watch          *proc.Watch
	books          *ledger.Ledger
	merger         wire.Merger
	rings          []*ring
	lastTrim       time.Time
	modules        modules
	// fault says why the image cannot be trusted.
	fault    string
	warnings []string
	// earlier is the outcome of a scan before the end.
	earlier    *outcome
	isReported bool
	// checked is set after __lsan_do_leak_check, when the exit is to have no scan. checkedAtFork holds its value when
	// the fork into each slot began, which is what that child inherits.
	checked       bool
	checkedAtFork map[uint32]bool
	// knownLost has the bytes that memtrack_check has reported of each site.
	knownLost map[uint32]uint64

	start time.Time
	// lastAge and lastResident are those at the exit, or 0.
	lastAge      time.Duration
	lastResident uint64
	calls        *callTable
	namedSites   []namedSite
	recording    imageRecording
	accesses     *accessSampler
	ancestry     ancestry
}

// tell sets a flag of the image's, and wakes its goroutine.
func (im *image) tell(flag *atomic.Bool) {
	flag.Store(true)
	im.mu.Lock()
	defer im.mu.Unlock()
	if !im.released {
		shm.Ring(&im.slot.Process.Doorbell)
	}
}

func (im *image) ended() bool { return im.gone.Load() || im.superseded.Load() }

func (im *image) mayBeOwn() bool { return im.ofRoot || im.own.Load() }

func (im *image) flags() uint32 { return atomic.LoadUint32(&im.control.Flags) | im.inheritedFlags }

func monotonicNs() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return uint64(now.Nano())
}

func (im *image) isWorthWaitingFor() bool {
	if im.root || im.ended() || !im.settled.Load() {
		return true
	}
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.released {
		return true
	}
	control := &im.slot.Process
	switch atomic.LoadUint32(&control.State) {
	case wire.StateExecing:
		return monotonicNs()-atomic.LoadUint64(&control.ExecedNs) < uint64(loading)
	case wire.StateRunning:
		// A young process, such as a shell's child, may be just about to start the user's program.
		isOfLoneProgram := im.ofRoot && len(im.tree.greeted) == 1 && len(im.tree.expected) == 0
		return im.own.Load() || isOfLoneProgram || monotonicNs()-atomic.LoadUint64(&control.StartedNs) < uint64(loading/5)
	}
	return true
}

// runConnected is the goroutine of an image that an exec started.
func (im *image) runConnected(who *caller) {
	im.control = &im.slot.Process
	if !im.finishHandshake(who) {
		atomic.StoreUint32(&im.control.Dismissed, 1)
		im.tree.report(im, nil)
		im.release()
		return
	}
	im.identity = &identity{startedNs: im.control.StartedNs, parentPID: int(im.control.ParentPID)}
	if im.namespaced = im.pid != int(im.control.PID); im.namespaced {
		im.parentPID = proc.ReadStat(im.pid).Parent
	}
	im.parentPID = cmp.Or(im.spawnerPID, im.parentPID)
	im.books = ledger.New(im.collector.Options.Sample, im)
	im.run()
}

func (im *image) run() {
	im.layout, im.innerPID = im.control.Layout, im.control.PID
	im.merger.Discover = im.discoverRings
	im.addRing(im.slot)
	im.watch = im.collector.watcher.Watch(im.pid, im.liveness(), func() { im.tell(&im.gone) })
	im.startClock()
	im.startRecording()
	im.accesses = im.startAccessSampler()
	im.drain()
	im.noteIdentity()
	im.follow()
	if !im.isReported {
		im.closeNursery()
		im.deliver(im.outcomeWithoutExit())
	}
	// The program reads its slot to the last.
	for bell := im.bell(); !im.ended() && !im.dismissed.Load(); bell = im.bell() {
		shm.Wait(&im.control.Doorbell, bell, 0)
	}
	im.release()
}

// liveness returns a test of whether the process lives, for where the kernel will not tell of its end.
func (im *image) liveness() func() bool {
	pid, mem, stackEnd := im.pid, im.files.Mem, int64(im.layout.StackEnd)
	return func() bool {
		if pid != 0 {
			return proc.Alive(pid)
		}
		n, err := unix.Pread(mem, make([]byte, 1), stackEnd)
		if err == nil {
			return n > 0
		}
		select {
		case <-im.reported:
			return false
		default:
			state := atomic.LoadUint32(&im.control.State)
			return state == wire.StateRunning || state == wire.StateExiting
		}
	}
}

func (im *image) bell() uint32 { return atomic.LoadUint32(&im.control.Doorbell) }

// follow returns when the image has ended or been dismissed, or has been reported at its exit.
func (im *image) follow() {
	for active := true; ; {
		bell, over := im.bell(), im.ended() || im.dismissed.Load()
		im.collector.life.Beat()
		atomic.StoreUint32(&im.control.WakeAt, math.MaxUint32)
		active = im.drain() > 0 || active
		age := im.age()
		im.books.Timeline().Tick(age, im.resident)
		im.updateRecording(age)
		im.adoptChildren()
		if im.fault == "" && !im.ended() && atomic.LoadUint32(&im.control.Turn) == wire.TurnCollector {
			im.serveRequest()
		}
		if im.visited.Swap(false) {
			im.serveVisits()
		}
		if over || im.isReported {
			return
		}
		im.settled.Store(len(im.books.Forks().Awaited()) == 0)
		active = im.sleep(bell, active)
	}
}

func (im *image) deliver(o *outcome) {
	c := im.collector
	o.accesses = im.accesses.finish()
	isOverBudget := im.mayBeOwn() && c.policy.Overruns(&o.process) != nil
	if im.awaitRecording(); im.fault == "" && (c.needsProfiles() || isOverBudget) {
		im.addProfile(o)
	}
	if im.endRecording(o); c.OnEnd != nil {
		c.OnEnd(new(o.process))
	}
	if o.leaked = nil; !c.keepsProfiles() && !isOverBudget {
		o.process.Profile = nil
	}
	im.isReported = true
	im.modules.release()
	im.books.Release()
	im.calls, im.namedSites = nil, nil
	im.tree.report(im, o)
}

func (im *image) release() {
	c := im.collector
	c.mu.Lock()
	if c.running[im.pid] == im {
		delete(c.running, im.pid)
	}
	c.mu.Unlock()
	if im.watch != nil {
		im.watch.Close()
	}
	im.mu.Lock()
	im.released = true
	im.mu.Unlock()
	// The end of a process that cannot be seen is only inferred, and it may still be reading its last command.
	reuse := im.ended() && (im.pid != 0 || im.files.Mem != proc.None)
	im.accesses.close()
	im.ancestry.release()
	im.ancestry = nil
	im.files.Close()
	for _, r := range im.rings[min(1, len(im.rings)):] {
		r.slot.Close(reuse)
	}
	im.slot.Close(reuse)
	im.books, im.rings, im.merger = nil, nil, wire.Merger{}
}
