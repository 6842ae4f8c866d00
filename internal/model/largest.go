package model

import (
	"cmp"
	"math"
	"slices"

	"memtrack/internal/base/lists"
)

// Largest returns a smaller profile in which every origin has the same sums. Only the stacks that are among the count
// largest by some measure stay whole; the others keep just the frames that identify their origin. The result has its
// own indexes, and does not tell threads or actors apart.
func (p *Profile) Largest(count int) *Profile {
	small := *p
	small.Frames, small.Calls, small.Sites, small.Actors = nil, nil, nil, nil
	frames, calls := map[int32]int32{}, map[Call]int32{}
	var copyCall func(call int32, depth int) int32
	copyCall = func(call int32, depth int) int32 {
		if call < 0 {
			return call
		} else if depth == 0 {
			return CutOff
		}
		frame := p.Calls[call].Frame
		if _, known := frames[frame]; !known {
			frames[frame] = int32(len(small.Frames))
			small.Frames = append(small.Frames, p.Frames[frame])
		}
		caller := copyCall(p.Calls[call].Caller, depth-1)
		return lists.Intern(calls, &small.Calls, Call{Frame: frames[frame], Caller: caller})
	}
	var blamer CallBlamer
	whole := p.largestCalls(count)
	byCopiedStack := func(s *Site) (StackKey, bool) {
		depth := math.MaxInt
		if !whole[s.Call] {
			blamed := blamer.Call(p, s.Call)
			depth = p.distance(s.Call, blamed) + len(p.originFrames(blamed, MaxCallers))
		}
		return StackKey{copyCall(s.Call, depth), s.Space}, true
	}
	sums := SumSites(p.Sites, byCopiedStack, nil)
	small.Sites = slices.Grow(small.Sites, len(sums))
	for _, sum := range sums {
		sum.Call, sum.Space = sum.Key.Call, sum.Key.Space
		small.Sites = append(small.Sites, sum.Site)
	}
	return &small
}

// largestCalls returns the stacks that are among the count largest by live bytes, allocated bytes or growth.
func (p *Profile) largestCalls(count int) map[int32]bool {
	type weighted struct {
		call   int32
		weight uint64
	}
	kept := map[int32]bool{}
	sums := SumSites(p.Sites, func(s *Site) (int32, bool) { return s.Call, true }, nil)
	for _, measure := range []func(*Site) uint64{
		func(s *Site) uint64 { return s.Live.Bytes },
		func(s *Site) uint64 { return s.Allocated.Bytes },
		func(s *Site) uint64 { return s.Growth },
	} {
		var stacks []weighted
		for i := range sums {
			if weight := measure(&sums[i].Site); weight > 0 {
				stacks = append(stacks, weighted{sums[i].Key, weight})
			}
		}
		slices.SortFunc(stacks, func(a, b weighted) int {
			return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.call, b.call))
		})
		for _, stack := range stacks[:min(count, len(stacks))] {
			kept[stack.call] = true
		}
	}
	return kept
}
