package recording

import (
	"slices"

	"memtrack/internal/model"
)

// profile writes the difference between two profiles of one process.
func (e *encoder) profile(before, now *model.Profile) {
	if now.Start.IsZero() {
		e.signed(0)
	} else {
		e.signed(now.Start.UnixNano())
	}
	e.signed(int64(now.Elapsed))
	e.signed(int64(now.PeakTime))
	e.frames(now.Frames[len(before.Frames):])
	e.calls(now.Calls, len(before.Calls))
	for _, module := range tail(e, before.Modules, now.Modules) {
		e.name(module.Path)
		e.name(module.BuildID)
	}
	for _, actor := range tail(e, before.Actors, now.Actors) {
		e.name(actor.Name)
		e.number(bit(actor.Thread, 1))
	}
	e.identities(before.Sites, now.Sites)
	e.figures(before.Sites, now.Sites)
	e.count(len(now.Sizes))
	for i, amount := range now.Sizes {
		old := at(before.Sizes, i)
		e.change(old.Bytes, amount.Bytes)
		e.change(old.Blocks, amount.Blocks)
	}
	var previous model.Moment
	for _, moment := range tail(e, before.Timeline, now.Timeline) {
		e.signed(int64(moment.Time - previous.Time))
		e.change(previous.Heap, moment.Heap)
		e.change(moment.Heap, moment.Highest)
		e.change(previous.Resident, moment.Resident)
		previous = moment
	}
}

// at returns list[i], or the zero value beyond the end.
func at[T any](list []T, i int) (value T) {
	if i < len(list) {
		return list[i]
	}
	return value
}

// tail writes how many leading entries of a list are unchanged and how many follow them, and returns the latter.
func tail[T comparable](e *encoder, before, now []T) []T {
	kept := 0
	for kept < min(len(before), len(now)) && before[kept] == now[kept] {
		kept++
	}
	e.count(kept)
	e.count(len(now) - kept)
	return now[kept:]
}

// choose writes and returns the indexes below count that wanted accepts.
func (e *encoder) choose(count int, wanted func(int) bool) (chosen []int) {
	for i := range count {
		if wanted(i) {
			chosen = append(chosen, i)
		}
	}
	e.count(len(chosen))
	next := 0
	for _, i := range chosen {
		e.count(i - next)
		next = i + 1
	}
	return chosen
}

// identities writes the stack, actor, space and fingerprint of each site in which one of those is new.
func (e *encoder) identities(before, now []model.Site) {
	chosen := e.choose(len(now), func(i int) bool {
		return i >= len(before) || before[i].Call != now[i].Call || before[i].Actor != now[i].Actor ||
			before[i].Space != now[i].Space || before[i].Fingerprint != now[i].Fingerprint
	})
	previous := int32(0)
	for _, i := range chosen {
		e.signed(int64(now[i].Call - previous))
		previous = now[i].Call
	}
	for _, i := range chosen {
		e.count(int(now[i].Actor))
	}
	for _, i := range chosen {
		e.name(now[i].Space)
	}
	for _, i := range chosen {
		e.name(now[i].Fingerprint)
	}
}

const figureCount = 11

func figuresOf(s *model.Site) [figureCount]*uint64 {
	return [...]*uint64{
		&s.Allocated.Bytes, &s.Allocated.Blocks, &s.Peak.Bytes, &s.Peak.Blocks, &s.Live.Bytes, &s.Live.Blocks,
		&s.Temporary.Bytes, &s.Temporary.Blocks, &s.Leaked.Bytes, &s.Leaked.Blocks, &s.Growth,
	}
}

// figures writes the amounts one site at a time, because those of one site are often equal.
func (e *encoder) figures(before, now []model.Site) {
	for _, i := range e.choose(len(now), func(i int) bool { return at(before, i) != now[i] }) {
		old := at(before, i)
		from := figuresOf(&old)
		for field, to := range figuresOf(&now[i]) {
			e.change(*from[field], *to)
		}
	}
}

// ownPeaks writes each site's OwnPeak, where that has changed.
func (e *encoder) ownPeaks(before, now []model.Site) {
	for _, i := range e.choose(len(now), func(i int) bool { return at(before, i).OwnPeak != now[i].OwnPeak }) {
		old := at(before, i).OwnPeak
		e.change(old.Bytes, now[i].OwnPeak.Bytes)
		e.change(old.Blocks, now[i].OwnPeak.Blocks)
	}
}

// cloneProfile returns a copy that later changes to p do not affect. Frames and Calls only grow, so they are shared.
func cloneProfile(p *model.Profile) *model.Profile {
	if p == nil {
		return nil
	}
	kept := *p
	kept.Sites, kept.Modules, kept.Actors = slices.Clone(p.Sites), slices.Clone(p.Modules), slices.Clone(p.Actors)
	kept.Sizes, kept.Timeline = slices.Clone(p.Sizes), slices.Clone(p.Timeline)
	return &kept
}
