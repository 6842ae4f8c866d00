package frames

import (
	"maps"
	"slices"

	"memtrack/internal/symbol"
	"memtrack/internal/symbol/flow"
	"memtrack/internal/symbol/statements"
)

type exitsKey struct {
	body     *symbol.Body
	instance int
}

// exits are the ways out of a function, or of a call that is inlined in it.
//
// Most functions have one exit that all their return statements share. So the code is cut into legs at each branch,
// and the last leg that runs any statement tells the return. Those legs get markers.
type exits struct {
	body   *symbol.Body
	source *source
	// inside marks the steps that belong to the call.
	inside []bool
	legs   []leg
	// stops are by step.
	stops map[int]*stop
	// usual is the line that holds unless a marker is passed, or 0.
	usual int
}

// A leg is a run of steps with no choice in it, from one branch to the next, or to an exit.
type leg struct {
	// from is the branch, or -1 for a start such as the function's entry. The last of steps is the next one, or the
	// exit.
	from  int
	steps []int
	// line is that of the return to which the leg leads if no other statement runs, or 0 if that is not certain.
	line int
	// isSilent is set if the leg runs no statement, as in an epilogue or among the destructors at a closing brace.
	isSilent bool
	// isLast is set if the leg may be followed by only silent ones, and mayGoOn if it may also be followed by others.
	isLast, mayGoOn bool
}

// A stop is a step at which the thread must be looked at.
type stop struct {
	markers               []marker
	leaves, leavesIfTaken bool
}

// A marker says which return a call is on its way to when it reaches a stop.
type marker struct {
	line int
	when condition
}

type condition uint8

const (
	always condition = iota
	ifTaken
	ifNotTaken
)

func findExits(body *symbol.Body, instance int, files *statements.Files) *exits {
	e := &exits{body: body, source: readSource(body, instance, files), stops: map[int]*stop{}}
	e.inside = stepsOf(body, instance)
	if e.inside[body.Entry] {
		e.addLeg(-1, body.Entry)
	}
	for i := range body.Steps {
		if e.inside[i] {
			e.addStep(i)
		}
	}
	e.silenceSharedCleanups()
	e.findLastLegs()
	e.usual = e.usualLine()
	for i := range e.legs {
		if l := &e.legs[i]; l.isLast && !l.isSilent && (e.usual == 0 || l.line != e.usual) {
			at, when := e.markerOf(l)
			e.stopAt(at).markers = append(e.stopAt(at).markers, marker{l.line, when})
		}
	}
	// A marker on a branch is for the leg that follows, so it must come after one for the leg that starts there.
	for _, s := range e.stops {
		slices.SortStableFunc(s.markers, func(a, b marker) int { return int(a.when) - int(b.when) })
	}
	return e
}

// stepsOf marks the steps of an instance. An optimiser mixes the caller's instructions into an inlined call, so a step
// also counts if the call's own code follows it, with no call of the caller's and no fresh start in between.
func stepsOf(body *symbol.Body, instance int) []bool {
	if instance == 0 {
		return slices.Repeat([]bool{true}, len(body.Steps))
	}
	isOwn := func(i int) bool { return body.Scopes.Instances[instance].Code.Contains(body.Steps[i].Address) }
	upToStart := body.Reach([]int{body.Entry}, func(i int) []int {
		if isOwn(i) {
			return nil
		}
		return body.Steps[i].Next
	})
	var own []int
	for i := range body.Steps {
		if isOwn(i) {
			own = append(own, i)
		}
	}
	return body.Reach(own, func(i int) []int {
		return slices.DeleteFunc(slices.Clone(body.Steps[i].Previous), func(previous int) bool {
			return upToStart[i] || body.Steps[previous].Kind == flow.Call || body.Steps[previous].Kind == flow.Switch
		})
	})
}

func (e *exits) stopAt(i int) *stop {
	if e.stops[i] == nil {
		e.stops[i] = new(stop)
	}
	return e.stops[i]
}

func isFork(s *flow.Step) bool {
	return s.Kind == flow.Branch || s.Kind == flow.Switch
}

// addStep adds the exits at a step of the call, and the legs that start there.
func (e *exits) addStep(i int) {
	s := &e.body.Steps[i]
	switch {
	case s.Kind == flow.Branch && s.IsTailCall:
		e.stopAt(i).leavesIfTaken = true
		l := leg{from: i, isLast: true}
		l.line, l.isSilent = e.source.returnAfter(i, nil, e.isJoin)
		e.legs = append(e.legs, l)
	case s.Kind == flow.Return, s.IsTailCall:
		e.stopAt(i).leaves = true
	}
	for _, next := range s.Next {
		if !e.inside[next] {
			e.stopAt(next).leaves = true
		}
		if isFork(s) && (s.Kind != flow.Switch || e.waysInto(next) == 0) {
			e.addLeg(i, next)
		}
	}
	// An inlined call starts, and an exception is caught, in the middle of what would be a leg.
	isStart := !slices.ContainsFunc(s.Previous, func(previous int) bool { return e.inside[previous] })
	if isStart && i != e.body.Entry && len(s.Next) > 0 {
		e.addLeg(-1, i)
	}
}

// waysInto counts the steps that lead to one. It leaves out switches, whose targets are only guessed.
func (e *exits) waysInto(i int) (ways int) {
	for _, previous := range e.body.Steps[i].Previous {
		if e.body.Steps[previous].Kind != flow.Switch {
			ways++
		}
	}
	return ways
}

