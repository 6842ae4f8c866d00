// Package tracee follows one tracked process: it drains the process's rings into a ledger, answers its requests, and
// stops it to take an [analysis.Snapshot]. Each tracee has a goroutine of its own, which alone touches its ledger.
package tracee

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// A Tracee is one process while it runs one program: it begins with a handshake or a fork, and ends with an exit or an
// exec. Any goroutine may call its exported methods.
type Tracee struct {
	ID *Identity

	config  *Config
	process *process
	program *program
	tree    Tree
	// held is set for a root that waits at its exit for the collector to decide its status.
	held bool
	// hasLeisure is set if work that the process does not wait for may be put off.
	hasLeisure bool
	// reported is closed once the tree has the outcome.
	reported chan struct{}
	mailbox  mailbox
	// settled is false while the process is starting up, forking or exiting. The run waits for such a process even if
	// it is a system program, because it may be about to run one of the user's.
	settled atomic.Bool

	// The rest belongs to the tracee's goroutine.
	ledger    *ledger.Ledger
	rings     *drainer
	children  *children
	analyzer  *analyzer
	profiler  *profiler
	recorder  *recorder
	accesses  *accessSampler
	follower  *follower
	injector  *injector
	ancestors ancestors
	watch     *proc.Watch
	// checked is set after __lsan_do_leak_check, when the exit is to have no scan. Later forks inherit it.
	checked bool
	// earlier is the outcome of a scan before the end, which is used if there is none at the end.
	earlier *Outcome
	// hang is set if the process is stuck when the time of its run is up.
	hang *model.Defect
}

// New returns the tracee of a process that has sent its hello. pid is 0 if the collector cannot see the process. The
// caller must call Join, and then Run or Abandon.
func New(config *Config, pid int, slot *shm.Slot) *Tracee {
	p := newProcess(pid, slot)
	t := &Tracee{ID: &Identity{PID: pid}, config: config, process: p, reported: make(chan struct{})}
	t.program = &program{config: config, process: p, paths: map[string]bool{}}
	t.rings = &drainer{process: p, program: t.program}
	t.children = &children{parent: t, checkedAtFork: map[uint32]bool{}, nthFork: map[uint32]int{}}
	return t
}

// Join makes the tracee a member of a tree, which has filled in its identity. held is set if the process is to wait at
// its exit for the status that [Tree.EndRoot] gives.
func (t *Tracee) Join(tree Tree, held bool) {
	t.tree, t.held = tree, held
	t.program.ofRoot = t.program.ofRoot || t.ID.Root
}

// Abandon ends the tracee of a process whose handshake has failed.
func (t *Tracee) Abandon(files proc.Files) {
	t.process.files = files
	t.process.stopTracking()
	t.report(nil)
	t.release()
}

// Run follows a process that has finished its handshake, in which it sent these files. It returns when the process has
// ended or been dismissed.
func (t *Tracee) Run(files proc.Files) {
	p := t.process
	p.files = files
	p.namespaced = p.pid != int(p.control.PID)
	parent := int(p.control.ParentPID)
	if p.namespaced {
		parent = proc.ReadStat(p.pid).Parent
	}
	t.ID.StartedNs, t.ID.ParentPID = p.control.StartedNs, cmp.Or(t.ID.ParentPID, parent)
	t.ledger = ledger.New(t.config.SampleInterval, t.children)
	t.run()
}

func (t *Tracee) run() {
	t.start()
	t.follow()
	t.follower.finish()
	if !t.hasReported() {
		t.children.await()
		t.deliver(t.outcomeWithoutExit())
	}
	// The slot must stay mapped for as long as the program may read it.
	p := t.process
	for bell := p.doorbell(); !p.ended() && !p.dismissed.Load(); bell = p.doorbell() {
		p.wait(bell, 0)
	}
	t.release()
}

// start sets up the parts that need the ledger, and reads the records in which the program introduces itself.
func (t *Tracee) start() {
	p := t.process
	p.layout, p.innerPID = p.control.Layout, p.control.PID
	p.libc = libc.Of(&p.layout)
	t.program.ledger = t.ledger
	t.rings.start(t.ledger)
	t.startWatch()
	t.analyzer = &analyzer{config: t.config, id: t.ID, process: p, program: t.program, rings: t.rings, ledger: t.ledger}
	t.profiler = newProfiler(t.analyzer)
	t.recorder = newRecorder(t.analyzer, t.profiler)
	t.accesses = startAccessSampler(t.analyzer, t.ancestors)
	t.rings.drain()
	if !t.ID.Forked() {
		t.program.noteStartup()
	}
	t.follower = startExplaining(t.analyzer)
	t.injector = &injector{analyzer: t.analyzer}
}

