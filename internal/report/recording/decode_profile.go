package recording

import (
	"errors"
	"time"
	"unsafe"

	"memtrack/internal/model"
)

const (
	// maxWeight is far more than any real stack weighs: the hooks record 512 frames, plus what is inlined into them.
	maxWeight = 1 << 16
	maxSizes  = 65
)

// A growingProfile is a profile as far as it has been read.
type growingProfile struct {
	model.Profile
	// weights has the depth of each call's stack, in which a frame with long names counts as several. Reports print every
	// stack in full, so the weight measures the memory that a stack will take there.
	weights []int32
}

func (p *growingProfile) weight(call int32) int {
	if call < 0 {
		return 0
	}
	return int(p.weights[call])
}

func (d *decoder) frames(p *growingProfile) {
	first := len(p.Frames)
	p.Frames = extend(d, p.Frames, d.count())
	frames := p.Frames[first:]
	for field := range len(frameNames(&model.Frame{})) {
		for i := range frames {
			*frameNames(&frames[i])[field] = d.name()
		}
	}
	for i := range frames {
		frames[i].Line = int(d.signed())
	}
	address := uint64(0)
	for i := range frames {
		address = d.changed(address)
		frames[i].Address = model.Address(address)
	}
	for i := range frames {
		flags := d.number()
		frames[i].Inlined, frames[i].Own = flags&inlinedFrame != 0, flags&ownFrame != 0
		frames[i].ActsFor = int(flags >> actsForShift & maxActsFor)
	}
}

func (d *decoder) calls(p *growingProfile) {
	const textPerWeight = 256
	first, count := len(p.Calls), d.count()
	p.Calls, p.weights = extend(d, p.Calls, count), extend(d, p.weights, count)
	for i := first; i < len(p.Calls) && d.err == nil; i++ {
		p.Calls[i].Caller = int32(d.within(int64(i)-int64(d.number()), int(model.CutOff), i, "a caller"))
	}
	for i := first; i < len(p.Calls) && d.err == nil; i++ {
		call := &p.Calls[i]
		call.Frame = int32(d.below(len(p.Frames), "a frame"))
		if d.err != nil {
			return
		}
		text := 0
		for _, name := range frameNames(&p.Frames[call.Frame]) {
			text += len(*name)
		}
		weight := p.weight(call.Caller) + 1 + text/textPerWeight
		p.weights[i] = int32(weight)
		if weight > maxWeight {
			d.fail(errors.New("a stack is deeper than any that can be recorded"))
		}
	}
}

// nextCall reads a call's index, stored as a difference from the previous one. It charges size for each frame of the
// call's stack.
func (d *decoder) nextCall(p *growingProfile, previous int32, size uintptr) int32 {
	call := int32(d.within(int64(previous)+d.signed(), int(model.CutOff), len(p.Calls), "a stack"))
	if d.err != nil || !d.spend(p.weight(call), size) {
		return model.Outermost
	}
	return call
}

// stacks reads the stacks of some leaks.
func (d *decoder) stacks() [][]model.Frame {
	var tree growingProfile
	d.frames(&tree)
	d.calls(&tree)
	innermost := extend(d, []int32(nil), d.count())
	call := int32(0)
	for i := range innermost {
		call = d.nextCall(&tree, call, unsafe.Sizeof(model.Frame{}))
		innermost[i] = call
	}
	stacks := extend(d, [][]model.Frame(nil), len(innermost))
	for i := range stacks {
		stacks[i], _ = tree.Stack(innermost[i])
	}
	return stacks
}

func (d *decoder) attach(leaks []model.Leak, stacks [][]model.Frame) {
	if len(leaks) != len(stacks) {
		d.fail(errors.New("its leaks and their stacks differ in number"))
		return
	}
	for i := range leaks {
		leaks[i].Stack = stacks[i]
	}
}

