package analysis

import (
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
)

// siteLines gives each site the one source line that stands for it in a chain.
type siteLines struct {
	symbols *Symbolizer
	calls   map[stackInSpace]leak.Call
	// numbers gives a line's index in frames.
	numbers map[model.Frame]int32
	frames  []*model.Frame
}

type stackInSpace struct {
	call  int32
	space string
}

// inheritedCall stands for the blocks that a fork has inherited, whose stacks only its ancestor knows.
var inheritedCall = leak.Call{Stack: -1, Line: -1}

func newSiteLines(symbols *Symbolizer) *siteLines {
	return &siteLines{symbols: symbols, calls: map[stackInSpace]leak.Call{}, numbers: map[model.Frame]int32{}}
}

// call numbers a site's stack and its line.
func (l *siteLines) call(site uint32) leak.Call {
	if l.symbols.Sites.Inherited(site) {
		return inheritedCall
	}
	key := stackInSpace{l.symbols.callOf(site), l.symbols.Sites.Space(site)}
	call, known := l.calls[key]
	if !known {
		call = leak.Call{Stack: int32(len(l.calls)), Line: l.line(l.maker(site))}
		l.calls[key] = call
	}
	return call
}

// maker returns the frame that says what a site's blocks are. Unlike the frame that a report marks, that may be a
// constructor: one line that keeps blocks of several types would otherwise make them one step.
func (l *siteLines) maker(site uint32) model.Frame {
	stack, _ := l.symbols.Stack(site)
	skipped := symbol.SkipAllocators(stack, func(path string) *symbol.Object {
		if at := slices.IndexFunc(l.symbols.Modules, func(m Module) bool { return m.Path == path }); at >= 0 {
			return l.symbols.Modules[at].Object
		}
		return nil
	})
	stack[0].ActsFor = 0
	return l.symbols.Rules.Blame(stack[skipped:])
}

// line numbers a frame. The copies of a line that inlining and unrolling make all get one number.
func (l *siteLines) line(frame model.Frame) int32 {
	key := frame
	if frame.Line > 0 {
		key = model.Frame{Function: frame.Function, File: frame.File, Line: frame.Line}
	}
	number, known := l.numbers[key]
	if !known {
		number = int32(len(l.frames))
		l.numbers[key] = number
		l.frames = append(l.frames, &frame)
	}
	return number
}

func (l *siteLines) subject(site uint32, kind model.Kind, suppressedBy string) leak.Subject {
	return leak.Subject{Stack: l.call(site).Stack, Kind: kind, SuppressedBy: suppressedBy}
}

func (l *siteLines) link(site uint32) model.Link {
	link := model.Link{Root: model.Root{Kind: model.BlockLink}}
	if call := l.call(site); call != inheritedCall {
		link.Frame = l.frames[call.Line]
	} else {
		link.Inherited = true
	}
	return link
}
