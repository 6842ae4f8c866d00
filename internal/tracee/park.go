package tracee

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

const (
	// When no thread has parked for sleepingTimeout and the rest all sleep, or for runningTimeout in any case, they are
	// taken to be stuck. They are then made to park even inside a hook, and if that fails too, stopped with ptrace.
	sleepingTimeout = 250 * time.Millisecond
	runningTimeout  = 2 * time.Second
	parkPoll        = 2 * time.Millisecond
)

// A parker has threads stop themselves in the library's handler of the stop signal, which needs no ptrace. Each parked
// thread puts its registers in a list on its own stack.
type parker struct {
	stopper *stopper
	process *process
	channel *channel
	// listed maps the id by which a thread knows itself to the one that the collector sees.
	listed map[int32]int
	// cramped holds the threads that may have too little stack for the signal, and have not been sent it.
	cramped map[int]bool
	// newest is the address of the context that was at the head of the list when it was last read.
	newest uint64
}

// parkAll parks every thread that the stopper does not have yet.
func parkAll(s *stopper, ch *channel) error {
	switch count := proc.ThreadCount(s.process.pid); {
	case count == 0 && s.process.hasFlag(wire.FlagThreaded):
		return errors.New("the collector cannot see them, from another PID namespace or without /proc")
	case count <= 1:
		return nil
	}
	p := &parker{stopper: s, process: s.process, channel: ch, listed: map[int32]int{}, cramped: map[int]bool{}}
	if s.process.control.Request == wire.RequestExit {
		if err := p.parkEach(p.signalIfRoomy); err != nil || len(p.cramped) == 0 || s.traceOthers() == nil {
			return err
		}
		// Without ptrace there is only the signal. Most of these threads do have room, or an alternate stack.
		clear(p.cramped)
	}
	if _, err := ch.callDraining(wire.CommandPrepareStop, 0); err != nil {
		return err
	}
	return p.parkEach(func(tid int) error { p.signal(tid); return nil })
}

// parkEach asks every thread to park that is not cramped. It repeats, since a running thread can start another.
func (p *parker) parkEach(ask func(tid int) error) error {
	for {
		tids := slices.DeleteFunc(p.stopper.running(), p.isSettled)
		if len(tids) == 0 {
			return nil
		}
		for _, tid := range tids {
			p.listed[int32(p.process.innerTID(tid))] = tid
		}
		for _, tid := range tids {
			if err := ask(tid); err != nil {
				return err
			}
		}
		if err := p.await(tids); err != nil {
			return err
		}
	}
}

func (p *parker) isSettled(tid int) bool { return p.stopper.stopped[tid] || p.cramped[tid] }

func (p *parker) signal(tid int) { _ = unix.Tgkill(p.process.pid, tid, p.process.libc.StopSignal()) }

// signalIfRoomy is for the exit, at which the library has already signalled most threads. It can tell whether the
// signal is safe for one that has not parked yet.
func (p *parker) signalIfRoomy(tid int) error {
	if err := p.readParked(); err != nil || p.stopper.stopped[tid] {
		return err
	}
	roomy, err := p.channel.callDraining(wire.CommandMakeRoom, uint64(p.process.innerTID(tid)))
	if err == nil {
		// The thread may have parked meanwhile.
		err = p.readParked()
	}
	switch {
	case err != nil || p.stopper.stopped[tid]:
	case roomy == 0:
		p.cramped[tid] = true
	default:
		p.signal(tid)
	}
	return err
}

// await returns when the threads have parked, ended or been stopped with ptrace.
func (p *parker) await(tids []int) error {
	forced := false
	for lastProgress := time.Now(); ; {
		bell, before := p.process.doorbell(), len(tids)
		// A thread that is inside a hook may be waiting for room in its ring.
		p.stopper.rings.drain()
		if err := p.readParked(); err != nil {
			return err
		}
		tids = slices.DeleteFunc(tids, p.isSettled)
		anyRunning := false
		if time.Since(lastProgress) >= parkPoll && len(tids) == before {
			tids, anyRunning = p.dropEnded(tids)
		}
		switch stall := time.Since(lastProgress); {
		case len(tids) == 0:
			return nil
		case p.channel.isClosed() || p.stopper.rings.fault != "":
			return errEnded
		case len(tids) < before:
			lastProgress = time.Now()
		case stall < sleepingTimeout || anyRunning && stall < runningTimeout:
		case !forced:
			if _, err := p.channel.callDraining(wire.CommandForceStop, 0); err != nil {
				return err
			}
			for _, tid := range tids {
				p.signal(tid)
			}
			forced = true
			lastProgress = time.Now()
		default:
			if err := p.stopper.trace(tids); err != nil {
				return fmt.Errorf("one blocks signal %d or cannot be interrupted, and %w", p.process.libc.StopSignal(), err)
			}
			return nil
		}
		p.process.wait(bell, parkPoll)
	}
}

// dropEnded leaves out the threads that will never run the handler, and reports whether any other is awake.
func (p *parker) dropEnded(tids []int) (left []int, anyRunning bool) {
	for _, tid := range tids {
		stat := proc.ReadStat(tid)
		anyRunning = anyRunning || stat.State != 'S' && !stat.Ended()
		if stat.Ended() || stat.KernelOnly {
			p.stopper.stopped[tid] = true
		} else {
			left = append(left, tid)
		}
	}
	return left, anyRunning
}

// readParked reads the contexts that have joined the list since the last call.
func (p *parker) readParked() error {
	head := atomic.LoadUint64(&p.process.control.Parked)
	for at := head; at != p.newest; {
		var context wire.Context
		if err := p.stopper.memory.Read(wire.Bytes(&context), at); err != nil {
			return err
		}
		tid, listed := p.listed[context.TID]
		if !listed {
			return fmt.Errorf("%w: the list of parked threads", wire.ErrCorrupt)
		}
		if err := p.stopper.addContext(&context); err != nil {
			return err
		}
		delete(p.listed, context.TID)
		delete(p.cramped, tid)
		p.stopper.stopped[tid] = true
		at = context.Next
	}
	p.newest = head
	return nil
}
