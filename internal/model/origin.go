package model

import (
	"cmp"
	"slices"
)

const (
	// MaxCallers is the most callers by which origins can be told apart.
	MaxCallers = 4
	// maxExtraCallers is how many more callers an origin gets if its frames have no function names.
	maxExtraCallers = 2
)

// An Origin is the sites of a profile that [Blame] puts on the same source line. It is a row of `collect top`.
type Origin struct {
	// Key is the same for this origin in each later profile of the process.
	Key string
	// Frames holds the blamed frame, and then the callers that tell this origin from others.
	Frames []Frame
	// Site has the space, and the sums of the sites.
	Site
	// Stacks has the distinct stacks, with the most live bytes first.
	Stacks []OriginStack
}

// An OriginStack is the sites of an origin that have the same stack.
type OriginStack struct {
	// Site has the innermost call, and the sums of the sites.
	*Site

	profile *Profile
	blamed  int32
}

// Frames returns the stack, the index of its blamed frame, and whether outer frames are missing.
func (s *OriginStack) Frames() (stack []Frame, blamed int, cut bool) {
	stack, cut = s.profile.Stack(s.Call)
	return stack, s.profile.distance(s.Call, s.blamed), cut
}

// Origins groups the sites by their blamed frame and that many of its callers, with the most live bytes first.
func (p *Profile) Origins(callers int) []Origin {
	var origins []Origin
	var blamer CallBlamer
	index := map[string]int{}
	byStack := func(s *Site) (StackKey, bool) {
		return StackKey{s.Call, s.Space}, s.Live.Blocks > 0 || s.Allocated.Blocks > 0
	}
	sums := SumSites(p.Sites, byStack, nil)
	for i := range sums {
		sum := &sums[i]
		stack := OriginStack{Site: &sum.Site, profile: p, blamed: blamer.Call(p, sum.Key.Call)}
		stack.Call = sum.Key.Call
		frames := p.originFrames(stack.blamed, callers)
		key := sum.Key.Space
		for i := range frames {
			key += "\x00" + frames[i].LineKey()
		}
		at, known := index[key]
		if !known {
			at = len(origins)
			index[key] = at
			origins = append(origins, Origin{Key: key, Frames: frames, Site: Site{Space: sum.Key.Space}})
		}
		origins[at].Add(stack.Site)
		origins[at].Stacks = append(origins[at].Stacks, stack)
	}
	for i := range origins {
		slices.SortStableFunc(origins[i].Stacks, func(a, b OriginStack) int { return largestFirst(a.Site, b.Site) })
	}
	slices.SortFunc(origins, func(a, b Origin) int {
		return cmp.Or(largestFirst(&a.Site, &b.Site), cmp.Compare(a.Key, b.Key))
	})
	return origins
}

func largestFirst(a, b *Site) int {
	return cmp.Or(cmp.Compare(b.Live.Bytes, a.Live.Bytes), cmp.Compare(b.Allocated.Bytes, a.Allocated.Bytes))
}

// originFrames returns the frame of a call and of that many callers. A frame with no function name may be a wrapper
// that cannot be recognised, so each such frame at the start adds one more caller.
func (p *Profile) originFrames(call int32, callers int) (frames []Frame) {
	for extra := 0; call >= 0 && len(frames) <= callers+extra; call = p.Calls[call].Caller {
		frame := p.Frames[p.Calls[call].Frame]
		if frame.Function == "" && extra == len(frames) && extra < maxExtraCallers {
			extra++
		}
		frames = append(frames, frame)
	}
	return frames
}

// distance counts the steps from a call to outer, which must be that call or one of its callers.
func (p *Profile) distance(call, outer int32) (steps int) {
	for ; call != outer; call = p.Calls[call].Caller {
		steps++
	}
	return steps
}
