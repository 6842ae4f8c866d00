package tracee

import (
	"errors"
	"fmt"
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/ledger"
	"memtrack/internal/platform/proc"
	"memtrack/internal/policy/suppress"
	"memtrack/wire"
)

// An analyzer stops a process, takes its snapshot, and has it analyzed and described.
type analyzer struct {
	config  *Config
	id      *Identity
	process *process
	program *program
	rings   *drainer
	ledger  *ledger.Ledger

	// warnings go into every later outcome of the process.
	warnings Messages
	// calls is nil until a symbolizer is made.
	calls *analysis.CallTable
	// reportedLost has the bytes of each site that memtrack_check has already counted.
	reportedLost map[uint32]uint64
	// onScan, if set, gets each scan that is described.
	onScan func(*analysis.Result)
	// beforeScan, if set, may change the snapshot of a process whose first thread has made a request.
	beforeScan func(*analysis.Snapshot)
}

// An examination is what came of stopping a process. It must be described, which closes its result.
type examination struct {
	// result is nil if the process's memory was not read. The records alone must then answer request.
	result  *analysis.Result
	request analysis.Request
	// scanned is set if every block has its kind, which is also so if there are no blocks.
	scanned bool
	// execed is set for a process that has run another program. Its heap is gone, so only its growth is reported.
	execed bool
	// problem says why a scan failed.
	problem string
}

// view returns what the records so far say of the process.
func (a *analyzer) view() *analysis.Process {
	p := a.process
	return &analysis.Process{
		Name: a.program.name(), PID: p.shownPID(), Executable: a.program.executable(), Forked: a.id.Forked(),
		Layout: p.layout, Libc: p.libc, Flags: p.flags(), Ledger: a.ledger.View(),
		HasGuards: p.hasGuards(), OpenMapped: a.program.openMapped, Display: a.config.Display,
	}
}

// symbolizer returns one for the sites so far. suppressions are the process's own, or nil. Unless always is set, it
// reads no symbols for a process that is not the user's.
func (a *analyzer) symbolizer(suppressions *suppress.Set, always bool) *analysis.Symbolizer {
	program, executable := a.program, a.program.executable()
	if a.calls == nil {
		a.calls = analysis.NewCallTable(a.config.Policy.NewMarker(executable, program.ofRoot))
	}
	return &analysis.Symbolizer{
		Sites: a.ledger.Sites(), Stacks: a.ledger.Stacks(), Modules: slices.Clip(program.modules),
		Layout: &a.process.layout, Libc: a.process.libc, LibraryPath: program.library(),
		Files: a.config.Files, CallTable: a.calls, AddressesOnly: !always && !program.mayBeOwn(),
		Rules: newRules(program, suppressions),
	}
}

// A stopped process is one that is ready for its snapshot: its threads stand still, and its rings are drained.
type stopped struct {
	stopper  *stopper
	mappings []proc.Mapping
	// channel is nil if no thread of the process is waiting for commands.
	channel *channel
	// suppressions are the process's own, or nil.
	suppressions *suppress.Set
	// doubt is as in [analysis.Snapshot].
	doubt string
}

// snapshot is of a process whose threads stand still, and whose rings are drained.
func (a *analyzer) snapshot(memory *proc.Memory, threads []proc.Thread) *analysis.Snapshot {
	p, view := a.process, a.view()
	return &analysis.Snapshot{
		Process: view, Memory: memory, Mappings: memory.Mappings, Threads: threads, Blocks: view.Ledger.Index(),
		Threaded:    p.hasFlag(wire.FlagThreaded) || len(threads) > 1 || len(a.rings.rings) > 1 || view.Forked,
		RegionInode: p.slot.Region().Inode(), OuterTIDs: p.outerTIDs,
		KernelTotals: func() (proc.Totals, bool) { return proc.ReadTotals(memory.TID) },
	}
}

// analyze takes the snapshot of a stopped process, and analyzes it. needsSymbols is as for symbolizer.
func (a *analyzer) analyze(s stopped, request analysis.Request, needsSymbols bool) (examination, error) {
	a.rings.young.promote(s.doubt == "")
	if a.rings.fault != "" {
		return examination{}, errEnded
	}
	a.program.noteMappings(s.mappings)
	p, memory := a.process, s.stopper.memory
	memory.Mappings = s.mappings
	snapshot := a.snapshot(memory, s.stopper.threads)
	snapshot.Doubt, snapshot.Viewer = s.doubt, s.channel.viewer(memory.TID)
	if a.beforeScan != nil && s.channel != nil {
		a.beforeScan(snapshot)
	}
	scan := p.beginScan(memory)
	snapshot.Memory = scan
	result, err := analysis.Analyze(snapshot, a.symbolizer(s.suppressions, needsSymbols), request)
	err = scan.end(err)
	a.warnings.Add(result.Warnings...)
	if err != nil {
		result.Close()
		return examination{}, err
	}
	return examination{result: result, scanned: request.Scan}, nil
}