func (d *decoder) profile(p *growingProfile) {
	if start := d.signed(); start != 0 {
		p.Start = time.Unix(0, start)
	}
	p.Elapsed, p.PeakTime = time.Duration(d.signed()), time.Duration(d.signed())
	d.frames(p)
	d.calls(p)
	modules := newTail(d, &p.Modules)
	for i := range modules {
		modules[i] = model.Module{Path: d.name(), BuildID: d.name()}
	}
	actors := newTail(d, &p.Actors)
	for i := range actors {
		actors[i] = model.Owner{Name: d.name(), Thread: d.number()&1 != 0}
	}
	d.identities(p)
	for _, i := range d.chosen(len(p.Sites), false) {
		for _, figure := range figuresOf(&p.Sites[i]) {
			*figure = d.changed(*figure)
		}
	}
	resize(d, &p.Sizes, d.below(maxSizes+1, "a size"))
	for i := range p.Sizes {
		p.Sizes[i] = model.Amount{Bytes: d.changed(p.Sizes[i].Bytes), Blocks: d.changed(p.Sizes[i].Blocks)}
	}
	d.timeline(p)
}

func (d *decoder) ownPeaks(p *growingProfile) {
	for _, i := range d.chosen(len(p.Sites), false) {
		peak := &p.Sites[i].OwnPeak
		*peak = model.Amount{Bytes: d.changed(peak.Bytes), Blocks: d.changed(peak.Blocks)}
	}
}

// resize sets a list's length, and zeroes the added entries. It charges only for growth beyond the list's capacity.
func resize[T any](d *decoder, list *[]T, length int) {
	clear((*list)[min(length, len(*list)):])
	*list = extend(d, (*list)[:min(length, cap(*list))], length-cap(*list))
}

// newTail mirrors tail: it keeps the unchanged entries of a list, and returns the new ones for the caller to fill in.
func newTail[T any](d *decoder, list *[]T) []T {
	kept := d.below(len(*list)+1, "an entry")
	resize(d, list, kept+d.count())
	return (*list)[kept:]
}

// chosen reads ascending indexes into a list of that length. If grows is set, an index may also extend the list by one.
func (d *decoder) chosen(length int, grows bool) []int32 {
	count := d.count()
	if !grows && count > length {
		d.fail(errors.New("it refers to a site that it does not have"))
	}
	if !d.spend(count, 1) {
		return nil
	}
	var indexes []int32
	for next := 0; len(indexes) < count; next++ {
		limit := length
		if grows {
			limit = max(length, next) + 1
		}
		next += d.below(limit-next, "a site")
		if d.err != nil {
			return nil
		}
		indexes = append(indexes, int32(next))
	}
	return indexes
}

func (d *decoder) identities(p *growingProfile) {
	const perFrame = 4
	chosen := d.chosen(len(p.Sites), true)
	if len(chosen) == 0 {
		return
	}
	p.Sites = extend(d, p.Sites, int(chosen[len(chosen)-1])+1-len(p.Sites))
	if d.err != nil {
		return
	}
	call := int32(0)
	for _, i := range chosen {
		call = d.nextCall(p, call, perFrame)
		p.Sites[i].Call = call
	}
	for _, i := range chosen {
		p.Sites[i].Actor = int32(d.below(len(p.Actors), "an actor"))
	}
	for _, i := range chosen {
		p.Sites[i].Space = d.name()
	}
	for _, i := range chosen {
		p.Sites[i].Fingerprint = d.name()
	}
}

func (d *decoder) timeline(p *growingProfile) {
	var moment model.Moment
	moments := newTail(d, &p.Timeline)
	for i := range moments {
		moment.Time += time.Duration(d.signed())
		moment.Heap = d.changed(moment.Heap)
		moment.Highest = d.changed(moment.Heap)
		moment.Resident = d.changed(moment.Resident)
		moments[i] = moment
	}
}

// check looks for the damage that shows only once every chunk has been read.
func (p *growingProfile) check() error {
	for i := range p.Sites {
		if site := &p.Sites[i]; site.Call < 0 || int(site.Actor) >= len(p.Actors) {
			return errors.New("a site lacks its stack or its actor")
		}
	}
	for i := 1; i < len(p.Timeline); i++ {
		if p.Timeline[i].Time < p.Timeline[i-1].Time {
			return errors.New("a timeline runs backwards")
		}
	}
	return nil
}
