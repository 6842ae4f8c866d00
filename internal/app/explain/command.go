package explain

import (
	"os"
	"slices"
	"strings"
	"time"
	"unique"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/tracee/rerun"
)

// A command is a program of the first run that can be started again, with all that it starts.
type command struct {
	// invocation is nil for the user's whole command.
	invocation *proc.Invocation
	argv       []string
	duration   time.Duration
	// depth counts the program's ancestors.
	depth  int
	reruns int
}

// A way is one means of running a process again.
type way struct {
	command *command
	// lineage names the process within that command.
	lineage rerun.Lineage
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
	occurrences map[rerun.Lineage][]*model.Process
	input       *input
	whole       *command
	// byProcess holds nil for a process that cannot be started by itself.
	byProcess map[int]*command
	// ways remembers the results of waysTo.
	ways map[int][]way

	// A program that is started by itself gets the rights and the descriptors of collect.
	confinement unique.Handle[string]
	descriptors []proc.Descriptor
}

func newCommands(run *model.Run, log *rerun.Log, input *input, whole *command) *commands {
	c := &commands{
		log: log, processes: run.ProcessesByID(), occurrences: map[rerun.Lineage][]*model.Process{}, input: input,
		whole: whole, byProcess: map[int]*command{}, ways: map[int][]way{},
		confinement: proc.Confinement(os.Getpid()), descriptors: proc.InheritedDescriptors(os.Getpid()),
	}
	for i := range run.Processes {
		if p := &run.Processes[i]; !p.Forked {
			line := log.Process(p.Image).Lineage.Command()
			c.occurrences[line] = append(c.occurrences[line], p)
		}
	}
	return c
}

func (c *commands) process(id int) rerun.Process { return c.log.Process(c.processes[id].Image) }

// ancestry returns a process, its parent, and so on.
func (c *commands) ancestry(p *model.Process) []*model.Process {
	line := []*model.Process{p}
	for p.Parent != nil {
		p = c.processes[*p.Parent]
		line = append(line, p)
	}
	return line
}

// waysTo returns the ways to run a process again, narrowest first: its own program, the nearest ancestor, and the whole
// command. Those that cannot be started by themselves give way to the next.
func (c *commands) waysTo(id int) []way {
	const maxPartial = 2
	if c.ways[id] != nil {
		return c.ways[id]
	}
	lineage, ancestry := c.process(id).Lineage, c.ancestry(c.processes[id])
	own := slices.IndexFunc(ancestry, func(p *model.Process) bool { return !p.Forked })
	// A program that is started by itself gets its old arguments. Only an ancestor could give it others.
	add := func(w way, startsOwn bool) {
		c.ways[id] = append(c.ways[id], w)
		if !startsOwn {
			w.isLoose = true
			c.ways[id] = append(c.ways[id], w)
		}
	}
	partial := 0
	for i, p := range ancestry {
		if command := c.commandOf(p, len(ancestry)-i); command != nil && partial < maxPartial {
			partial++
			add(c.wayThrough(command, p, lineage), i == own)
		}
	}
	add(c.wayThrough(c.whole, nil, lineage), own >= 0 && isFirst(ancestry[own]))
	return c.ways[id]
}

// wayThrough counts a lineage's occurrence anew, among the descendants of a command's process. That is nil for the
// whole command.
func (c *commands) wayThrough(command *command, top *model.Process, lineage rerun.Lineage) way {
	met, earlier := 0, 0
	for _, other := range c.occurrences[lineage.Command()] {
		if top != nil && !slices.Contains(c.ancestry(other), top) {
			continue
		}
		met++
		if c.process(other.ID).Lineage.Occurrence < lineage.Occurrence {
			earlier++
		}
	}
	lineage.Occurrence = earlier
	return way{command: command, lineage: lineage, isAmbiguous: met > 1}
}

// isFirst reports whether a process is the one that collect started.
func isFirst(p *model.Process) bool { return p.Root && p.Parent == nil }

// commandOf returns nil unless the process can be started by itself. The first process is left to the whole command.
func (c *commands) commandOf(p *model.Process, depth int) *command {
	found, isKnown := c.byProcess[p.ID]
	if isKnown {
		return found
	}
	if noted := c.process(p.ID); !p.Forked && !isFirst(p) && c.standsAlone(noted.Invocation) {
		found = &command{invocation: noted.Invocation, argv: noted.Invocation.Argv, duration: noted.Duration, depth: depth}
		// A program that has run another has no time of its own for that one.
		if p.End == model.Execed {
			found.duration = c.whole.duration
		}
	}
	c.byProcess[p.ID] = found
	return found
}

// standsAlone reports whether it is safe to start a program without its parent. It must not escape a sandbox that the
// parent put it in, and it must get the same input, or it might overwrite its results with others.
func (c *commands) standsAlone(v *proc.Invocation) bool {
	if v == nil || v.Confinement != c.confinement || !v.Executable.Remains() || !v.Directory.Remains() {
		return false
	}
	namesDescriptor := func(word string) bool {
		return strings.Contains(word, "/dev/fd/") || strings.Contains(word, "/proc/self/fd/")
	}
	return c.input.canRepeat(v) && !slices.ContainsFunc(v.Argv, namesDescriptor) &&
		!slices.ContainsFunc(v.Descriptors, c.isFedByParent)
}

// isFedByParent reports whether a descriptor beyond the standard ones may bring input that only the parent can give.
func (c *commands) isFedByParent(d proc.Descriptor) bool {
	const lastStandard = 2
	isOurs := func(ours proc.Descriptor) bool { return ours.Is(d.File) }
	return d.Number > lastStandard && d.Readable && d.Type != unix.S_IFCHR && !slices.ContainsFunc(c.descriptors, isOurs)
}
