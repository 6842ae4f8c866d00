package fingerprint

import "memtrack/internal/model"

// An Index gives the stacks of a growing profile the fingerprints that [Calls] would. It names each frame once, and
// links each call to the next one of the same rank, so that a fingerprint takes no walk of the whole stack.
type Index struct {
	// frames and calls have the same indexes as the profile's.
	frames []rankedName
	calls  []link
}

type rankedName struct {
	rank model.Rank
	name string
}

// A link holds a stack's innermost frame of the highest rank. The next frame of that rank is in the link of the call
// rest, which is negative if there is no such frame.
type link struct{ frame, rest int32 }

// AddFrame adds the profile's next frame, with the rank of its owner.
func (x *Index) AddFrame(frame *model.Frame, whose model.Rank) {
	x.frames = append(x.frames, rankedName{rankOf(frame, whose), Name(frame)})
}

// AddCall adds the profile's next call.
func (x *Index) AddCall(call model.Call) {
	added := link{call.Frame, -1}
	if call.Caller >= 0 {
		outer := x.calls[call.Caller]
		switch frame, next := &x.frames[call.Frame], &x.frames[outer.frame]; {
		case next.rank > frame.rank, *next == *frame: // A recursion is one link, however deep it is.
			added = outer
		case next.rank == frame.rank:
			added.rest = call.Caller
		}
	}
	x.calls = append(x.calls, added)
}

// Fingerprint returns the fingerprint of the stack that starts at a call.
func (x *Index) Fingerprint(call int32) string {
	return OfCalls(pick(func(yield func(Call) bool) {
		for ; call >= 0; call = x.calls[call].rest {
			if frame := x.frames[x.calls[call].frame]; frame.rank == model.RankHook || !yield(Call{Name: frame.name}) {
				return
			}
		}
	}))
}