// follow is the tracee's main loop. It returns when the process has ended, been dismissed, or reported at its exit.
func (t *Tracee) follow() {
	p := t.process
	for active := true; ; {
		bell, over := p.doorbell(), p.ended() || p.dismissed.Load()
		t.config.Heartbeat.Beat()
		// No writer needs to ring while the collector is awake.
		atomic.StoreUint32(&p.control.WakeAt, math.MaxUint32)
		active = t.rings.drain() > 0 || active
		t.rings.young.tend()
		age := t.profiler.age()
		t.ledger.Timeline().Tick(age, t.profiler.measure)
		t.recorder.update(age)
		t.children.adoptNew()
		if t.rings.fault == "" && !p.ended() && atomic.LoadUint32(&p.control.Turn) == wire.TurnCollector {
			t.serveRequest()
		}
		if t.hasReported() {
			return
		}
		t.serveMailbox()
		if over {
			return
		}
		t.settled.Store(len(t.ledger.Forks().Awaited()) == 0)
		active = t.sleep(bell, active)
	}
}

// untilDue returns how long the tracee may sleep before its timeline, its recording or its sampled accesses need it.
func (t *Tracee) untilDue() time.Duration {
	due, age := min(t.ledger.Timeline().NextTick(), t.recorder.due()), t.profiler.age()
	if t.accesses != nil {
		due = min(due, age+accessPoll)
	}
	return max(min(due-age, t.rings.young.untilDue()), time.Millisecond)
}

// deliver completes the final outcome, frees what only a report needed, and gives the outcome to the tree.
func (t *Tracee) deliver(o *Outcome) {
	config := t.config
	if o == t.earlier {
		t.analyzer.addLaterMisuse(o)
	}
	o.Run.Accesses = t.accesses.finish()
	addHang(o, t.hang)
	t.injector.report(o)
	t.analyzer.passRemarks()
	overBudget := t.program.mayBeOwn() && config.Policy.Overruns(&o.Process) != nil
	t.recorder.await()
	if t.rings.fault == "" && (config.needsProfiles() || overBudget) {
		t.profiler.addTo(o)
	}
	t.recorder.end(o)
	if config.OnEnd != nil {
		config.OnEnd(new(o.Process))
	}
	if config.Log != nil {
		t.follower.report()
		config.Log.NoteEnd(t.ID.Number, since(t.ID.StartedNs))
	}
	o.Leaked = nil
	if !config.KeepProfiles && !overBudget {
		o.Process.Profile = nil
	}
	t.program.closeModules()
	t.analyzer.calls = nil
	t.ledger.Release()
	t.report(o)
}

func (t *Tracee) report(o *Outcome) {
	t.tree.Report(t, o)
	close(t.reported)
}

func (t *Tracee) hasReported() bool {
	select {
	case <-t.reported:
		return true
	default:
		return false
	}
}

// AwaitReport returns once the tree has the tracee's outcome.
func (t *Tracee) AwaitReport() { <-t.reported }

func (t *Tracee) release() {
	t.tree.Remove(t)
	if t.watch != nil {
		t.watch.Close()
	}
	t.accesses.close()
	t.ancestors.release()
	t.rings.young.release(t.process.mayReuseMemory())
	t.process.close(t.rings.threadSlots())
}

// Dismiss has the tracee report its process as it stands, since the run is over.
func (t *Tracee) Dismiss() { t.process.signal(&t.process.dismissed) }

// Supersede says that the process has run another program, which has a tracee of its own.
func (t *Tracee) Supersede() { t.process.signal(&t.process.superseded) }

// IsOwnAndRunning reports whether the process has code of the user's, has not ended, and has a pid here.
func (t *Tracee) IsOwnAndRunning() bool {
	return t.ID.PID > 0 && t.program.own.Load() && t.process.isRunning()
}

// IsWorthWaitingFor reports whether the end of the run should wait for this process. singleProgram is set if no program
// but the root's has run in its tree.
func (t *Tracee) IsWorthWaitingFor(singleProgram bool) bool {
	p := t.process
	if t.ID.Root || p.ended() || !t.settled.Load() {
		return true
	}
	worth := true
	p.withSlot(func() {
		switch p.state() {
		case wire.StateExecing:
			worth = isWithin(atomic.LoadUint64(&p.control.ExecedNs), LoadTimeout)
		case wire.StateRunning:
			// A young process, such as a shell's child, may be just about to start the user's program.
			young := isWithin(atomic.LoadUint64(&p.control.StartedNs), LoadTimeout/5)
			worth = young || t.program.own.Load() || t.program.ofRoot && singleProgram
		}
	})
	return worth
}
