package analysis

import (
	"slices"
	"sync"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A Marker is told of each frame and call as a [CallTable] adds it. It marks the user's frames, and fingerprints calls.
type Marker interface {
	AddFrame(frame *model.Frame)
	AddCall(call model.Call)
	Fingerprint(call int32) string
}

// A CallTable holds the symbolized stacks of one process as a tree of calls, which is how a profile has them. It only
// grows, so a later profile pays only for its new stacks.
type CallTable struct {
	mu     sync.Mutex // Guards the rest, since a recording is symbolized in the background.
	marker Marker
	frames []model.Frame
	calls  []model.Call
	// sites has the call and fingerprint of each site that a profile has had.
	sites []symbolizedSite

	// framesAt gives the frames of an address: the innermost function, and those that it is inlined into.
	framesAt map[codeAddress]frameRange
	// allocationFrames has a frame for each value of ActsFor that an allocation function has had.
	allocationFrames map[allocationKey]frameRange
	// A call is found through its caller's list of callees. A list has only the first few; overflow has the others, and
	// the outermost calls.
	callees  []calleeLinks
	overflow map[model.Call]int32
	// nodes has the call of each node of the ledger's tree of stacks.
	nodes []nodeCall
}

type symbolizedSite struct {
	call        int32
	fingerprint string
}

type allocationKey struct {
	function uint32
	actsFor  int
}

type codeAddress struct {
	object  *symbol.Object
	address uint64
}

// calleeLinks has numbers of calls. 0 ends a list, which is safe because call 0 is outermost and so on no list.
type calleeLinks struct{ firstCallee, nextSibling int32 }

type frameRange struct{ from, to int32 }

type nodeCall struct {
	call int32
	// depth is 0 until the node has its call. It stops counting at startDepth.
	depth uint8
}

// startDepth is the depth from which a stack loses the same start frames as its caller's stack does. From there on, a
// node's call is its caller's plus one frame.
const startDepth = 4

// NewCallTable returns an empty table.
func NewCallTable(marker Marker) *CallTable {
	return &CallTable{
		marker: marker, framesAt: map[codeAddress]frameRange{}, allocationFrames: map[allocationKey]frameRange{},
		overflow: map[model.Call]int32{},
	}
}

// SymbolizeProfile gives a profile its frames and calls, and each of its sites a call and a fingerprint. The profile
// must be from the same moment as the symbolizer. This reads symbols, which can take seconds.
func (s *Symbolizer) SymbolizeProfile(profile *model.Profile) {
	t := s.CallTable
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range profile.Sites {
		if i == len(t.sites) {
			call := t.siteCall(s, s.Sites.At(i))
			t.sites = append(t.sites, symbolizedSite{call, t.marker.Fingerprint(call)})
		}
		profile.Sites[i].Call, profile.Sites[i].Fingerprint = t.sites[i].call, t.sites[i].fingerprint
	}
	profile.Frames, profile.Calls = slices.Clip(t.frames), slices.Clip(t.calls)
}

// callOf returns a number that is equal for the sites with equal stacks.
func (s *Symbolizer) callOf(site uint32) int32 {
	s.CallTable.mu.Lock()
	defer s.CallTable.mu.Unlock()
	return s.CallTable.siteCall(s, site)
}

func (t *CallTable) siteCall(s *Symbolizer, site uint32) int32 {
	if missing := s.Stacks.Len() - len(t.nodes); missing > 0 {
		t.nodes = append(t.nodes, make([]nodeCall, missing)...)
		t.calls, t.callees = slices.Grow(t.calls, missing), slices.Grow(t.callees, missing)
	}
	node, function := s.Sites.Stack(site)
	call := t.nodeCall(s, node).call
	if function == wire.FunctionTrackAlloc && call >= 0 && isHeaderFrame(&t.frames[t.calls[call].Frame]) {
		call = t.calls[call].Caller
	}
	key := allocationKey{function, s.keeper(site)}
	if t.allocationFrames[key].to == 0 {
		frame := s.allocationFrame(function)
		frame.ActsFor = key.actsFor
		t.allocationFrames[key] = t.addFrames([]model.Frame{frame})
	}
	return t.extend(call, t.allocationFrames[key])
}

func (t *CallTable) nodeCall(s *Symbolizer, node stacks.Node) nodeCall {
	frame, caller, isFrame := s.Stacks.Caller(node)
	if !isFrame || t.nodes[node].depth > 0 {
		return t.nodes[node]
	}
	found := t.nodeCall(s, caller)
	if found.depth < startDepth {
		frames, cut := s.shownFrames(node)
		found = nodeCall{model.Outermost, found.depth + 1}
		if cut {
			found.call = model.CutOff
		}
		for _, shown := range slices.Backward(frames) {
			found.call = t.extend(found.call, t.framesOf(s, shown))
		}
	} else if !s.isHook(frame) {
		found.call = t.extend(found.call, t.framesOf(s, frame))
	}
	t.nodes[node] = found
	return found
}

func (t *CallTable) framesOf(s *Symbolizer, frame stacks.Frame) frameRange {
	var at codeAddress
	at.object, at.address = s.locate(frame)
	frames, known := t.framesAt[at]
	if !known {
		frames = t.addFrames(s.appendFunctions(nil, frame, true))
		t.framesAt[at] = frames
	}
	return frames
}

func (t *CallTable) addFrames(frames []model.Frame) frameRange {
	for i := range frames {
		t.marker.AddFrame(&frames[i])
	}
	t.frames = append(t.frames, frames...)
	return frameRange{int32(len(t.frames) - len(frames)), int32(len(t.frames))}
}

// extend returns the call that a caller reaches through the frames of one address.
func (t *CallTable) extend(caller int32, frames frameRange) int32 {
	for frame := frames.to - 1; frame >= frames.from; frame-- {
		caller = t.intern(model.Call{Caller: caller, Frame: frame})
	}
	return caller
}

// intern returns a call's number, and adds the call if it is new.
func (t *CallTable) intern(call model.Call) int32 {
	const maxListed = 8
	number, listed := int32(len(t.calls)), maxListed
	if call.Caller >= 0 {
		listed = 0
		for other := t.callees[call.Caller].firstCallee; other != 0; other = t.callees[other].nextSibling {
			if t.calls[other] == call {
				return other
			}
			listed++
		}
	}
	var links calleeLinks
	if listed < maxListed {
		links.nextSibling = t.callees[call.Caller].firstCallee
		t.callees[call.Caller].firstCallee = number
	} else if other, known := t.overflow[call]; known {
		return other
	} else {
		t.overflow[call] = number
	}
	t.calls, t.callees = append(t.calls, call), append(t.callees, links)
	t.marker.AddCall(call)
	return number
}
