package explain

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/report/view"
	"memtrack/internal/tracee/rerun"
)

// A leakID names a definite leak by its first block. Unlike the leak's address, it outlasts a copy and a sort.
type leakID struct {
	process, thread int
	ordinal         uint64
	// caller tells apart the threads that have no numbers.
	caller model.Address
}

func idOf(leak *model.Leak) leakID {
	id := leakID{process: leak.Process, thread: leak.FirstThread, ordinal: leak.FirstAllocation}
	for _, frame := range leak.Stack {
		id.caller += frame.Address
	}
	return id
}

// A plan says which leaks are followed, and which get the answers.
type plan struct {
	run *model.Run
	// quests are in order of importance.
	quests []*quest
	// own has the quest of each leak that is followed, or that has the same stack as one that is. shared has that of
	// the entry of each other leak.
	own, shared map[leakID]*quest
}

// newPlan follows one leak of each entry of the report. A baseline tells stacks apart that an entry joins, so with a
// baseline the other stacks are followed too, after those.
func newPlan(run *model.Run, rules *policy.Policy, commands *commands) *plan {
	p := &plan{run: run, own: map[leakID]*quest{}, shared: map[leakID]*quest{}}
	var later []*quest
	for _, entry := range view.Entries(rules.ToExplain(run), func(*model.Leak) bool { return true }) {
		var first *quest
		byStack := map[rerun.Stack]*quest{}
		for _, leak := range entry.Leaks {
			block, isKnown := firstBlock(commands.process(leak.Process), leak)
			q := byStack[block.Stack]
			switch {
			case q != nil:
			case first == nil:
				q = newQuest(leak, block, isKnown, commands)
				first, p.quests = q, append(p.quests, q)
			case rules.HasBaseline() && isKnown:
				q = newQuest(leak, block, isKnown, commands)
				later = append(later, q)
			}
			p.shared[idOf(leak)] = first
			if q != nil {
				byStack[block.Stack], p.own[idOf(leak)] = q, q
			}
		}
	}
	p.quests = append(p.quests, later...)
	return p
}

// firstBlock finds a leak's earliest block in the log of its process.
func firstBlock(process rerun.Process, leak *model.Leak) (rerun.LostBlock, bool) {
	at := slices.IndexFunc(process.Lost, func(block rerun.LostBlock) bool {
		return block.Ordinal == leak.FirstAllocation && block.Thread == leak.FirstThread
	})
	if at < 0 {
		return rerun.LostBlock{}, false
	}
	return process.Lost[at], true
}

// settle gives the leaks their own answers, and returns those of their entries.
func (p *plan) settle() map[leakID]*model.Loss {
	for i := range p.run.Leaks {
		if leak := &p.run.Leaks[i]; leak.Kind == model.Definite && p.own[idOf(leak)] != nil {
			leak.LostAt = p.own[idOf(leak)].loss
		}
	}
	shown := map[leakID]*model.Loss{}
	for id, q := range p.shared {
		shown[id] = q.loss
	}
	return shown
}
