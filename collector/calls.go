package collector

import (
	"slices"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/policy"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A callTable names the stacks of an image for its profiles. It keeps what it has named, so a later profile costs only
// its new stacks.
type callTable struct {
	frames []model.Frame
	calls  []model.Call
	marker *policy.Marker

	// placed gives the frames of an address: the innermost and those that it is inlined into follow each other.
	placed           map[codePlace]frameRange
	allocationFrames [wire.Functions]frameRange
	// callees finds a call by its caller: each has a list of its first few, and crowded has the rest and the outermost.
	callees []callees
	crowded map[model.Call]int32
	ofNode  []nodeCall
}

type codePlace struct {
	object  *symbol.Object
	address uint64
}

// callees has numbers of calls, or 0 at the end of a list, since call 0 is an outermost one.
type callees struct{ first, nextOfCaller int32 }

type frameRange struct{ from, to int32 }

type nodeCall struct {
	call int32
	// depth is 0 until the node has been named, and stops counting beyond startDepth.
	depth uint8
}

// startDepth is the depth from which a stack loses the same start frames as its caller's does.
const startDepth = 4

func (im *image) callTable() *callTable {
	im.awaitRecording()
	if im.calls == nil {
		im.calls = &callTable{
			marker: im.collector.policy.NewMarker(im.executable(), im.ofRoot),
			placed: map[codePlace]frameRange{}, crowded: map[model.Call]int32{},
		}
	}
	return im.calls
}

// callOf returns a number that is equal for the sites with equal stacks.
func (n *namer) callOf(site uint32) int32 {
	node, function := n.books.Sites().Stack(site)
	return n.callTable().callOf(n.stackReader, node, function)
}

func (t *callTable) callOf(r *stackReader, node stacks.Node, function uint32) int32 {
	if missing := r.tree.Len() - len(t.ofNode); missing > 0 {
		t.ofNode = append(t.ofNode, make([]nodeCall, missing)...)
		t.calls, t.callees = slices.Grow(t.calls, missing), slices.Grow(t.callees, missing)
	}
	call := t.name(r, node).call
	if function == wire.FunctionTrackAlloc && call >= 0 && isHeaderFrame(&t.frames[t.calls[call].Frame]) {
		call = t.calls[call].Caller
	}
	if t.allocationFrames[function].to == 0 {
		t.allocationFrames[function] = t.addFrames([]model.Frame{r.allocationFrame(function)})
	}
	return t.extend(call, t.allocationFrames[function])
}

func (t *callTable) name(r *stackReader, node stacks.Node) nodeCall {
	own, outside, isFrame := r.tree.Caller(node)
	if !isFrame || t.ofNode[node].depth > 0 {
		return t.ofNode[node]
	}
	named := t.name(r, outside)
	if named.depth < startDepth {
		frames, cut := r.framesOf(node)
		if named.call, named.depth = model.Outermost, named.depth+1; cut {
			named.call = model.CutOff
		}
		for i := len(frames) - 1; i >= 0; i-- {
			named.call = t.extend(named.call, t.framesAt(r, frames[i]))
		}
	} else if !r.isHook(own) {
		named.call = t.extend(named.call, t.framesAt(r, own))
	}
	t.ofNode[node] = named
	return named
}

func (t *callTable) framesAt(r *stackReader, frame stacks.Frame) frameRange {
	var place codePlace
	place.object, place.address = r.locate(frame)
	known, isKnown := t.placed[place]
	if !isKnown {
		known = t.addFrames(r.functionsAt(frame, true))
		t.placed[place] = known
	}
	return known
}

func (t *callTable) addFrames(frames []model.Frame) frameRange {
	for i := range frames {
		t.marker.AddFrame(&frames[i])
	}
	t.frames = append(t.frames, frames...)
	return frameRange{int32(len(t.frames) - len(frames)), int32(len(t.frames))}
}

func (t *callTable) extend(caller int32, frames frameRange) int32 {
	for frame := frames.to - 1; frame >= frames.from; frame-- {
		caller = t.number(model.Call{Caller: caller, Frame: frame})
	}
	return caller
}

func (t *callTable) number(call model.Call) int32 {
	const maxList = 8
	number, listed := int32(len(t.calls)), maxList
	var links callees
	if call.Caller >= 0 {
		listed = 0
		for other := t.callees[call.Caller].first; other != 0; other = t.callees[other].nextOfCaller {
			if listed++; t.calls[other] == call {
				return other
			}
		}
	}
	if listed < maxList {
		links.nextOfCaller, t.callees[call.Caller].first = t.callees[call.Caller].first, number
	} else if other, known := t.crowded[call]; known {
		return other
	} else {
		t.crowded[call] = number
	}
	t.calls, t.callees = append(t.calls, call), append(t.callees, links)
	t.marker.AddCall(call)
	return number
}
