package model

import "slices"

// A Tree gathers stacks in the form that a [Profile] has them. The zero value is empty.
type Tree struct {
	Frames []Frame
	Calls  []Call

	frames map[Frame]int32
	calls  map[Call]int32
}

// Add returns the innermost call of a stack, or for an empty stack what it would hang from.
func (t *Tree) Add(stack []Frame, cut bool) int32 {
	if t.frames == nil {
		t.frames, t.calls = map[Frame]int32{}, map[Call]int32{}
	}
	call := Outermost
	if cut {
		call = CutOff
	}
	for _, frame := range slices.Backward(stack) {
		call = intern(t.calls, &t.Calls, Call{Caller: call, Frame: intern(t.frames, &t.Frames, frame)})
	}
	return call
}

func intern[T comparable](index map[T]int32, list *[]T, value T) int32 {
	at, known := index[value]
	if !known {
		at = int32(len(*list))
		index[value], *list = at, append(*list, value)
	}
	return at
}

// ProfileOfLeaks returns what the leaks of one process tell of its heap, for a report that has no profile. Each leak is
// a site with only Live and, if it is lost, Leaked. Every site has a frame, and an actor without a name.
func ProfileOfLeaks(leaks []Leak) *Profile {
	var tree Tree
	profile := &Profile{Actors: []Owner{{Thread: true}}}
	for _, leak := range leaks {
		if len(leak.Stack) == 0 {
			leak.Stack = []Frame{{}}
		}
		site := Site{Call: tree.Add(leak.Stack, leak.StackCut), Space: leak.Space, Fingerprint: leak.Fingerprint}
		site.Live = Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		if leak.Kind == Definite || leak.Kind == Indirect {
			site.Leaked = site.Live
		}
		profile.Sites = append(profile.Sites, site)
	}
	profile.Frames, profile.Calls = tree.Frames, tree.Calls
	return profile
}

// Profiles returns a profile for each of the run's processes: its own, or failing that [ProfileOfLeaks].
func (r *Run) Profiles() []*Profile {
	leaks := map[int][]Leak{}
	for _, leak := range r.Leaks {
		leaks[leak.Process] = append(leaks[leak.Process], leak)
	}
	profiles := make([]*Profile, len(r.Processes))
	for i := range r.Processes {
		if profiles[i] = r.Processes[i].Profile; profiles[i] == nil {
			profiles[i] = ProfileOfLeaks(leaks[r.Processes[i].ID])
		}
	}
	return profiles
}

// OfUser returns the run with only the user's processes, or as it is if none is.
func (r *Run) OfUser() *Run {
	own := *r
	own.Processes = slices.DeleteFunc(slices.Clone(r.Processes), func(p Process) bool { return !p.Own })
	if len(own.Processes) == 0 {
		return r
	}
	return &own
}
