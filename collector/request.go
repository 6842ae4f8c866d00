package collector

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"memtrack/internal/leak"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/proc"
	"memtrack/internal/suppress"
	"memtrack/wire"
)

// serveRequest answers a thread that is exiting, or has called one of LeakSanitizer's checks.
func (im *image) serveRequest() {
	defer im.collector.life.KeepBeating()()
	d := &dialogue{image: im}
	request, status := im.control.Request, int(im.control.Status)
	im.drain()
	if request < wire.RequestExit || request > wire.RequestFinalCheck {
		im.distrust(fmt.Errorf("%w: request %d is unknown", wire.ErrCorrupt, request))
		return
	}
	if request != wire.RequestExit {
		d.finish(d.check(request == wire.RequestFinalCheck))
		return
	}
	im.settled.Store(false)
	o, f := im.earlier, findings{scanned: true}
	if !im.books.Checked {
		f = d.examine()
	}
	holds := im.root && im.tree.holdsRoot
	if !holds {
		d.finish(status)
	}
	if !im.books.Checked || o == nil {
		o = im.describe(f)
	}
	o.process.End, o.process.Status = model.Exited, &status
	im.closeNursery()
	im.deliver(o)
	if holds {
		// The others may be waiting for the end of a pipe of the root's.
		if im.tree.hasStragglers() {
			_, _ = d.ask(wire.CommandCloseDescriptors, 0, 0, func() {})
		}
		im.tree.endRoot(status, d.finish)
	}
}

// check returns 1 if the process has leaks that fail the run.
func (d *dialogue) check(final bool) int {
	if d.books.Checked && final {
		return 0
	}
	o := d.describe(d.examine())
	if final {
		d.earlier, d.books.Checked = o, true
	}
	c, run := d.collector, d.collector.emptyRun()
	addOutcomes(run, []*outcome{o})
	run.Processes[0].End = model.Exited
	c.policy.Judge(run, policy.Listen)
	if run.Verdict != model.Leaks {
		return 0
	}
	if !final {
		c.printAlone(run)
	}
	return 1
}

// examine stops the other threads and scans.
func (d *dialogue) examine() findings {
	if d.troubled() != "" || d.books.Totals.Allocations == d.books.Totals.Frees && d.flags()&wire.FlagThreaded == 0 {
		return findings{scanned: true}
	}
	requester, misses := d.control.Requester, proc.Misses()
	tid := d.outerTID(requester.TID)
	d.files.OpenMissing(proc.Listed(tid))
	s := &standstill{image: d.image, memory: &proc.Memory{Files: d.files, TID: tid, Fallback: d.read}, stopped: map[int]bool{tid: true}}
	defer s.release()
	turnedOff, suppressions := d.askProgram(s.memory)
	if turnedOff {
		return findings{scanned: true}
	}
	err := s.addContext(&requester)
	if err == nil {
		err = s.parkOthers(d)
	}
	if err == nil && proc.Misses() != misses {
		err = errMissedThreads
	}
	if err != nil {
		return d.unscanned(fmt.Errorf("its threads could not be stopped: %w", err))
	}
	d.drain()
	mappings, err := d.files.Mappings()
	if len(mappings) == 0 {
		mappings, err = d.mappings()
	}
	var result *leak.Result
	if err == nil {
		result, err = d.scan(s, mappings)
	}
	if err != nil || d.isOver() {
		return d.unscanned(err)
	}
	return findings{scanned: true, result: result, suppressions: suppressions}
}

var errMissedThreads = errors.New("the collector could not list them; raise its ulimit -n, or mount a /proc for its PID namespace")

// unscanned notes why there is no scan. The failed reads of a process that has been killed meanwhile are no fault.
func (d *dialogue) unscanned(err error) findings {
	if err != nil && !errors.Is(err, errEnded) && !d.isOver() && (d.pid == 0 || proc.HasMemory(d.outerTID(d.control.Requester.TID))) {
		return findings{problem: d.name() + " could not be scanned, so its blocks are not judged: " + err.Error()}
	}
	return findings{}
}

