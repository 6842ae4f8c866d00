package explain

import (
	"cmp"
	"math"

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

// A quest is the search for one leak's place of loss, over as many reruns as it takes.
type quest struct {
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

func newQuest(leak *model.Leak, commands *commands) *quest {
	q := &quest{ways: commands.waysTo(leak.Process)}
	q.counts = commands.processes[leak.Process].Allocations <= cheapAllocations
	block, isKnown := commands.process(leak.Process).Find(leak.FirstThread, leak.FirstAllocation)
	switch {
	case leak.Space != "":
		q.end("the objects of a pool are not followed")
	case !isKnown:
		q.end("the block cannot be named, since its thread came after the first 256")
	default:
		q.block = block
		q.aim()
	}
	return q
}

func (q *quest) command() *command { return q.ways[0].command }

// aim starts on the current way, with the very block that the first run lost. If that run lost all the blocks of the
// stack, the first one is taken instead, which also works where threads or ordinals differ from run to run.
func (q *quest) aim() {
	q.aimAtAny()
	if !q.block.Typical {
		q.aimAt(&q.block)
	}
}

func (q *quest) aimAtAny() {
	q.wanted = rerun.Wanted{
		Lineage: q.ways[0].lineage, InAnyProcess: q.ways[0].isLoose, Origin: q.block.Origin, Turns: nearbyTurns,
		Spreads: q.misses > 0,
	}
}

// aimAt goes by a block's ordinal. Only the first thread keeps its number from run to run, so for any other the block
// with that ordinal is taken in every thread.
func (q *quest) aimAt(block *rerun.LostBlock) {
	w := &q.wanted
	w.Ordinal, w.Counts = block.Ordinal, q.counts
	if block.Thread == 1 {
		w.Thread = 1
	} else {
		w.IsExact, w.Spreads = true, true
	}
}

// end keeps the best answer so far, and otherwise gives the reason why there is none.
func (q *quest) end(reason string) {
	q.done, q.loss = true, cmp.Or(q.loss, unexplained(reason))
}

// advance takes the outcome of a rerun. trouble says why the rerun did not run to its end, or is empty. caveat names a
// known difference between the runs, and continues a clause.
func (q *quest) advance(o *rerun.Outcome, trouble, caveat string) {
	switch {
	case o.Loss != nil:
		q.takeLoss(o)
	case o.Failure != nil && trouble == "":
		q.end(describeFailure(o.Failure))
	case q.loss != nil:
		q.done = true
	case o.Lost != nil:
		q.aimAgain(o)
	case !q.widen(o):
		q.end(cmp.Or(trouble, describeAbsence(o)+caveat))
	}
}

func (q *quest) takeLoss(o *rerun.Outcome) {
	if o.Loss.IsPlaced() || !q.loss.IsPlaced() {
		q.loss = o.Loss
	}
	q.done = o.Again == nil || q.hints == maxHints
	q.hints++
	q.wanted.Hint = o.Again
}

// aimAgain is for a rerun that lost a block of the stack, but not one that it followed.
func (q *quest) aimAgain(o *rerun.Outcome) {
	last := q.wanted
	if !last.Counts && q.misses == 0 {
		// There is no number within the stack to go by yet. But two reruns are more alike than a run and a rerun.
		q.counts = true
		q.aimAtAny()
		q.aimAt(o.Lost)
		return
	}
	q.misses++
	q.aimAtAny()
	switch {
	case q.misses == maxMisses:
		q.end(cmp.Or(o.Doubt, "the program does not repeat: each run loses other blocks of this stack"))
	case last.IsExact && o.Lost.Ordinal == last.Ordinal:
		// Other threads had all the slots at that moment.
		q.aimAt(o.Lost)
	case q.misses == 1:
		q.wanted.Skip = o.Nth
	default:
		// Nothing names the block, so all are taken in turn. Those of other sizes need not be.
		q.wanted.Turns = math.MaxInt
		if o.Lost.Size == q.block.Size {
			q.wanted.Size = &q.block.Size
		}
	}
}

// widen moves to the next way, for a rerun that did not have the leak. It reports whether there is one.
func (q *quest) widen(o *rerun.Outcome) bool {
	failed := q.ways[0]
	q.ways = q.ways[1:]
	// A looser way is of no use if the right process has been met for certain.
	if len(q.ways) > 0 && q.ways[0].isLoose && o.Met && !failed.isAmbiguous {
		q.ways = q.ways[1:]
	}
	if len(q.ways) == 0 {
		return false
	}
	q.aim()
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
