package collector

import (
	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
)

// siteLines gives each site the one line that stands for it in a chain.
type siteLines struct {
	*namer
	exe    string
	calls  map[stackInSpace]leak.Call
	places map[model.Frame]int32
	frames []*model.Frame
}

type stackInSpace struct {
	call  int32
	space string
}

// unknownCall is that of the blocks that an ancestor answers for, which have no stacks here.
var unknownCall = leak.Call{Stack: -1, Line: -1}

func newSiteLines(n *namer) *siteLines {
	return &siteLines{namer: n, exe: n.executable(), calls: map[stackInSpace]leak.Call{}, places: map[model.Frame]int32{}}
}

func (l *siteLines) call(site uint32) leak.Call {
	if l.books.Sites().Inherited(site) {
		return unknownCall
	}
	key := stackInSpace{l.callOf(site), l.books.Sites().Space(site)}
	call, known := l.calls[key]
	if !known {
		stack, _ := l.stack(site)
		call = leak.Call{Stack: int32(len(l.calls)), Line: l.line(l.collector.policy.Maker(stack, l.exe))}
		l.calls[key] = call
	}
	return call
}

// line numbers a frame. The copies that inlining and unrolling make of a line are one.
func (l *siteLines) line(frame model.Frame) int32 {
	key := frame
	if frame.Line > 0 {
		key = model.Frame{Function: frame.Function, File: frame.File, Line: frame.Line}
	}
	place, known := l.places[key]
	if !known {
		place, l.frames = int32(len(l.frames)), append(l.frames, &frame)
		l.places[key] = place
	}
	return place
}

func (l *siteLines) subject(site uint32, kind model.Kind, suppressedBy string) leak.Subject {
	return leak.Subject{Stack: l.call(site).Stack, Kind: kind, SuppressedBy: suppressedBy}
}

func (l *siteLines) link(site uint32) model.Link {
	link := model.Link{Root: model.Root{Kind: model.BlockLink}}
	if call := l.call(site); call != unknownCall {
		link.Frame = l.frames[call.Line]
	} else {
		link.Inherited = true
	}
	return link
}
