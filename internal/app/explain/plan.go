package explain

import (
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/report/view"
	"memtrack/internal/tracee/rerun"
)

const (
	// maxHistories is how many histories of one entry are followed, unless a baseline needs them all.
	maxHistories = 8
	// maxProcesses is in how many different processes one history is followed.
	maxProcesses = 3
)

// A leakID names a definite leak by its first block. Unlike the leak's address, it holds for a copy of the run.
type leakID struct {
	process, thread int
	ordinal         uint64
	// frames tells apart the blocks of threads that have no numbers.
	frames model.Address
}

func idOf(leak *model.Leak) leakID {
	id := leakID{process: leak.Process, thread: leak.FirstThread, ordinal: leak.FirstAllocation}
	for _, frame := range leak.Stack {
		id.frames += frame.Address
	}
	return id
}

// A history is the leaks of an entry that most likely went the same way; see [view.HistoryKey]. One block stands for
// all of them in one process, and in the others that were started in the same way.
type history struct {
	leaks []*model.Leak
	// tasks is empty if the history is not followed.
	tasks     []*task
	byProcess map[start]*task
}

// A plan says which leaks are followed, and which get the answers.
type plan struct {
	commands *commands
	// starts remembers the results of startOf, by process.
	starts    map[int]start
	histories []*history
	// tasks are in order of importance: one for each entry, then those for their other histories and processes.
	tasks []*task
}

func newPlan(job Job, commands *commands) *plan {
	p := &plan{commands: commands, starts: map[int]start{}}
	var later, last []*task
	for _, entry := range view.Entries(job.Wanted, func(*model.Leak) bool { return true }) {
		for i, part := range entry.Split(view.HistoryKey) {
			h := &history{leaks: part.Leaks, byProcess: map[start]*task{}}
			p.histories = append(p.histories, h)
			if i >= maxHistories && !job.FollowsAll {
				continue
			}
			p.addTasks(h)
			if i == 0 {
				p.tasks = append(p.tasks, h.tasks[0])
			} else {
				later = append(later, h.tasks[0])
			}
			last = append(last, h.tasks[1:]...)
		}
	}
	p.tasks = slices.Concat(p.tasks, later, last)
	return p
}

// A start is equal for processes that had the same arguments and input, as far as that is known.
type start struct {
	key                           rerun.ProcessKey
	directory, environment, files string
	stdin                         proc.Descriptor
}

func (p *plan) startOf(leak *model.Leak) start {
	s, isKnown := p.starts[leak.Process]
	if isKnown {
		return s
	}
	s.key = p.commands.process(leak.Process).Key
	s.key.Occurrence = 0
	for _, ancestor := range p.commands.ancestry(p.commands.processes[leak.Process]) {
		if noted := p.commands.process(ancestor.ID); noted.Invocation != nil {
			v := noted.Invocation
			s.directory, s.environment = v.Directory.Path, strings.Join(v.Environment(), "\x00")
			s.files, s.stdin = fmt.Sprint(noted.FilesAtStart), v.Stdin()
			break
		}
	}
	p.starts[leak.Process] = s
	return s
}

func (p *plan) addTasks(h *history) {
	for _, leak := range h.leaks {
		if process := p.startOf(leak); h.byProcess[process] == nil && len(h.tasks) < maxProcesses {
			h.byProcess[process] = newTask(leak, p.commands)
			h.tasks = append(h.tasks, h.byProcess[process])
		}
	}
}

// settle gives the leaks of the run their answers.
func (p *plan) settle(run *model.Run) {
	answers := map[leakID]*model.Loss{}
	for _, h := range p.histories {
		common := h.commonLoss()
		for _, leak := range h.leaks {
			answers[idOf(leak)] = common
			if t := h.byProcess[p.startOf(leak)]; t != nil {
				answers[idOf(leak)] = t.loss
			}
		}
	}
	for i := range run.Leaks {
		if leak := &run.Leaks[i]; leak.Kind == model.Definite {
			leak.LostAt = answers[idOf(leak)]
		}
	}
}

// commonLoss is the answer for the processes that were not followed. Those that were must not disagree.
func (h *history) commonLoss() *model.Loss {
	if len(h.tasks) == 0 {
		return model.UnexplainedLoss(
			fmt.Sprintf("--explain follows one leak in at most %d tests or stacks", maxHistories))
	}
	common := h.tasks[0].loss
	for _, t := range h.tasks[1:] {
		switch {
		case !common.IsPlaced():
			common = t.loss
		case t.loss.IsPlaced() && !isSamePlace(common, t.loss):
			return model.UnexplainedLoss(
				fmt.Sprintf("other processes lost it in different places, and only %d are followed",
					maxProcesses))
		}
	}
	return common
}

func isSamePlace(a, b *model.Loss) bool {
	return a.How == b.How &&
		slices.EqualFunc(a.Stack, b.Stack, func(x, y model.Frame) bool { return view.FrameKey(x) == view.FrameKey(y) })
}