// askProgram calls the functions by which a program steers LeakSanitizer. Most executables keep them out of their
// dynamic symbols, so only the collector can find them.
func (d *dialogue) askProgram(memory *proc.Memory) (turnedOff bool, suppressions *suppress.Set) {
	call := func(name string, exported uint64) (result uint64) {
		if address := cmp.Or(d.functionOfExecutable(name), exported); address != 0 {
			result, _ = d.order(wire.CommandCall, address)
		}
		return result
	}
	if !d.mayBeOwn() {
		return false, nil
	}
	if int32(call("__lsan_is_turned_off", d.control.TurnedOffHook)) != 0 {
		return true, nil
	}
	if address := call("__lsan_default_suppressions", d.control.SuppressionsHook); address != 0 {
		var err error
		if suppressions, err = suppress.ParseLSan(readString(memory, address)); err != nil {
			d.warnings = appendNew(d.warnings, d.name()+": "+err.Error())
		}
	}
	return false, suppressions
}

func (im *image) functionOfExecutable(name string) uint64 {
	for i, loaded := range im.books.Stacks.Modules {
		if loaded.Name == "" {
			if address, found := im.modules.announced[i].object.FunctionAddress(name); found {
				return loaded.Bias + address
			}
		}
	}
	return 0
}

func readString(memory *proc.Memory, address uint64) string {
	const most = 1 << 20
	var text []byte
	for len(text) < most {
		page := make([]byte, wire.Page-address%wire.Page)
		if memory.Read(page, address) != nil {
			break
		}
		part, _, ended := bytes.Cut(page, []byte{0})
		if text, address = append(text, part...), address+uint64(len(page)); ended {
			break
		}
	}
	return string(text)
}

// scanWhileRunning is called from another goroutine, and returns when the scan is over.
func (im *image) scanWhileRunning() {
	done := make(chan struct{})
	im.mu.Lock()
	im.scanned = append(im.scanned, done)
	im.mu.Unlock()
	im.tell(&im.scanWanted)
	select {
	case <-done:
	case <-im.reported:
	}
}

func (im *image) serveScanOfRunning() {
	defer func() {
		im.mu.Lock()
		defer im.mu.Unlock()
		for _, done := range im.scanned {
			close(done)
		}
		im.scanned = nil
	}()
	if im.isReported || im.books.Checked || im.troubled() != "" || atomic.LoadUint32(&im.control.State) != wire.StateRunning {
		return
	}
	defer im.collector.life.KeepBeating()()
	// A thread that is stopped inside realloc would make the scan overlook leaks, and is soon past it.
	const attempts = 20
	for attempt := range attempts {
		result, again, err := im.scanByTracing(attempt < attempts-1)
		switch {
		case again:
			continue
		case err == nil:
			im.earlier = im.describe(findings{scanned: true, result: result})
		case !errors.Is(err, errEnded) && !im.ended():
			im.warnings = appendNew(im.warnings, im.name()+" could not be scanned while it ran: "+err.Error()+
				"; that needs ptrace, unlike the scan at exit")
		}
		return
	}
}

func (im *image) scanByTracing(mayRetry bool) (result *leak.Result, again bool, err error) {
	s := &standstill{image: im, memory: &proc.Memory{}, stopped: map[int]bool{}}
	defer s.release()
	misses := proc.Misses()
	if err = s.traceAll(); proc.Misses() != misses {
		err = errMissedThreads
	}
	if err != nil {
		return nil, false, err
	}
	if im.drain(); im.books.MidRealloc() && mayRetry && !im.collector.Options.Sampled() {
		return nil, true, nil
	}
	im.files.OpenMissing(proc.Listed(s.memory.TID))
	s.memory.Files = im.files
	mappings, err := im.files.Mappings()
	if err != nil {
		return nil, false, err
	}
	// Frees that were dropped are still owed, and only the program can pay them.
	if atomic.LoadUint64(&im.control.Dropped) > 0 {
		return nil, false, errors.New("some of its records are outstanding")
	}
	result, err = im.scan(s, mappings)
	return result, false, err
}
