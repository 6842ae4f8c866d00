package flow

import (
	"cmp"
	"slices"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/dwarfinfo"
)

const (
	// maxCode bounds the bytes of one function that are read.
	maxCode = 1 << 20
	// maxRun bounds a run, which is a sequence of instructions for which only the state before the first is kept.
	maxRun = 64
)

type function struct {
	program *Program
	Outline
	// instructions are in the order of their addresses.
	instructions []instruction
	// joins marks the instructions that a jump leads to.
	joins []bool
	// homeIndex finds homes by code address. inFrame has the homes that are in memory.
	homes, inFrame []home
	homeIndex      span.Index
	// states has the state before each run that can be reached, by instruction index. It is nil until solve fills it.
	states map[int]*state
	// graph is nil until it is asked for.
	graph *Graph
}

type home struct {
	dwarfinfo.Home
	variable *dwarfinfo.Variable
}

func (p *Program) read(outline Outline) *function {
	f := &function{program: p, Outline: outline}
	left := uint64(maxCode)
	byAddress := func(a, b span.Entry) int { return cmp.Compare(a.Start, b.Start) }
	for _, r := range slices.SortedFunc(slices.Values(outline.Code), byAddress) {
		size := min(r.End-r.Start, left)
		f.addCode(p.module.Code(r.Start, int(size)), r.Start)
		left -= size
	}
	f.joins = make([]bool, len(f.instructions))
	for i := range f.instructions {
		if target := f.target(i); target >= 0 {
			f.joins[target] = true
		}
	}
	if outline.Variables != nil {
		f.addHomes(outline.Variables())
	}
	return f
}

// addCode appends the instructions of code, up to the first that cannot be decoded.
func (f *function) addCode(code []byte, address uint64) {
	for len(code) > 0 {
		in, ok := decode(code, address)
		if !ok {
			return
		}
		f.instructions = append(f.instructions, in)
		code, address = code[in.end-address:], in.end
	}
}

func (f *function) addHomes(variables []*dwarfinfo.Variable) {
	var spans []span.Entry
	for _, v := range variables {
		for _, h := range v.Homes {
			// An empty range means the instant before an instruction. Where paths join, it may be true of only one.
			if h.Start == h.End {
				if i := f.starting(h.Start); i < 0 || f.joins[i] {
					continue
				}
				h.End++
			}
			spans = append(spans, span.Entry{Range: h.Range, ID: uint64(len(f.homes))})
			f.homes = append(f.homes, home{h, v})
			if !h.IsValue {
				f.inFrame = append(f.inFrame, home{h, v})
			}
		}
	}
	f.homeIndex = span.NewIndex(spans)
}

// holding returns the index of the instruction that holds an address, or -1.
func (f *function) holding(address uint64) int {
	i := sort.Search(len(f.instructions), func(i int) bool { return f.instructions[i].end > address })
	if i == len(f.instructions) || f.instructions[i].address > address {
		return -1
	}
	return i
}

// starting returns the index of the instruction that starts at an address, or -1.
func (f *function) starting(address uint64) int {
	if i := f.holding(address); i >= 0 && f.instructions[i].address == address {
		return i
	}
	return -1
}

// target returns the index of the instruction that instruction i jumps to, or -1 if there is none in the function.
func (f *function) target(i int) int {
	if in := &f.instructions[i]; (in.control == jumps || in.control == branches) && in.target.direct {
		return f.starting(in.target.address)
	}
	return -1
}

// next returns the index of the instruction that instruction i falls through to, or -1.
func (f *function) next(i int) int {
	switch in := &f.instructions[i]; {
	case in.control == jumps, in.control == returns, in.control == traps:
	case i+1 == len(f.instructions) || f.instructions[i+1].address != in.end:
	case in.control == calls && f.program.calleeOf(in).noReturn:
	default:
		return i + 1
	}
	return -1
}

func (f *function) startsRun(i int) bool { return f.joins[i] || i%maxRun == 0 }

