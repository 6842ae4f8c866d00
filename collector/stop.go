package collector

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

const (
	// After stallSleeping with no thread parking, the rest are taken to be stuck if they all sleep; after stallRunning,
	// in any case. They are then parked even inside a hook, next stopped by ptrace, and at last given up.
	stallSleeping = 250 * time.Millisecond
	stallRunning  = 2 * time.Second
	stopPoll      = 2 * time.Millisecond
)

// A standstill is the threads of a process, stopped for a scan.
type standstill struct {
	image   *image
	memory  *proc.Memory
	threads []proc.Thread
	// mappings and blocks are set once all threads are stopped and the rings drained.
	mappings []proc.Mapping
	blocks   *heap.Index
	// stopped holds the threads that need no more attention, by the ids that the collector sees.
	stopped map[int]bool
	tracer  *proc.Tracer
}

func (s *standstill) release() {
	if s.tracer != nil {
		s.tracer.Release()
		s.tracer = nil
	}
}

func (s *standstill) moving() []int {
	return slices.DeleteFunc(proc.Threads(s.image.pid), func(tid int) bool { return s.stopped[tid] })
}

// outerTID returns the id that the collector sees for a thread, or 0.
func (im *image) outerTID(inner int32) int {
	if !im.namespaced {
		return int(inner)
	}
	for _, tid := range proc.Threads(im.pid) {
		if proc.InnerID(tid) == int(inner) {
			return tid
		}
	}
	return 0
}

func (s *standstill) addContext(context *wire.Context) error {
	registers := slices.Clone(context.Registers[:])
	for _, r := range context.MoreRegisters {
		if words := (r.End - r.Start) / 8; words > 0 && words <= wire.Page {
			saved := make([]uint64, words)
			if err := s.memory.Read(unsafe.Slice((*byte)(unsafe.Pointer(&saved[0])), 8*words), r.Start); err != nil {
				return err
			}
			registers = append(registers, saved...)
		}
	}
	s.threads = append(s.threads, proc.Thread{
		ThreadPointer: context.ThreadPointer, StackPointer: context.StackPointer, WholeStack: context.WholeStack != 0,
		Registers: registers,
	})
	return nil
}

// A parking has a process's other threads stop themselves in a signal handler.
type parking struct {
	*standstill
	dialogue *dialogue
	// signalled maps the id by which a thread knows itself to the one that the collector sees.
	signalled map[int32]int
	// newest is the context at the head of the list when it was last read.
	newest uint64
}

var errCannotSeeThreads = errors.New("the collector cannot see them, from another PID namespace or without /proc")

func (s *standstill) parkOthers(d *dialogue) error {
	switch proc.ThreadCount(s.image.pid) {
	case 1:
		return nil
	case 0:
		if s.image.flags()&wire.FlagThreaded != 0 {
			return errCannotSeeThreads
		}
		return nil
	}
	if _, err := d.order(wire.CommandPrepareStop, 0); err != nil {
		return err
	}
	p := &parking{standstill: s, dialogue: d, signalled: map[int32]int{}}
	for tids := s.moving(); len(tids) > 0; tids = s.moving() {
		if err := p.park(tids); err != nil {
			return err
		}
	}
	return nil
}

func (p *parking) signal(tids []int) {
	for _, tid := range tids {
		inner := tid
		if p.image.namespaced {
			inner = proc.InnerID(tid)
		}
		p.signalled[int32(inner)] = tid
		_ = unix.Tgkill(p.image.pid, tid, wire.StopSignal)
	}
}

func (p *parking) park(tids []int) error {
	p.signal(tids)
	forced := false
	for progress := time.Now(); ; {
		bell, before := p.image.bell(), len(tids)
		// A thread that is inside a hook may be waiting for room in its ring.
		p.image.drain()
		if err := p.collect(); err != nil {
			return err
		}
		tids = slices.DeleteFunc(tids, func(tid int) bool { return p.stopped[tid] })
		anyRunning := false
		if time.Since(progress) >= stopPoll && len(tids) == before {
			tids, anyRunning = p.dropEnded(tids)
		}
		switch stall := time.Since(progress); {
		case len(tids) == 0:
			return nil
		case p.dialogue.isOver() || p.image.fault != "":
			return errEnded
		case len(tids) < before:
			progress = time.Now()
		case stall < stallSleeping || anyRunning && stall < stallRunning:
		case !forced:
			if _, err := p.dialogue.order(wire.CommandForceStop, 0); err != nil {
				return err
			}
			p.signal(tids)
			forced, progress = true, time.Now()
		default:
			if err := p.trace(tids); err != nil {
				return fmt.Errorf("one blocks signal %d or cannot be interrupted, and %w", wire.StopSignal, err)
			}
			return nil
		}
		shm.Wait(&p.image.control.Doorbell, bell, stopPoll)
	}
}

func (p *parking) dropEnded(tids []int) (left []int, anyRunning bool) {
	return slices.DeleteFunc(tids, func(tid int) bool {
		stat := proc.ReadStat(tid)
		anyRunning = anyRunning || stat.State != 'S' && !stat.Ended()
		p.stopped[tid] = stat.Ended() || stat.KernelOnly
		return p.stopped[tid]
	}), anyRunning
}

// collect reads the contexts that have joined the list since the last call.
func (p *parking) collect() error {
	head := atomic.LoadUint64(&p.image.control.Parked)
	for at := head; at != p.newest; {
		var context wire.Context
		if err := p.memory.Read(wire.Bytes(&context), at); err != nil {
			return err
		}
		tid, asked := p.signalled[context.TID]
		if !asked {
			return fmt.Errorf("%w: the list of parked threads", wire.ErrCorrupt)
		}
		if err := p.addContext(&context); err != nil {
			return err
		}
		delete(p.signalled, context.TID)
		p.stopped[tid], at = true, context.Next
	}
	p.newest = head
	return nil
}
