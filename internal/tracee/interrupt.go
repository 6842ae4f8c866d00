package tracee

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

var errInterrupted = errors.New("the scan was interrupted")

// A runningScan is the memory of a process for as long as it is analyzed. Once the scan is stopped, every read fails,
// which ends the analysis.
type runningScan struct {
	*proc.Memory
	process *process
	began   time.Time
	stopped atomic.Bool
}

func (p *process) beginScan(memory *proc.Memory) *runningScan {
	s := &runningScan{Memory: memory, process: p, began: time.Now()}
	p.scan.Store(s)
	return s
}

// Read implements [proc.Reader].
func (s *runningScan) Read(buffer []byte, address uint64) error {
	if s.stopped.Load() {
		return errInterrupted
	}
	return s.Memory.Read(buffer, address)
}

// end takes the analysis's error, and returns the scan's. Some analyses go on after a failed read, so a stopped scan
// has no result even if they have found one.
func (s *runningScan) end(err error) error {
	s.process.scan.Store(nil)
	if s.stopped.Load() {
		return errInterrupted
	}
	return err
}

// interruptedBy returns the signal that is ending the process while it waits for the scan at its exit, or 0.
func (p *process) interruptedBy() unix.Signal {
	signal := unix.Signal(atomic.LoadUint32(&p.control.InterruptedBy))
	if signal != unix.SIGINT && signal != unix.SIGTERM {
		return 0
	}
	return signal
}

// StopScan cuts short a scan that is under way, because the user has interrupted the run. A young scan goes on, since
// it may be that of a process which is exiting because of the same signal.
func (t *Tracee) StopScan() {
	const young, timeToDie = 250 * time.Millisecond, time.Second
	p := t.process
	p.withSlot(func() {
		switch scan := p.scan.Load(); {
		case scan == nil || time.Since(scan.began) <= young:
		case t.ID.Root && p.state() == wire.StateExiting:
			// The root gets the signal too. It dies of it, unless it ignores it or is in a sandbox.
			time.AfterFunc(timeToDie, func() { scan.stopped.Store(true) })
		default:
			scan.stopped.Store(true)
		}
	})
}
