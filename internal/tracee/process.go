package tracee

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

var errEnded = errors.New("the process has ended")

// A process is the collector's handle on a tracee's process: its ids, its /proc files, and its control words in shared
// memory.
type process struct {
	// pid is as the collector sees it, or 0 if the process is outside the collector's PID namespace.
	pid     int
	slot    *shm.Slot
	control *wire.Process

	// Other goroutines set these through signal.
	gone       atomic.Bool // The process has ended.
	superseded atomic.Bool // It has run another program, which has a tracee of its own.
	dismissed  atomic.Bool // The run is over, and the tracee must report as it stands.
	// signalPending is set while a signal for the process is held back for a scan.
	signalPending atomic.Bool
	// scan is the scan that is under way, or nil.
	scan atomic.Pointer[runningScan]

	mu sync.Mutex // Guards unmapped. Other goroutines hold it while they use the slot.
	// unmapped is set once the slot is closed.
	unmapped bool

	// The rest belongs to the tracee's goroutine.
	files proc.Files
	// layout and innerPID are copied at the start, since the program can write over shared memory.
	layout   wire.Layout
	innerPID int32
	libc     libc.Library
	// namespaced is set if the ids that the process knows may differ from those that the collector sees.
	namespaced bool
	// impliedFlags hold although the program has not set them, mostly because an ancestor did.
	impliedFlags uint32
	// impliedUnfollowed is what unfollowed returned for the parent.
	impliedUnfollowed string
}

func newProcess(pid int, slot *shm.Slot) *process {
	return &process{pid: pid, slot: slot, control: &slot.Process, files: proc.NoFiles()}
}

// withSlot calls use unless the slot has been closed. Any goroutine may call it.
func (p *process) withSlot(use func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.unmapped {
		use()
	}
}

// signal sets a flag, and wakes the tracee's goroutine to see it.
func (p *process) signal(flag *atomic.Bool) {
	flag.Store(true)
	p.withSlot(func() { shm.Ring(&p.control.Doorbell) })
}

// doorbell returns the value to pass to wait. Read it before looking for work, so that no wake-up is missed.
func (p *process) doorbell() uint32 { return atomic.LoadUint32(&p.control.Doorbell) }

// wait sleeps until the doorbell changes. A timeout of 0 is none.
func (p *process) wait(doorbell uint32, timeout time.Duration) {
	shm.Wait(&p.control.Doorbell, doorbell, timeout)
}

func (p *process) ended() bool { return p.gone.Load() || p.superseded.Load() }

func (p *process) state() uint32 { return atomic.LoadUint32(&p.control.State) }

func (p *process) flags() uint32 { return atomic.LoadUint32(&p.control.Flags) | p.impliedFlags }

// hasFlag reports whether any of the flags is set.
func (p *process) hasFlag(flags uint32) bool { return p.flags()&flags != 0 }

// unfollowed returns the name of the allocator's function that the hooks could not follow, or "".
func (p *process) unfollowed() string {
	return cmp.Or(p.impliedUnfollowed, unix.ByteSliceToString(p.control.Unfollowed[:]))
}

// hasPendingFrees reports whether a sampled program holds back frees that its ring had no room for.
func (p *process) hasPendingFrees() bool { return atomic.LoadUint64(&p.control.PendingFrees) > 0 }

// isRunning is false from the moment that the process begins to exit or exec. Any goroutine may call it.
func (p *process) isRunning() (running bool) {
	p.withSlot(func() { running = !p.ended() && p.state() == wire.StateRunning })
	return running
}

// stopTracking tells the program that nobody reads its records any more.
func (p *process) stopTracking() { atomic.StoreUint32(&p.control.Dismissed, 1) }

// shownPID is the pid that reports and messages give.
func (p *process) shownPID() int {
	if p.pid == 0 {
		return int(p.innerPID)
	}
	return p.pid
}

// innerTID returns the id by which a thread knows itself.
func (p *process) innerTID(tid int) int {
	if p.namespaced {
		return proc.InnerID(tid)
	}
	return tid
}

// outerTIDs maps the id by which each thread knows itself to the one that the collector sees.
func (p *process) outerTIDs() map[int]int {
	outer := map[int]int{}
	for _, tid := range proc.Threads(p.pid) {
		outer[p.innerTID(tid)] = tid
	}
	return outer
}

// outerTID returns the id that the collector sees for a thread, or 0.
func (p *process) outerTID(inner int32) int {
	if p.namespaced {
		return p.outerTIDs()[int(inner)]
	}
	return int(inner)
}

// residentBytes returns 0 if the size cannot be known.
func (p *process) residentBytes() uint64 {
	if p.pid == 0 || p.ended() {
		return 0
	}
	return proc.ResidentSize(p.pid)
}

// watch calls ended when the process ends. reported is closed once the tracee has reported.
func (p *process) watch(watcher *proc.Watcher, reported <-chan struct{}, ended func()) *proc.Watch {
	mem := p.files.Mem
	// The watcher polls this where the kernel will not tell of the end.
	isAlive := func() bool {
		if p.pid != 0 {
			return proc.Alive(p.pid)
		}
		if n, err := unix.Pread(mem, make([]byte, 1), int64(p.layout.StackEnd)); err == nil {
			return n > 0
		}
		select {
		case <-reported:
			return false
		default:
			state := p.state()
			return state == wire.StateRunning || state == wire.StateExiting
		}
	}
	return watcher.Watch(p.pid, isAlive, ended)
}

// mayReuseMemory reports whether the process is sure not to touch its shared memory again. The end of one that the
// collector cannot see is only a guess: it may still be reading its last command.
func (p *process) mayReuseMemory() bool { return p.ended() && (p.pid != 0 || p.files.Mem != proc.None) }

// close closes the files, the process's own slot and its other ones.
func (p *process) close(others []*shm.Slot) {
	p.mu.Lock()
	p.unmapped = true
	p.mu.Unlock()
	reuse := p.mayReuseMemory()
	p.files.Close()
	for _, slot := range others {
		slot.Close(reuse)
	}
	p.slot.Close(reuse)
}

// since returns the time since a reading of CLOCK_MONOTONIC. It is negative if a time namespace puts that ahead.
func since(ns uint64) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return time.Duration(uint64(now.Nano()) - ns)
}

// isWithin reports whether a reading of CLOCK_MONOTONIC lies less than a duration back.
func isWithin(ns uint64, duration time.Duration) bool {
	age := since(ns)
	return age >= 0 && age < duration
}
