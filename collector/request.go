package collector

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/policy/suppress"
	"memtrack/wire"
)

// serveRequest answers a thread that is exiting, or has called a function of memtrack.h's or LeakSanitizer's.
func (im *image) serveRequest() {
	d := &dialogue{image: im}
	request := im.control.Request
	if request != wire.RequestStats {
		defer im.collector.life.KeepBeating()()
	}
	im.drain()
	switch request {
	case wire.RequestExit:
		d.serveExit(int(im.control.Status))
	case wire.RequestCheck, wire.RequestFinalCheck:
		d.finish(d.check(request == wire.RequestFinalCheck))
	case wire.RequestNewlyLost:
		im.control.Stats.NewlyLostBytes = d.newlyLost()
		d.finish(1)
	case wire.RequestStats:
		im.control.Stats = im.figures(uint32(im.control.Argument))
		d.finish(1)
	default:
		im.distrust(fmt.Errorf("%w: request %d is unknown", wire.ErrCorrupt, request))
	}
}

func (d *dialogue) serveExit(status int) {
	im := d.image
	im.settled.Store(false)
	if im.collector.needsProfiles() {
		im.closeTimeline()
	}
	o, f := im.earlier, findings{scanned: true}
	if !im.checked {
		f = d.examine(im.collector.usualQuestion())
	}
	holds := im.root && im.tree.holdsRoot
	if !holds {
		d.finish(status)
	}
	if !im.checked || o == nil {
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
	if d.checked && final {
		return 0
	}
	o := d.describe(d.examine(d.collector.usualQuestion()))
	if final {
		d.earlier, d.checked = o, true
	}
	ended := *o
	ended.process.End = model.Exited
	run := d.collector.judgeAlone(&ended)
	if !slices.ContainsFunc(run.Leaks, func(leak model.Leak) bool { return leak.Gating }) {
		return 0
	}
	if !final {
		d.collector.printAlone(run)
	}
	return 1
}

// examine stops the other threads and scans.
func (d *dialogue) examine(q question) findings {
	if d.troubled() != "" || d.books.IsEmpty() && d.flags()&wire.FlagThreaded == 0 && !q.inventory {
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
	// A thread that goes on afterwards would see the stop signal as EINTR.
	if err == nil && (d.control.Request == wire.RequestExit || !s.traceOthers()) {
		err = s.parkOthers(d)
	}
	if err == nil && proc.Misses() != misses {
		err = errMissedThreads
	}
	if err != nil {
		return d.unscanned(q, fmt.Errorf("its threads could not be stopped: %w", err))
	}
	if d.drain(); d.isMidRealloc() {
		d.warnings = appendNew(d.warnings, d.name()+" was inside realloc when it was scanned, as when a signal handler exits, "+
			"so freed memory counted as roots and leaks may be missed; exit outside the handler")
	}
	if s.mappings, err = d.files.Mappings(); len(s.mappings) == 0 {
		s.mappings, err = d.mappings()
	}
	var f findings
	if err == nil {
		f, err = s.study(q)
	}
	if err != nil || d.isOver() {
		return d.unscanned(q, err)
	}
	f.suppressions = suppressions
	return f
}

var errMissedThreads = errors.New("the collector could not list them; raise its ulimit -n, or mount a /proc for its PID namespace")

// unscanned notes why there is no scan. The failed reads of a process that has been killed meanwhile are no fault.
func (d *dialogue) unscanned(q question, err error) findings {
	if err != nil && !errors.Is(err, errEnded) && !d.isOver() && (d.pid == 0 || proc.HasMemory(d.outerTID(d.control.Requester.TID))) {
		return findings{question: q, problem: d.name() + " could not be scanned, so its blocks are not judged: " + err.Error()}
	}
	return findings{question: q}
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
	for i, loaded := range im.books.Stacks().Modules {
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
