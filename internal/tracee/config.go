package tracee

import (
	"time"

	"memtrack/internal/analysis"
	"memtrack/internal/base/progress"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/internal/policy"
	"memtrack/internal/report/recording"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

const (
	// GracePeriod is how long the user's other processes get to end after the root has.
	GracePeriod = 2 * time.Second
	// LoadTimeout is how long a program that has just been started gets to connect. It may be one of the user's.
	LoadTimeout = 500 * time.Millisecond
	// PollInterval is how often a wait for other processes looks again without being woken.
	PollInterval = 5 * time.Millisecond
)

// Config is what the tracees of one collector share. It does not change once the first of them exists.
type Config struct {
	// SampleInterval is the mean number of bytes between samples; 1 is exact.
	SampleInterval uint64
	// Request says what to find out about each process at its exit.
	Request analysis.Request
	// SymbolizeAll asks for symbols even for a process that is not the user's.
	SymbolizeAll bool
	// KeepProfiles asks for a profile in every outcome.
	KeepProfiles bool
	// RecordEvents asks for every allocation and free in the recording.
	RecordEvents bool
	// Guards asks for a guarded heap, and ClientRequests for Valgrind's client requests to be honoured.
	Guards, ClientRequests bool

	Policy    *policy.Policy
	Files     *analysis.Files
	Watcher   *proc.Watcher
	Heartbeat *shm.Heartbeat
	Lookout   *Lookout
	Ended     *Ended
	// Print shows the judged run of a process that has asked for a check before its exit.
	Print func(*model.Run)

	// The rest may be nil.
	Client   Client
	Display  *progress.Display
	Recorder *recording.Writer
	Accesses *Accesses
	// Log is set in every run of --explain, and Search in its reruns.
	Log    *rerun.Log
	Search *rerun.Search
	// Injection is set if an allocation is to fail, and in the plain run of a sweep.
	Injection *inject.Plan
	// OnEnd gets each process when it has ended, with its profile. Many goroutines call it.
	OnEnd func(*model.Process)
}

func (c *Config) sampled() bool { return c.SampleInterval > 1 }

// needsLiveTable reports whether the ledger must know each recorded block's address for as long as it is live. No block
// may then be young.
func (c *Config) needsLiveTable() bool {
	return c.sampled() || c.RecordEvents || c.Accesses != nil || c.Search != nil || c.Guards
}

// needsProfiles reports whether each process's profile is needed when it ends.
func (c *Config) needsProfiles() bool { return c.KeepProfiles || c.Recorder != nil || c.OnEnd != nil }

// NewRun returns a run that has no processes yet.
func (c *Config) NewRun() *model.Run {
	return &model.Run{
		Version: model.Version, SampleInterval: c.SampleInterval, Processes: []model.Process{}, Leaks: []model.Leak{},
	}
}

// JudgeAlone returns a judged run of just one process.
func (c *Config) JudgeAlone(o *Outcome) *model.Run {
	run := c.NewRun()
	AddOutcomes(run, []*Outcome{o})
	c.Policy.Judge(run, policy.Listen)
	return run
}

// A Tree is the process tree that a tracee belongs to. Its methods are safe for concurrent use.
type Tree interface {
	LaunchLog
	// AddFork makes a forked child a member. It reports false if the tree takes no more.
	AddFork(child *Tracee) bool
	// Expect notes a child that vfork or posix_spawn has started, and that should connect soon.
	Expect(pid int, parent *Identity)
	// Report takes a tracee's outcome, which is nil if the process was never tracked.
	Report(t *Tracee, o *Outcome)
	// Remove says that a tracee's goroutine has ended.
	Remove(t *Tracee)
	// HasStragglers reports whether a process that is the user's, or may be about to become so, is still running.
	HasStragglers() bool
	// EndRoot ends the run while its root waits, and calls release with the status that the root is to exit with.
	EndRoot(status int, release func(status int))
}
