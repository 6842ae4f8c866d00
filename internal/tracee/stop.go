package tracee

import (
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

var errMissedThreads = errors.New("the collector could not list them; " +
	"raise its ulimit -n, or mount a /proc for its PID namespace")

// A stopper stops the threads of a process, and gathers their registers. It stops them with ptrace; a parker adds the
// threads that stop themselves.
type stopper struct {
	process *process
	rings   *drainer
	// memory reads the process through one of its threads.
	memory  *proc.Memory
	threads []proc.Thread
	// stopped holds the threads that need no more attention, by the ids that the collector sees.
	stopped map[int]bool
	// tracer is nil until a thread is stopped with ptrace.
	tracer *proc.Tracer
}

func newStopper(p *process, rings *drainer) *stopper {
	return &stopper{process: p, rings: rings, memory: &proc.Memory{}, stopped: map[int]bool{}}
}

// resume lets go of the threads that ptrace has stopped.
func (s *stopper) resume() {
	if s.tracer != nil {
		s.tracer.Release()
		s.tracer = nil
	}
}

// running lists the threads that are not stopped yet.
func (s *stopper) running() []int {
	return slices.DeleteFunc(proc.Threads(s.process.pid), func(tid int) bool { return s.stopped[tid] })
}

// addContext adds a thread that has stopped itself and published its registers.
func (s *stopper) addContext(context *wire.Context) error {
	const maxSavedWords = 4096
	registers := slices.Clone(context.Registers[:])
	for _, r := range context.MoreRegisters {
		if words := (r.End - r.Start) / 8; words > 0 && words <= maxSavedWords {
			saved := make([]uint64, words)
			if err := s.memory.Read(unsafe.Slice((*byte)(unsafe.Pointer(&saved[0])), 8*words), r.Start); err != nil {
				return err
			}
			registers = append(registers, saved...)
		}
	}
	s.threads = append(s.threads, proc.Thread{
		ThreadPointer: context.ThreadPointer, StackPointer: context.StackPointer, WholeStack: context.WholeStack != 0,
		Registers: registers, Dead: context.Dead,
	})
	return nil
}

// stopOthers stops every thread but the one that has made a request.
func (s *stopper) stopOthers(ch *channel) error {
	// A thread that runs on afterwards would see the stop signal as EINTR, so before the exit ptrace is tried first.
	if s.process.control.Request != wire.RequestExit && proc.ThreadCount(s.process.pid) > 1 && s.traceOthers() == nil {
		return nil
	}
	return parkAll(s, ch)
}

// traceOthers is traceAll for a process whose memory is read through the thread that has made a request.
func (s *stopper) traceOthers() error {
	requester := s.memory.TID
	defer func() { s.memory.TID = requester }()
	return s.traceAll()
}

// trace stops threads with ptrace.
func (s *stopper) trace(tids []int) error {
	if s.tracer == nil {
		s.tracer = proc.NewTracer()
	}
	for _, tid := range tids {
		if !proc.ReadStat(tid).KernelOnly {
			thread, err := s.tracer.Stop(tid)
			if err != nil {
				return err
			}
			if thread != nil {
				s.threads = append(s.threads, *thread)
				s.memory.TID = tid
			}
		}
		s.stopped[tid] = true
	}
	return nil
}

// traceRunning repeats until no thread is left, since a running thread can start another.
func (s *stopper) traceRunning() error {
	for tids := s.running(); len(tids) > 0; tids = s.running() {
		if err := s.trace(tids); err != nil {
			return err
		}
	}
	if len(s.threads) == 0 {
		return errEnded
	}
	return nil
}

// traceAll stops every thread that still runs, and drains the rings. If it fails, it leaves those threads running.
//
// A scan would miss leaks while a thread is stopped inside realloc. In that case the threads are resumed until their
// calls have returned, while the library holds new calls back. If one never returns, the caller finds it in the ledger.
func (s *stopper) traceAll() error {
	const maxAttempts, timeout, poll = 10, 200 * time.Millisecond, 200 * time.Microsecond
	threads, stopped := s.threads, maps.Clone(s.stopped)
	undo := func() {
		s.resume()
		s.threads, s.stopped = threads, maps.Clone(stopped)
	}
	hold := &s.process.control.HoldsReallocs
	defer func() {
		if atomic.SwapUint32(hold, 0) != 0 {
			shm.Wake(hold)
		}
	}()
	for attempt := 1; ; attempt++ {
		if err := s.traceRunning(); err != nil {
			undo()
			return err
		}
		s.rings.drain()
		if !s.rings.isMidRealloc() || attempt == maxAttempts {
			return nil
		}
		atomic.StoreUint32(hold, 1)
		undo()
		for start := time.Now(); s.rings.isMidRealloc() && time.Since(start) < timeout && !s.process.ended(); {
			time.Sleep(poll)
			s.rings.drain()
		}
	}
}