func (e *exits) isJoin(i int) bool { return e.waysInto(i) > 1 }

func (e *exits) addLeg(from, first int) {
	l := leg{from: from}
	for i := first; !slices.Contains(l.steps, i); i = e.body.Steps[i].Next[0] {
		l.steps = append(l.steps, i)
		s := &e.body.Steps[i]
		l.isLast = !e.inside[i] || s.Kind == flow.Return || s.Kind == flow.Jump && s.IsTailCall
		if l.isLast || isFork(s) || len(s.Next) == 0 {
			break
		}
	}
	l.line, l.isSilent = e.source.returnAfter(from, l.steps, e.isJoin)
	e.legs = append(e.legs, l)
}

// silenceSharedCleanups makes the legs from a branch silent if that branch decides nothing, and lies in an inlined call
// that several statements may have been merged into. The leg that leads there knows better which of them is running.
func (e *exits) silenceSharedCleanups() {
	isCleanup := func(step int) bool {
		lines := map[int]bool{}
		for i := range e.legs {
			if e.legs[i].from == step {
				lines[e.legs[i].line] = true
			}
		}
		return len(lines) == 1 && e.source.isInInlinedStatement(step)
	}
	// origins has, for each such branch, the lines of the other branches that lead to it.
	origins := map[int]map[int]bool{}
	for i := range e.legs {
		if from := e.legs[i].from; origins[from] == nil && isCleanup(from) {
			origins[from] = map[int]bool{}
		}
	}
	for changed := len(origins) > 0; changed; {
		changed = false
		for _, l := range e.legs {
			if len(l.steps) == 0 || origins[l.steps[len(l.steps)-1]] == nil {
				continue
			}
			reached := origins[l.steps[len(l.steps)-1]]
			before := len(reached)
			maps.Copy(reached, origins[l.from])
			if origins[l.from] == nil {
				reached[e.source.lineOf(l.from)] = true
			}
			changed = changed || len(reached) > before
		}
	}
	for i := range e.legs {
		e.legs[i].isSilent = e.legs[i].isSilent || len(origins[e.legs[i].from]) > 1
	}
}

// findLastLegs spreads isLast and mayGoOn back through the silent legs.
func (e *exits) findLastLegs() {
	from := map[int][]*leg{}
	for i := range e.legs {
		from[e.legs[i].from] = append(from[e.legs[i].from], &e.legs[i])
	}
	for changed := true; changed; {
		changed = false
		for i := len(e.legs) - 1; i >= 0; i-- {
			l := &e.legs[i]
			if len(l.steps) == 0 {
				continue
			}
			for _, next := range from[l.steps[len(l.steps)-1]] {
				isLast, mayGoOn := l.isLast || next.isSilent && next.isLast, l.mayGoOn || !next.isSilent || next.mayGoOn
				changed = changed || isLast != l.isLast || mayGoOn != l.mayGoOn
				l.isLast, l.mayGoOn = isLast, mayGoOn
			}
		}
	}
}

// markerOf returns the step at which a leg is known to run. That is its first, unless other legs share it.
func (e *exits) markerOf(l *leg) (at int, when condition) {
	if l.from < 0 || len(l.steps) > 0 && !e.isJoin(l.steps[0]) {
		return l.steps[0], always
	}
	if len(l.steps) == 0 || l.steps[0] == e.body.Steps[l.from].Taken {
		return l.from, ifTaken
	}
	return l.from, ifNotTaken
}

// usualLine chooses the line that needs no markers, which saves the most if the test of a loop leads to it. It returns
// 0 if a call could pass a marker and still end by another way.
func (e *exits) usualLine() (usual int) {
	// A switch or an exception may leave a leg by a way that the graph does not have.
	isSwitch := func(s flow.Step) bool { return s.Kind == flow.Switch }
	isHandler := func(l leg) bool { return l.from < 0 && l.steps[0] != e.body.Entry && e.waysInto(l.steps[0]) == 0 }
	if slices.ContainsFunc(e.body.Steps, isSwitch) || slices.ContainsFunc(e.legs, isHandler) {
		return 0
	}
	const inLoop = 1000
	savings := map[int]int{}
	for i := range e.legs {
		l := &e.legs[i]
		if !l.isLast || l.isSilent {
			continue
		}
		savings[l.line]++
		at, when := e.markerOf(l)
		if when != always && e.body.Reach(e.body.Steps[at].Next, func(i int) []int { return e.body.Steps[i].Next })[at] {
			savings[l.line] += inLoop
		}
		if savings[l.line] > savings[usual] {
			usual = l.line
		}
	}
	if slices.ContainsFunc(e.legs, func(l leg) bool { return l.isLast && !l.isSilent && l.mayGoOn && l.line != usual }) {
		return 0
	}
	return usual
}

// lineFrom returns the line that holds for a call that is now at a step, until it passes a marker.
func (e *exits) lineFrom(step int) int {
	lines := map[int]bool{}
	seen := map[*leg]bool{}
	var look func(step int)
	look = func(step int) {
		for i := range e.legs {
			l := &e.legs[i]
			if !slices.Contains(l.steps, step) || !l.isLast || seen[l] {
				continue
			}
			seen[l] = true
			if l.isSilent {
				look(l.from)
			} else {
				lines[l.line] = true
			}
		}
	}
	look(step)
	for line := range lines {
		if len(lines) > 1 {
			return 0
		}
		return line
	}
	return e.usual
}
