package model

import (
	"slices"

	"memtrack/internal/base/lists"
)

// A Tree collects stacks in the form in which a [Profile] has them. The zero value is empty.
type Tree struct {
	Frames []Frame
	Calls  []Call

	frames map[Frame]int32
	calls  map[Call]int32
}

// Add adds a stack, and returns its innermost call. For an empty stack that is Outermost or CutOff.
func (t *Tree) Add(stack []Frame, cut bool) int32 {
	if t.frames == nil {
		t.frames, t.calls = map[Frame]int32{}, map[Call]int32{}
	}
	call := Outermost
	if cut {
		call = CutOff
	}
	for _, frame := range slices.Backward(stack) {
		call = lists.Intern(t.calls, &t.Calls, Call{Caller: call, Frame: lists.Intern(t.frames, &t.Frames, frame)})
	}
	return call
}

// ProfileOfLeaks makes a profile from the leaks of one process, for a report that has none. Each leak becomes a site
// that has only Live and, if the leak is lost, Leaked. Every site has at least one frame, and an unnamed actor.
func ProfileOfLeaks(leaks []Leak) *Profile {
	var tree Tree
	profile := &Profile{Actors: []Owner{{Thread: true}}}
	for _, leak := range leaks {
		if len(leak.Stack) == 0 {
			leak.Stack = []Frame{{}}
		}
		site := Site{Call: tree.Add(leak.Stack, leak.StackCut), Space: leak.Space, Fingerprint: leak.Fingerprint}
		site.Live = Amount{Bytes: leak.Bytes, Blocks: leak.Blocks}
		if leak.Kind.IsLost() {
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
		profiles[i] = r.Processes[i].Profile
		if profiles[i] == nil {
			profiles[i] = ProfileOfLeaks(leaks[r.Processes[i].ID])
		}
	}
	return profiles
}

// OfUser returns the run with only the user's processes, or unchanged if no process is the user's.
func (r *Run) OfUser() *Run {
	own := *r
	own.Processes = slices.DeleteFunc(slices.Clone(r.Processes), func(p Process) bool { return !p.Own })
	if len(own.Processes) == 0 {
		return r
	}
	return &own
}
