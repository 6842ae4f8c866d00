package live

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// Largest returns a smaller profile in which every origin has the same sums. Only the stacks that are among the count
// largest by some measure stay whole. Its indexes are its own, and it tells no threads or actors apart.
func Largest(p *model.Profile, count int) *model.Profile {
	type siteKey struct {
		call  int32
		space string
	}
	small := *p
	small.Frames, small.Calls, small.Sites, small.Actors = nil, nil, nil, nil
	frames, calls, sites := map[int32]int32{}, map[model.Call]int32{}, map[siteKey]int{}
	var copyCall func(call int32, depth int) int32
	copyCall = func(call int32, depth int) int32 {
		if call < 0 {
			return call
		} else if depth == 0 {
			return model.CutOff
		}
		frame := p.Calls[call].Frame
		if _, known := frames[frame]; !known {
			frames[frame], small.Frames = int32(len(small.Frames)), append(small.Frames, p.Frames[frame])
		}
		copied := model.Call{Frame: frames[frame], Caller: copyCall(p.Calls[call].Caller, depth-1)}
		if _, known := calls[copied]; !known {
			calls[copied], small.Calls = int32(len(small.Calls)), append(small.Calls, copied)
		}
		return calls[copied]
	}
	whole, depthOf := largestCalls(p, count), report.OriginDepths(p)
	for _, site := range p.Sites {
		depth := math.MaxInt
		if !whole[site.Call] {
			depth = depthOf(site.Call)
		}
		key := siteKey{copyCall(site.Call, depth), site.Space}
		if _, known := sites[key]; !known {
			sites[key], small.Sites = len(small.Sites), append(small.Sites, model.Site{Call: key.call, Space: key.space})
		}
		sum := &small.Sites[sites[key]]
		sum.Allocated.Add(site.Allocated)
		sum.Peak.Add(site.Peak)
		sum.Live.Add(site.Live)
		sum.Temporary.Add(site.Temporary)
		sum.Leaked.Add(site.Leaked)
		sum.Growth += site.Growth
	}
	return &small
}

func largestCalls(p *model.Profile, count int) map[int32]bool {
	kept := map[int32]bool{}
	for _, measure := range []func(*model.Site) uint64{
		func(s *model.Site) uint64 { return s.Live.Bytes },
		func(s *model.Site) uint64 { return s.Allocated.Bytes },
		func(s *model.Site) uint64 { return s.Growth },
	} {
		sums := map[int32]uint64{}
		for i := range p.Sites {
			if value := measure(&p.Sites[i]); value > 0 {
				sums[p.Sites[i].Call] += value
			}
		}
		calls := slices.SortedFunc(maps.Keys(sums), func(a, b int32) int { return cmp.Or(cmp.Compare(sums[b], sums[a]), cmp.Compare(a, b)) })
		for _, call := range calls[:min(count, len(calls))] {
			kept[call] = true
		}
	}
	return kept
}
