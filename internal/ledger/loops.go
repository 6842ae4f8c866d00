package ledger

import (
	"slices"

	"memtrack/internal/ledger/trend"
	"memtrack/internal/model"
)

const (
	// maxLoops bounds the loops of a program that makes up a new name for each iteration.
	maxLoops = 256
	// maxEnds bounds loop.ends. When that is full, every other entry goes and the stride doubles.
	maxEnds = 256
)

// Loops follows the loops that a program has marked, and what is live at the ends of their iterations.
type Loops struct {
	counters *Counters
	// A loop's number is its index in list plus one.
	list    []*loop
	numbers map[string]int32
	tooMany bool
}

type loop struct {
	name       string
	iterations uint64
	history    *trend.History
	// outer is the number of the loop inside which this one last began, or 0.
	outer int32
	// ends holds the heap's size after every stride iterations, and last its size after the latest one.
	ends   []model.IterationEnd
	stride uint64
	last   model.IterationEnd
}

// number returns a loop's number, and adds the loop if it is new. It returns 0 if there are too many.
func (ls *Loops) number(name string) int32 {
	if number, known := ls.numbers[name]; known {
		return number
	}
	if len(ls.list) >= maxLoops {
		ls.tooMany = true
		return 0
	}
	ls.list = append(ls.list, &loop{name: name, history: trend.NewHistory(1), stride: 1})
	ls.numbers[name] = int32(len(ls.list))
	return ls.numbers[name]
}

// leaveLoop also leaves the loops inside it, which a break or an exception has left open.
func (t *thread) leaveLoop(number int32) {
	if at := slices.Index(t.loops, number); at >= 0 {
		t.loops = t.loops[:at]
	}
	t.contextChanged()
}

func (ls *Loops) beginIteration(t *thread, name string) {
	number := ls.number(name)
	if number == 0 {
		return
	}
	t.leaveLoop(number)
	if len(t.loops) > 0 {
		ls.list[number-1].outer = t.loops[len(t.loops)-1]
	}
	t.loops = append(t.loops, number)
}

func (ls *Loops) endIterations(t *thread, number int32, count uint64) {
	t.leaveLoop(number)
	p := ls.list[number-1]
	stridesBefore := p.iterations / p.stride
	p.iterations += count
	p.last = model.IterationEnd{Iteration: p.iterations, Bytes: ls.counters.liveBytes()}
	if p.iterations/p.stride > stridesBefore {
		p.ends = append(p.ends, p.last)
	}
	if len(p.ends) == maxEnds {
		p.ends = joinPairs(p.ends, func(_, later model.IterationEnd) model.IterationEnd { return later })
		p.stride *= 2
	}
	if p.iterations >= p.history.Next() {
		// This loop answers for what is allocated in it, in a loop directly inside it, or outside all loops.
		p.history.Add(p.iterations, ls.counters.sites.levels(func(c context) bool {
			return c.loop == number || c.loop == 0 || ls.list[c.loop-1].outer == number
		}))
	}
}

// joinPairs halves a list of even length in place.
func joinPairs[T any](list []T, join func(earlier, later T) T) []T {
	for i := range len(list) / 2 {
		list[i] = join(list[2*i], list[2*i+1])
	}
	return list[:len(list)/2]
}

// TooMany reports whether some loops were not followed, because the program used too many names.
func (ls *Loops) TooMany() bool { return ls.tooMany }

// List returns the loops in the order in which the program first named them.
func (ls *Loops) List() (loops []model.Loop) {
	for _, p := range ls.list {
		ends := append([]model.IterationEnd{}, p.ends...)
		if p.iterations > 0 && ends[len(ends)-1] != p.last {
			ends = append(ends, p.last)
		}
		loops = append(loops, model.Loop{Name: p.name, Iterations: p.iterations, Live: ends})
	}
	return loops
}