// before returns the state before an instruction.
func (f *function) before(i int) state {
	if f.states == nil {
		f.solve()
	}
	first := i
	for f.states[first] == nil && !f.startsRun(first) && f.next(first-1) == first {
		first--
	}
	m := machine{function: f, state: unknownState()}
	if known := f.states[first]; known != nil {
		m.state = *known
	}
	for m.arrive(first); m.index < i; m.arrive(m.index + 1) {
		m.execute()
	}
	return m.state
}

// A solver widens the states of a function until they cover every path.
type solver struct {
	*function
	// pending has the runs whose states have changed. It is sorted, so that a run mostly comes after its predecessors.
	pending []int
	// dispatch covers the states at all indirect jumps. Jump tables are not read, so each may lead to any of the cases.
	dispatch *state
}

func (f *function) solve() {
	f.states = map[int]*state{}
	s, entry := solver{function: f}, entryState()
	s.reach(f.starting(f.Code[0].Start), &entry)
	if len(s.pending) == 0 {
		return
	}
	cases := s.cases()
	for len(s.pending) > 0 {
		first := s.pending[0]
		s.pending = s.pending[1:]
		s.run(first)
		if len(s.pending) == 0 && s.dispatch != nil {
			for _, i := range cases {
				s.reach(i, s.dispatch)
			}
		}
	}
}

// cases returns the instructions that no direct jump or fall-through leads to, which are taken for a switch's cases.
func (s *solver) cases() (found []int) {
	reached := true
	for i := range s.instructions {
		reached = reached || s.joins[i] || s.states[i] != nil
		if !reached && s.instructions[i].control != pads {
			found = append(found, i)
			reached = true
		}
		reached = reached && s.next(i) >= 0
	}
	return found
}

// reach merges a state into that of the run at i, and queues the run if its state changed.
func (s *solver) reach(i int, arriving *state) {
	if i < 0 {
		return
	}
	if s.states[i] == nil {
		s.states[i] = new(*arriving)
	} else if !s.states[i].absorb(arriving) {
		return
	}
	if at, waiting := slices.BinarySearch(s.pending, i); !waiting {
		s.pending = slices.Insert(s.pending, at, i)
	}
}

func (s *solver) run(i int) {
	for m := (machine{function: s.function, state: *s.states[i]}); ; {
		m.arrive(i)
		if in := m.instruction(); in.control == jumps && !in.target.direct {
			s.noteDispatch(&m.state)
		}
		s.reach(s.target(i), &m.state)
		m.execute()
		i = s.next(i)
		if i < 0 || s.startsRun(i) {
			s.reach(i, &m.state)
			return
		}
	}
}

// noteDispatch merges the state at an indirect jump into dispatch. If the function makes any such jump while it has a
// frame, those that it makes without one are tail calls, and are left out.
func (s *solver) noteDispatch(at *state) {
	frameless := entryState().registers[arch.SP]
	switch isTail := at.registers[arch.SP] == frameless; {
	case s.dispatch == nil, !isTail && s.dispatch.registers[arch.SP] == frameless:
		s.dispatch = new(*at)
	case isTail == (s.dispatch.registers[arch.SP] == frameless):
		s.dispatch.absorb(at)
	}
}

// A control says where execution goes after an instruction.
type control uint8

const (
	fallsThrough control = iota
	pads                 // A no-op, which may fill the space between blocks of code.
	branches             // A conditional jump.
	jumps
	calls
	returns
	traps
)

// A target is the destination of a branch, a jump or a call. The zero target is one that is computed at run time.
type target struct {
	// address is the destination itself if direct is set. If viaSlot is set, it is a word that holds the destination.
	address         uint64
	direct, viaSlot bool
}

// An instruction has what the analysis needs on any processor. Only the processor's own files look inside native.
type instruction struct {
	address, end uint64
	target       target
	control      control
	// search is the number of the last search for a route that came here.
	search uint32
	native nativeInstruction
}
