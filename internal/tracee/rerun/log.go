// Package rerun finds a block of one run again in another. A [Log] notes what names each process and each lost block,
// and a [Search] says which blocks a rerun is to follow, and gathers what came of that.
package rerun

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
)

// A ProcessKey names a process in a way that holds in another run of the same command.
type ProcessKey struct {
	// Executable is a real path, and Arguments are joined by zero bytes.
	Executable, Arguments string
	// Occurrence counts the earlier programs of the run that had the same executable and arguments.
	Occurrence int
	// Forks leads from that program to the process: "/2/1" is the first fork of its second fork.
	Forks string
}

// Fork returns the key of the process's nth fork.
func (k ProcessKey) Fork(nth int) ProcessKey {
	k.Forks += fmt.Sprint("/", nth)
	return k
}

// Command returns what all occurrences of a program have in common.
func (k ProcessKey) Command() ProcessKey {
	return ProcessKey{Executable: k.Executable, Arguments: k.Arguments}
}

// A Process is what a log has of one process.
type Process struct {
	Key ProcessKey
	// Invocation is nil for a fork, and where the kernel does not show it.
	Invocation *proc.Invocation
	// FilesAtStart and FilesAtExit are those that the invocation names.
	FilesAtStart, FilesAtExit []Stamp
	// Duration is how long the process ran.
	Duration time.Duration
	// Lost has the earliest definitely lost block of each site in each test case, by thread and then ordinal.
	Lost []LostBlock
}

// Find returns the lost block that reports name by a thread and an ordinal. The threads that have no number may have
// several such blocks, and then none is returned.
func (p Process) Find(thread int, ordinal uint64) (LostBlock, bool) {
	wanted := LostBlock{Thread: thread, Ordinal: ordinal}
	at, found := slices.BinarySearchFunc(p.Lost, wanted, compareBlocks)
	if !found {
		return LostBlock{}, false
	}
	for _, other := range p.Lost[at+1:] {
		if compareBlocks(other, wanted) != 0 {
			break
		} else if other.Origin != p.Lost[at].Origin {
			return LostBlock{}, false
		}
	}
	return p.Lost[at], true
}

// A Log has the processes of one run, by the numbers of their tracees. It is safe for concurrent use.
type Log struct {
	mu          sync.Mutex
	processes   map[uint64]*Process
	occurrences map[ProcessKey]int
}

// NewLog returns an empty log.
func NewLog() *Log { return &Log{processes: map[uint64]*Process{}, occurrences: map[ProcessKey]int{}} }

func (l *Log) change(number uint64, change func(*Process)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.processes[number] == nil {
		l.processes[number] = &Process{}
	}
	change(l.processes[number])
}

// Process returns what is known of a process so far.
func (l *Log) Process(number uint64) (process Process) {
	l.change(number, func(p *Process) { process = *p })
	return process
}

// NoteInvocation must be called while the process waits in its handshake, and so is still as it was started.
func (l *Log) NoteInvocation(number uint64, pid int) {
	invocation := proc.ReadInvocation(pid)
	files := stampsOf(invocation)
	l.change(number, func(p *Process) { p.Invocation, p.FilesAtStart = invocation, files })
}

// NoteExit must be called while the process waits at its exit, and so before a script's next step.
func (l *Log) NoteExit(number uint64) {
	files := stampsOf(l.Process(number).Invocation)
	l.change(number, func(p *Process) { p.FilesAtExit = files })
}

// NoteProgram gives a key to a process that has started a program.
func (l *Log) NoteProgram(number uint64, executable string, argv []string) {
	command := ProcessKey{Executable: executable, Arguments: strings.Join(argv, "\x00")}
	l.change(number, func(p *Process) {
		p.Key = command
		p.Key.Occurrence = l.occurrences[command]
		l.occurrences[command]++
	})
}

// NoteFork gives a key to the nth fork of a process.
func (l *Log) NoteFork(number, parent uint64, nth int) {
	key := l.Process(parent).Key.Fork(nth)
	l.change(number, func(p *Process) { p.Key = key })
}

// NoteScan takes the definitely lost blocks of a scan, in place of those of any earlier one.
func (l *Log) NoteScan(number uint64, records *ledger.Ledger, definite iter.Seq[heap.Block]) {
	lost := earliestLost(records, definite)
	l.change(number, func(p *Process) { p.Lost = lost })
}

// NoteEnd says how long a process has run.
func (l *Log) NoteEnd(number uint64, duration time.Duration) {
	l.change(number, func(p *Process) { p.Duration = duration })
}
