package explain

import (
	"fmt"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy"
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
// all of them in one process, and in the other occurrences of its command line.
type history struct {
	leaks []*model.Leak
	// quests is empty if the history is not followed.
	quests    []*quest
	byProcess map[rerun.Lineage]*quest
}

// A plan says which leaks are followed, and which get the answers.
type plan struct {
	commands  *commands
	histories []*history
	// quests are in order of importance: one for each entry, then those for their other histories and processes.
	quests []*quest
}

func newPlan(run *model.Run, rules *policy.Policy, commands *commands) *plan {
	p := &plan{commands: commands}
	var later, last []*quest
	for _, entry := range view.Entries(rules.ToExplain(run), func(*model.Leak) bool { return true }) {
		for i, part := range entry.Split(view.HistoryKey) {
			h := &history{leaks: part.Leaks, byProcess: map[rerun.Lineage]*quest{}}
			p.histories = append(p.histories, h)
			if i >= maxHistories && !rules.HasBaseline() {
				continue
			}
			p.addQuests(h)
			if i == 0 {
				p.quests = append(p.quests, h.quests[0])
			} else {
				later = append(later, h.quests[0])
			}
			last = append(last, h.quests[1:]...)
		}
	}
	p.quests = slices.Concat(p.quests, later, last)
	return p
}

func (p *plan) processOf(leak *model.Leak) rerun.Lineage {
	lineage := p.commands.process(leak.Process).Lineage
	lineage.Occurrence = 0
	return lineage
}

func (p *plan) addQuests(h *history) {
	for _, leak := range h.leaks {
		if process := p.processOf(leak); h.byProcess[process] == nil && len(h.quests) < maxProcesses {
			h.byProcess[process] = newQuest(leak, p.commands)
			h.quests = append(h.quests, h.byProcess[process])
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
			if q := h.byProcess[p.processOf(leak)]; q != nil {
				answers[idOf(leak)] = q.loss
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
	if len(h.quests) == 0 {
		return unexplained(fmt.Sprintf("--explain follows one leak in at most %d tests or stacks", maxHistories))
	}
	common := h.quests[0].loss
	for _, q := range h.quests[1:] {
		switch {
		case !common.IsPlaced():
			common = q.loss
		case q.loss.IsPlaced() && !isSamePlace(common, q.loss):
			return unexplained(fmt.Sprintf("other processes lost it in different places, and only %d are followed",
				maxProcesses))
		}
	}
	return common
}

func isSamePlace(a, b *model.Loss) bool {
	return a.How == b.How &&
		slices.EqualFunc(a.Stack, b.Stack, func(x, y model.Frame) bool { return view.FrameKey(x) == view.FrameKey(y) })
}

func unexplained(reason string) *model.Loss {
	return &model.Loss{How: model.Unexplained, Reason: reason}
}
