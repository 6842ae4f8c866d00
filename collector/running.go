package collector

import (
	"errors"
	"fmt"
	"sync/atomic"

	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A visit is work that another goroutine needs done on an image's.
type visit struct {
	work func()
	done chan struct{}
}

// visit returns when the work has been done, or when the image has been reported without it.
func (im *image) visit(work func()) {
	v := visit{work, make(chan struct{})}
	im.mu.Lock()
	im.visits = append(im.visits, v)
	im.mu.Unlock()
	im.tell(&im.visited)
	select {
	case <-v.done:
	case <-im.reported:
	}
}

func (im *image) serveVisits() {
	im.mu.Lock()
	visits := im.visits
	im.visits = nil
	im.mu.Unlock()
	if im.isReported {
		return
	}
	defer im.collector.life.KeepBeating()()
	for _, v := range visits {
		v.work()
		close(v.done)
	}
}

// scanBeforeSignal keeps a scan for the case that the process is now killed.
func (im *image) scanBeforeSignal() {
	im.pressed.Store(true)
	defer im.pressed.Store(false)
	im.visit(func() {
		if im.checked || im.troubled() != "" || atomic.LoadUint32(&im.control.State) != wire.StateRunning {
			return
		}
		if f, err := im.studyRunning(im.collector.usualQuestion(), false); err == nil {
			im.earlier = im.describe(f)
		} else if !errors.Is(err, errEnded) {
			im.warnings = appendNew(im.warnings, im.name()+" could not be scanned while it ran: "+err.Error())
		}
	})
}

// studyRunning stops a process that has not asked for it. Where ptrace is refused and mayRun is set, it reads the
// process as it runs, and then judges no block.
func (im *image) studyRunning(q question, mayRun bool) (f findings, err error) {
	f, err = im.studyByTracing(q, mayRun)
	if err != nil && (im.ended() || im.pid != 0 && !proc.HasMemory(im.pid) && proc.ThreadCount(im.pid) <= 1) {
		err = errEnded
	}
	return f, err
}

func (im *image) studyByTracing(q question, mayRun bool) (findings, error) {
	s := &standstill{image: im, memory: &proc.Memory{}, stopped: map[int]bool{}}
	defer s.release()
	misses := proc.Misses()
	err := s.traceAll()
	if proc.Misses() != misses {
		err = errMissedThreads
	}
	var doubt string
	switch {
	case err == nil:
	case errors.Is(err, errEnded):
		return findings{}, err
	case !mayRun:
		return findings{}, fmt.Errorf("%w; that needs ptrace, unlike the scan at exit", err)
	default:
		s.release()
		s.threads, s.memory.TID = nil, im.pid
		doubt = fmt.Sprintf("could not be stopped (%v), so it was read as it ran and no block is called lost; "+
			"allow its collector ptrace, or detach the debugger", err)
	}
	if im.drain(); im.isMidRealloc() && doubt == "" {
		doubt = "has a thread that does not leave realloc, so no block is called lost; try again"
	}
	// Frees that were dropped are still owed, and only the program can pay them.
	if atomic.LoadUint64(&im.control.PendingFrees) > 0 && doubt == "" {
		doubt = "has frees that it had no room to report yet, so no block is called lost; use a larger --sample"
	}
	im.files.OpenMissing(proc.Listed(s.memory.TID))
	s.memory.Files = im.files
	if s.mappings, err = im.files.Mappings(); err != nil {
		return findings{}, err
	}
	f, err := s.study(q)
	f.doubt = doubt
	return f, err
}
