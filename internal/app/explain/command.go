package explain

import (
	"slices"

	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/tracee/rerun"
)

// A command is a [replay.Command] with what its reruns have in common.
type command struct {
	replay.Command
	// depth counts the program's ancestors.
	depth  int
	reruns int
	// leaks is set if the program itself, or a fork of it, has lost a block.
	leaks bool
}

// A way is one means of running a process again.
type way struct {
	command *command
	// key names the process within that command.
	key rerun.ProcessKey
	// isAmbiguous is set if the command runs the same program with the same arguments several times, perhaps in another
	// order each time.
	isAmbiguous bool
	// isLoose lets any process of the executable stand for it, as one must whose arguments change from run to run.
	isLoose bool
}

// commands knows which programs of the first run can be started by themselves.
type commands struct {
	log       *rerun.Log
	processes map[int]*model.Process
	// occurrences has the processes that started each command line.
	occurrences map[rerun.ProcessKey][]*model.Process
	first       *replay.First
	whole       *command
	// byProcess holds nil for a process that cannot be started by itself.
	byProcess map[int]*command
	// ways remembers the results of waysTo.
	ways map[int][]way
}

func newCommands(job Job, first *replay.First) *commands {
	run, log := job.Run, job.Log
	c := &commands{
		log: log, processes: run.ProcessesByID(), occurrences: map[rerun.ProcessKey][]*model.Process{},
		first: first, whole: &command{Command: job.Command}, byProcess: map[int]*command{}, ways: map[int][]way{},
	}
	for i := range run.Processes {
		if p := &run.Processes[i]; !p.Forked {
			line := log.Process(p.Image).Key.Command()
			c.occurrences[line] = append(c.occurrences[line], p)
		}
	}
	return c
}

func (c *commands) process(id int) rerun.Process { return c.log.Process(c.processes[id].Image) }

func (c *commands) ancestry(p *model.Process) []*model.Process {
	return replay.Ancestry(c.processes, p)
}

// waysTo returns the ways to run a process again, narrowest first: its own program, the nearest ancestor, and the whole
// command. Those that cannot be started by themselves give way to the next.
func (c *commands) waysTo(id int) []way {
	const maxPartial = 2
	if c.ways[id] != nil {
		return c.ways[id]
	}
	key, ancestry := c.process(id).Key, c.ancestry(c.processes[id])
	own := slices.IndexFunc(ancestry, func(p *model.Process) bool { return !p.Forked })
	// A program that is started by itself gets its old arguments. Only an ancestor could give it others.
	add := func(w way, startsOwn bool) {
		c.ways[id] = append(c.ways[id], w)
		w.command.leaks = w.command.leaks || startsOwn
		if !startsOwn {
			w.isLoose = true
			c.ways[id] = append(c.ways[id], w)
		}
	}
	partial := 0
	// Nothing says which step has changed the files, so all must run again.
	if own >= 0 && replay.HasChangedFiles(c.process(ancestry[own].ID)) {
		partial = maxPartial
	}
	for i, p := range ancestry {
		if command := c.commandOf(p, len(ancestry)-i); command != nil && partial < maxPartial {
			partial++
			add(c.wayThrough(command, p, key), i == own)
		}
	}
	add(c.wayThrough(c.whole, nil, key), own >= 0 && replay.IsFirst(ancestry[own]))
	return c.ways[id]
}

// wayThrough counts a key's occurrence anew, among the descendants of a command's process. That is nil for the
// whole command.
func (c *commands) wayThrough(command *command, top *model.Process, key rerun.ProcessKey) way {
	met, earlier := 0, 0
	for _, other := range c.occurrences[key.Command()] {
		if top != nil && !slices.Contains(c.ancestry(other), top) {
			continue
		}
		met++
		if c.process(other.ID).Key.Occurrence < key.Occurrence {
			earlier++
		}
	}
	key.Occurrence = earlier
	return way{command: command, key: key, isAmbiguous: met > 1}
}

// commandOf returns nil unless the process can be started by itself. The first process is left to the whole command.
func (c *commands) commandOf(p *model.Process, depth int) *command {
	found, isKnown := c.byProcess[p.ID]
	if isKnown {
		return found
	}
	if noted := c.process(p.ID); !p.Forked && !replay.IsFirst(p) && c.first.AllowsAlone(noted) {
		found = &command{Command: replay.CommandOf(noted), depth: depth}
		// A program that has run another has no time of its own for that one.
		if p.End == model.Execed {
			found.Duration = c.whole.Duration
		}
	}
	c.byProcess[p.ID] = found
	return found
}
