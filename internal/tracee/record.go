package tracee

import (
	"math"
	"sync"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/report/recording"
)

const (
	// The first update comes early, so that the symbols are read while the program still runs.
	firstUpdate  = 100 * time.Millisecond
	updatePeriod = time.Second
)

// A recorder writes one process's part of the recording, if there is one.
type recorder struct {
	file     *recording.Writer
	analyzer *analyzer
	profiler *profiler
	// events and stopBeating are nil unless every event is recorded.
	events      *recording.EventWriter
	stopBeating func()
	// next is the age at which an update is due, and recorded the count of events at the last one.
	next     time.Duration
	recorded uint64
	// writing is held while an update is being written.
	writing sync.Mutex
}

func newRecorder(a *analyzer, profiles *profiler) *recorder {
	r := &recorder{file: a.config.Recorder, analyzer: a, profiler: profiles, next: firstUpdate}
	if r.file != nil && a.config.RecordEvents {
		r.events = r.file.Events(a.id.Number)
		a.ledger.OnEvent(r.events.Add)
		// A slow reader of the file holds the draining up, and the program must not take that for a hung collector.
		r.stopBeating = a.config.Heartbeat.KeepBeating()
	}
	return r
}

// due returns the age at which update next has work to do.
func (r *recorder) due() time.Duration {
	if r.file == nil || r.analyzer.rings.fault != "" {
		return math.MaxInt64
	}
	return r.next
}

// update writes the process's profile if that is due and has changed. It reads the symbols on another goroutine,
// because an exact run waits whenever the tracee's goroutine does.
func (r *recorder) update(age time.Duration) {
	if age < r.due() {
		return
	}
	r.next = age + min(age, updatePeriod)
	a := r.analyzer
	totals := a.ledger.Counters().Totals()
	if totals.Allocations+totals.Frees == r.recorded || !r.writing.TryLock() {
		return
	}
	r.recorded = totals.Allocations + totals.Frees
	if r.events != nil {
		r.events.Flush()
	}
	process, symbolize := a.describeProcess().Process, r.profiler.take()
	process.End, process.Own = model.Running, a.program.mayBeOwn()
	go func() {
		defer r.writing.Unlock()
		proc.Yield()
		process.Profile = symbolize()
		r.file.Update(&process)
	}()
}

// await returns once no update is being written. None may follow.
func (r *recorder) await() { r.writing.Lock() }

// end writes the process's findings, judged by themselves, in case the file is cut short before the run has ended.
func (r *recorder) end(o *Outcome) {
	if r.events != nil {
		defer r.stopBeating()
		r.events.Flush()
	}
	if r.file != nil {
		run := r.analyzer.config.JudgeAlone(o)
		r.file.End(&run.Processes[0], run.Leaks, run.Defects...)
	}
}