// examine analyzes a process in which a thread has made a request, and waits on the channel.
func (a *analyzer) examine(ch *channel, request analysis.Request) examination {
	p := a.process
	isEmpty := a.ledger.IsEmpty() && !p.hasFlag(wire.FlagThreaded)
	if a.fault() != "" || isEmpty && !request.Inventory && !request.OtherDescriptors {
		return examination{scanned: true}
	}
	found, err := a.stopAndAnalyze(ch, request)
	if err == nil {
		return found
	}
	found = examination{request: request}
	// Reads fail if the process has been killed meanwhile, which is no fault of the scan's.
	killed := errors.Is(err, errEnded) || ch.isClosed() ||
		p.pid != 0 && !proc.HasMemory(p.outerTID(p.control.Requester.TID))
	if !killed {
		found.problem = a.program.name() + " could not be scanned, so its blocks are not judged: " + err.Error()
	}
	return found
}

func (a *analyzer) stopAndAnalyze(ch *channel, request analysis.Request) (examination, error) {
	p, s := a.process, stopped{stopper: newStopper(a.process, a.rings), channel: ch}
	defer s.stopper.resume()
	requester, misses := p.control.Requester, proc.Misses()
	tid := p.outerTID(requester.TID)
	p.files.OpenMissing(proc.Listed(tid))
	s.stopper.memory = &proc.Memory{Files: p.files, TID: tid, Fallback: ch.read}
	s.stopper.stopped[tid] = true
	if a.program.mayBeOwn() {
		if a.isTurnedOff(ch) {
			return examination{scanned: true}, nil
		}
		s.suppressions = a.defaultSuppressions(ch, s.stopper.memory)
	}
	err := s.stopper.addContext(&requester)
	if err == nil {
		s.stopper.threads[0].Registers = append(s.stopper.threads[0].Registers, ch.held...)
		err = s.stopper.stopOthers(ch)
	}
	if err == nil && proc.Misses() != misses {
		err = errMissedThreads
	}
	if err != nil {
		return examination{}, fmt.Errorf("its threads could not be stopped: %w", err)
	}
	a.rings.drain()
	if a.rings.isMidRealloc() {
		a.warnings.Add(a.program.name() + " was inside realloc when it was scanned, as when a signal handler exits, " +
			"so freed memory counted as roots and leaks may be missed; exit outside the handler")
	}
	s.mappings, err = p.files.Mappings()
	if len(s.mappings) == 0 {
		s.mappings, err = ch.mappings()
	}
	if err != nil {
		return examination{}, err
	}
	found, err := a.analyze(s, request, a.config.SymbolizeAll || request.LostOnly)
	// A program that has stopped waiting has let its threads run on, so what was read may be torn.
	if err == nil && ch.isClosed() {
		found.result.Close()
		return examination{}, errEnded
	}
	return found, err
}

// examineRunning analyzes a process that has made no request, which takes ptrace. If that is refused and the user has
// asked about this process, it is read as it runs, and no block is called lost.
func (a *analyzer) examineRunning(request analysis.Request, asked bool) (found examination, err error) {
	p, s := a.process, stopped{stopper: newStopper(a.process, a.rings)}
	s.doubt, err = a.stopRunning(s.stopper, asked)
	if err == nil {
		p.files.OpenMissing(proc.Listed(s.stopper.memory.TID))
		s.stopper.memory.Files = p.files
		s.mappings, err = p.files.Mappings()
	}
	if err == nil {
		found, err = a.analyze(s, request, asked || a.config.SymbolizeAll)
	}
	s.stopper.resume()
	if err != nil && (p.ended() || p.pid != 0 && !proc.HasMemory(p.pid) && proc.ThreadCount(p.pid) <= 1) {
		err = errEnded
	}
	return found, err
}

// stopRunning stops all threads with ptrace, and drains the rings. doubt is as in [analysis.Snapshot].
func (a *analyzer) stopRunning(s *stopper, mayRun bool) (doubt string, err error) {
	misses := proc.Misses()
	err = s.traceAll()
	if proc.Misses() != misses {
		err = errMissedThreads
	}
	switch {
	case errors.Is(err, errEnded):
		return "", err
	case err != nil && !mayRun:
		return "", fmt.Errorf("%w; that needs ptrace, unlike the scan at exit", err)
	case err != nil:
		s.resume()
		s.threads, s.memory.TID = nil, a.process.pid
	}
	a.rings.drain()
	switch {
	case err != nil:
		doubt = fmt.Sprintf("could not be stopped (%v), so it was read as it ran and no block is called lost; "+
			"allow its collector ptrace, or detach the debugger", err)
	case a.rings.isMidRealloc():
		doubt = "has a thread that does not leave realloc, so no block is called lost; try again"
	case a.process.hasPendingFrees():
		// The ledger still has those blocks as live, and only the stopped program can send their frees.
		doubt = "has frees that it had no room to report yet, so no block is called lost; use a larger --sample"
	}
	return doubt, nil
}

// newlyLost answers memtrack_check. A stale pointer can hide a lost block for a while, so each site is measured against
// the most that it has ever lost.
func (a *analyzer) newlyLost(ch *channel) (bytes uint64) {
	found := a.examine(ch, analysis.Request{Scan: true, LostOnly: true})
	if found.problem != "" {
		a.warnings.Add("memtrack_check: " + found.problem)
	}
	if found.result == nil {
		return 0
	}
	defer found.result.Close()
	if a.reportedLost == nil {
		a.reportedLost = map[uint32]uint64{}
	}
	for site, lost := range found.result.LostBytes() {
		if before := a.reportedLost[site]; lost > before {
			bytes += lost - before
			a.reportedLost[site] = lost
		}
	}
	return bytes
}
