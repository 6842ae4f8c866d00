package live

import (
	"cmp"
	"maps"
	"slices"

	"memtrack/internal/model"
)

// Largest returns a profile with only the stacks that are among the count largest by some measure. Its indexes are
// its own.
func Largest(p *model.Profile, count int) *model.Profile {
	kept := map[int32]bool{}
	for _, measure := range []func(*model.Site) uint64{
		func(s *model.Site) uint64 { return s.Live.Bytes },
		func(s *model.Site) uint64 { return s.Live.Blocks },
		func(s *model.Site) uint64 { return s.Allocated.Bytes },
		func(s *model.Site) uint64 { return s.Allocated.Blocks },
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
	small := *p
	small.Frames, small.Calls, small.Sites = nil, nil, nil
	calls, frames := map[int32]int32{}, map[int32]int32{}
	var copyCall func(call int32) int32
	copyCall = func(call int32) int32 {
		if call < 0 {
			return call
		}
		if _, known := calls[call]; !known {
			caller, frame := copyCall(p.Calls[call].Caller), p.Calls[call].Frame
			if _, known := frames[frame]; !known {
				frames[frame], small.Frames = int32(len(small.Frames)), append(small.Frames, p.Frames[frame])
			}
			calls[call], small.Calls = int32(len(small.Calls)), append(small.Calls, model.Call{Caller: caller, Frame: frames[frame]})
		}
		return calls[call]
	}
	for _, site := range p.Sites {
		if kept[site.Call] {
			site.Call = copyCall(site.Call)
			small.Sites = append(small.Sites, site)
		}
	}
	return &small
}
