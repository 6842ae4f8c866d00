package sweep

import (
	"context"
	"slices"
	"sync"
	"time"

	"memtrack/internal/app/replay"
	"memtrack/internal/model"
	"memtrack/internal/tracee/inject"
	"memtrack/internal/tracee/rerun"
)

const (
	// A run counts as a hang after minTimeout, plus its plain time multiplied by timeoutFactor and the number of jobs
	// together. docs/error-paths.md states them.
	minTimeout    = 3 * time.Second
	timeoutFactor = 4
)

// A command is what a trial runs: the user's whole command, or one program of theirs that it starts.
type command struct {
	replay.Command
	// top is the program's process in the plain run, or nil for the whole command.
	top *model.Process

	checking   sync.Once
	worksAlone bool
}

// commands chooses what to run for a stack. It is safe for concurrent use.
type commands struct {
	Config
	// processes are those of the plain run, by their ids, and byImage by the numbers of their tracees.
	processes map[int]*model.Process
	byImage   map[uint64]*model.Process
	whole     *command
	// programs has those that are safe to start by themselves, by the id of each process that they run.
	programs map[int]*command
}

// newCommands must be called before any rerun, which may change the files that tell what is safe to start alone.
func newCommands(config Config, plain *model.Run) *commands {
	c := &commands{
		Config: config, processes: plain.ProcessesByID(), byImage: map[uint64]*model.Process{},
		whole: &command{Command: config.First.Command}, programs: map[int]*command{},
	}
	// A parent of the user's has error paths for a child that fails, so the child is never run without it.
	isInOwn := map[int]bool{}
	for i := range plain.Processes {
		p := &plain.Processes[i]
		c.byImage[p.Image], isInOwn[p.ID] = p, p.Own
		noted := config.First.Log.Process(p.Image)
		switch {
		case p.Parent != nil && isInOwn[*p.Parent]:
			c.programs[p.ID], isInOwn[p.ID] = c.programs[*p.Parent], true
		case p.Own && !p.Root && p.End == model.Exited && config.First.AllowsAlone(noted):
			c.programs[p.ID] = &command{Command: replay.CommandOf(noted), top: p}
		}
	}
	return c
}

// waysTo returns the commands that may reach a stack, narrowest first.
func (c *commands) waysTo(ctx context.Context, stack inject.Stack) []*command {
	program := c.programs[c.byImage[stack.Process].ID]
	if program == nil {
		return []*command{c.whole}
	}
	program.checking.Do(func() { program.worksAlone = c.endsAsBefore(ctx, program) })
	if !program.worksAlone {
		return []*command{c.whole}
	}
	return []*command{program, c.whole}
}

// endsAsBefore runs a program by itself, with no failure. One that needs a server or a file of its script's would
// otherwise take an error path or wait in every trial, and the failure would get the blame.
func (c *commands) endsAsBefore(ctx context.Context, program *command) bool {
	run, _, err := c.run(ctx, program, &inject.Plan{Survey: &inject.Survey{}})
	if err != nil {
		return false
	}
	root := run.Root()
	return root.Status != nil && program.top.Status != nil && *root.Status == *program.top.Status
}

// run runs a command once, within its time limit. The run is nil if the command could not be started.
func (c *commands) run(ctx context.Context, what *command, plan *inject.Plan) (*model.Run, *rerun.Log, error) {
	limits := c.Options.Sweep
	timeout := limits.Timeout
	if timeout == 0 {
		timeout = minTimeout + time.Duration(timeoutFactor+max(limits.Jobs, 1))*what.Duration
	}
	ctx, cancel := replay.WithAwakeTimeout(ctx, timeout)
	defer cancel()
	program, err := c.First.Prepare(what.Command, false)
	if err != nil {
		return nil, nil, err
	}
	defer program.Close()
	log := rerun.NewLog()
	run, err := c.Runner.Check(ctx, program, log, plan)
	return run, log, err
}

// has reports whether a command runs a process of the plain run.
func (c *commands) has(what *command, p *model.Process) bool {
	return what.top == nil || slices.Contains(replay.Ancestry(c.processes, p), what.top)
}
