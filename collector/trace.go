package collector

import (
	"maps"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
)

// trace stops threads by ptrace.
func (s *standstill) trace(tids []int) error {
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
				s.threads, s.memory.TID = append(s.threads, *thread), tid
			}
		}
		s.stopped[tid] = true
	}
	return nil
}

func (s *standstill) traceMoving() error {
	for tids := s.moving(); len(tids) > 0; tids = s.moving() {
		if err := s.trace(tids); err != nil {
			return err
		}
	}
	if len(s.threads) == 0 {
		return errEnded
	}
	return nil
}

// traceAll stops every thread that still moves, and drains the rings. If it fails, it leaves them running.
//
// A thread that is stopped inside realloc would make the scan overlook leaks. So the threads are then let go until those
// calls have ended, while new ones are held up. One that never ends is left for the caller to see.
func (s *standstill) traceAll() error {
	const attempts, patience, poll = 10, 200 * time.Millisecond, 200 * time.Microsecond
	im, before := s.image, *s
	before.stopped = maps.Clone(s.stopped)
	letGo := func() {
		s.release()
		s.threads, s.stopped = before.threads, maps.Clone(before.stopped)
	}
	defer func() {
		if atomic.SwapUint32(&im.control.HoldsReallocs, 0) != 0 {
			shm.Wake(&im.control.HoldsReallocs)
		}
	}()
	for attempt := 1; ; attempt++ {
		if err := s.traceMoving(); err != nil {
			letGo()
			return err
		}
		if im.drain(); !im.isMidRealloc() || attempt == attempts {
			return nil
		}
		atomic.StoreUint32(&im.control.HoldsReallocs, 1)
		letGo()
		for start := time.Now(); im.isMidRealloc() && time.Since(start) < patience && !im.ended(); im.drain() {
			time.Sleep(poll)
		}
	}
}

// isMidRealloc is never set in a sampled run, whose scan reads all memory anyway.
func (im *image) isMidRealloc() bool { return im.books.MidRealloc() && !im.collector.Options.Sampled() }

// traceOthers stops the threads beside the one that has asked for a scan, and reports whether it could.
func (s *standstill) traceOthers() bool {
	defer func(requester int) { s.memory.TID = requester }(s.memory.TID)
	return proc.ThreadCount(s.image.pid) > 1 && s.traceAll() == nil
}
