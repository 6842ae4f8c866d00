package explain

import (
	"cmp"
	"math"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/tracee/rerun"
)

const (
	// maxMisses is how many reruns that number the stack's blocks, or go by that, may follow the wrong one.
	maxMisses = 3
	// nearbyTurns is how many blocks are taken in turn, if the one that was aimed at is freed.
	nearbyTurns = 200
	// cheapAllocations is the most that a process may make for its first rerun to number the stack's blocks. That slows
	// the collector down, and is of use only if the ordinals turn out not to repeat.
	cheapAllocations = 200_000
	// maxHints is how many more reruns the debugger may ask for.
	maxHints = 2
)

// A task is the search for one leak's place of loss, over as many reruns as it takes.
type task struct {
	block rerun.LostBlock
	// ways are those that are left to try. The first is the current one.
	ways []way
	// wanted is what the next rerun is to follow.
	wanted        rerun.Wanted
	misses, hints int
	// counts is set if a rerun that goes by an ordinal is to number the stack's blocks too.
	counts bool

	// loss is the best answer so far. It is set once done is.
	loss *model.Loss
	done bool
}

func newTask(leak *model.Leak, commands *commands) *task {
	t := &task{ways: commands.waysTo(leak.Process)}
	t.counts = commands.processes[leak.Process].Allocations <= cheapAllocations
	block, isKnown := commands.process(leak.Process).Find(leak.FirstThread, leak.FirstAllocation)
	switch {
	case leak.Space != "":
		t.end("the objects of a pool are not followed")
	case !isKnown:
		t.end("the block cannot be named, since its thread came after the first 256")
	default:
		t.block = block
		t.aim()
	}
	return t
}

func (t *task) command() *command { return t.ways[0].command }

// aim starts on the current way, with the very block that the first run lost. If that run lost all the blocks of the
// stack, the first one is taken instead, which also works where threads or ordinals differ from run to run.
func (t *task) aim() {
	t.aimAtAny()
	if !t.block.Typical {
		t.aimAt(&t.block)
	}
}

func (t *task) aimAtAny() {
	t.wanted = rerun.Wanted{
		Key: t.ways[0].key, InAnyProcess: t.ways[0].isLoose, Origin: t.block.Origin, Turns: nearbyTurns,
		Spreads: t.misses > 0,
	}
}

// aimAt goes by a block's ordinal. Only the first thread keeps its number from run to run, so for any other the block
// with that ordinal is taken in every thread.
func (t *task) aimAt(block *rerun.LostBlock) {
	w := &t.wanted
	w.Ordinal, w.Counts = block.Ordinal, t.counts
	if block.Thread == 1 {
		w.Thread = 1
	} else {
		w.IsExact, w.Spreads = true, true
	}
}

// end keeps the best answer so far, and otherwise gives the reason why there is none.
func (t *task) end(reason string) {
	t.done, t.loss = true, cmp.Or(t.loss, model.UnexplainedLoss(reason))
}

// advance takes the outcome of a rerun. trouble says why the rerun did not run to its end, or is empty. caveat names a
// known difference between the runs, and continues a clause.
func (t *task) advance(o *rerun.Outcome, trouble, caveat string) {
	differs := func(loss *model.Loss) bool { return !isSamePlace(loss, o.Loss) }
	switch {
	case t.wanted.InAnyProcess && slices.ContainsFunc(o.Places, differs):
		t.end("the program does not repeat: its arguments change, and its processes lose this block in different places")
	case o.Loss != nil:
		t.takeLoss(o)
	case o.Failure != nil && trouble == "":
		t.end(describeFailure(o.Failure))
	case t.loss != nil:
		t.done = true
	case o.Lost != nil:
		t.aimAgain(o)
	case !t.widen(o):
		t.end(cmp.Or(trouble, describeAbsence(o)+caveat))
	}
}

func (t *task) takeLoss(o *rerun.Outcome) {
	if o.Loss.IsPlaced() || !t.loss.IsPlaced() {
		t.loss = o.Loss
	}
	t.done = o.Again == nil || t.hints == maxHints
	t.hints++
	t.wanted.Hint = o.Again
}

// aimAgain is for a rerun that lost a block of the stack, but not one that it followed.
func (t *task) aimAgain(o *rerun.Outcome) {
	last := t.wanted
	if !last.Counts && t.misses == 0 {
		// There is no number within the stack to go by yet. But two reruns are more alike than a run and a rerun.
		t.counts = true
		t.aimAtAny()
		t.aimAt(o.Lost)
		return
	}
	t.misses++
	t.aimAtAny()
	switch {
	case t.misses == maxMisses:
		t.end(cmp.Or(o.Doubt, "the program does not repeat: each run loses other blocks of this stack"))
	case last.IsExact && o.Lost.Ordinal == last.Ordinal:
		// Other threads had all the slots at that moment.
		t.aimAt(o.Lost)
	case t.misses == 1:
		t.wanted.Skip = o.Nth
	default:
		// Nothing names the block, so all are taken in turn. Those of other sizes need not be.
		t.wanted.Turns = math.MaxInt
		if o.Lost.Size == t.block.Size {
			t.wanted.Size = &t.block.Size
		}
	}
}

// widen moves to the next way, for a rerun that did not have the leak. It reports whether there is one.
func (t *task) widen(o *rerun.Outcome) bool {
	failed := t.ways[0]
	t.ways = t.ways[1:]
	// A looser way is of no use if the right process has been met for certain.
	if len(t.ways) > 0 && t.ways[0].isLoose && o.Met && !failed.isAmbiguous {
		t.ways = t.ways[1:]
	}
	if len(t.ways) == 0 {
		return false
	}
	t.aim()
	return true
}

func describeAbsence(o *rerun.Outcome) string {
	const prefix = "the program does not repeat: when it was run again, "
	switch {
	case !o.Met:
		return prefix + "it did not start the process that leaked"
	case !o.Scanned:
		return prefix + "it did not reach its exit"
	case !o.Offered:
		return prefix + "it did not allocate the block"
	}
	return prefix + "it did not lose the block"
}
