package ledger

import (
	"slices"

	"memtrack/internal/ledger/trend"
	"memtrack/internal/model"
)

const (
	// A program that makes up a name for each iteration gets no more loops than this.
	maxLoops = 256
	// maxEnds bounds the sizes that are kept of a loop.
	maxEnds = 256
)

type loop struct {
	name       string
	iterations uint64
	history    *trend.History
	// outer is the number of the loop that it last began in, or 0.
	outer int32
	// ends has an entry for every stride iterations, and last is the latest.
	ends   []model.IterationEnd
	stride uint64
	last   model.IterationEnd
}

// loopNamed returns a loop's number, from 1, or 0 if there are too many.
func (l *Ledger) loopNamed(name string) int32 {
	number, known := l.loopNumbers[name]
	if !known && len(l.loops) >= maxLoops {
		l.TooManyLoops = true
	} else if !known {
		l.loops = append(l.loops, &loop{name: name, history: trend.NewHistory(1), stride: 1})
		number = int32(len(l.loops))
		l.loopNumbers[name] = number
	}
	return number
}

// leaveLoop also ends the loops inside it, which a break or an exception has left open.
func (s *strand) leaveLoop(number int32) {
	if at := slices.Index(s.loops, number); at >= 0 {
		s.loops = s.loops[:at]
	}
}

func (t *Thread) beginIteration(name string) {
	if s, number := t.own(), t.ledger.loopNamed(name); number != 0 {
		if s.leaveLoop(number); len(s.loops) > 0 {
			t.ledger.loops[number-1].outer = s.loops[len(s.loops)-1]
		}
		s.loops = append(s.loops, number)
		t.retag()
	}
}

func (t *Thread) endIterations(name string, count uint64) {
	l, number := t.ledger, t.ledger.loopNamed(name)
	if number == 0 || count == 0 {
		return
	}
	t.own().leaveLoop(number)
	t.retag()
	p := l.loops[number-1]
	before := p.iterations
	p.iterations += count
	if p.last = (model.IterationEnd{Iteration: p.iterations, Bytes: l.Totals.LiveBytes}); p.iterations/p.stride > before/p.stride {
		if p.ends = append(p.ends, p.last); len(p.ends) == maxEnds {
			p.ends, p.stride = everyOther(p.ends, func(_, later model.IterationEnd) model.IterationEnd { return later }), 2*p.stride
		}
	}
	if p.iterations >= p.history.Next() {
		// What is allocated in a loop beside this one is that one's to explain.
		p.history.Add(p.iterations, l.levels(func(c context) bool { return c.loop == number || c.loop == 0 || l.loops[c.loop-1].outer == number }))
	}
}

// everyOther halves a list of even length in place.
func everyOther[T any](list []T, join func(earlier, later T) T) []T {
	for i := range len(list) / 2 {
		list[i] = join(list[2*i], list[2*i+1])
	}
	return list[:len(list)/2]
}

// levels returns the live bytes of each series in the contexts that pass a test.
func (l *Ledger) levels(passes func(context) bool) (levels []trend.Level) {
	for series, total := range l.seriesTotals() {
		if total.bytes > 0 && passes(l.contexts[l.sites[series].key.context()]) {
			levels = append(levels, trend.Level{Series: uint32(series), Bytes: total.bytes})
		}
	}
	return levels
}

// Loops returns the loops that the program has marked.
func (l *Ledger) Loops() (loops []model.Loop) {
	for _, p := range l.loops {
		ends := append([]model.IterationEnd{}, p.ends...)
		if p.iterations > 0 && ends[len(ends)-1] != p.last {
			ends = append(ends, p.last)
		}
		loops = append(loops, model.Loop{Name: p.name, Iterations: p.iterations, Live: ends})
	}
	return loops
}
