package flow

import (
	"cmp"
	"slices"
	"sort"

	"golang.org/x/arch/x86/x86asm"

	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/span"
)

const (
	// maxCode bounds the bytes of one function that are read.
	maxCode = 1 << 20
	// maxRun bounds how many instructions lie between two whose states are kept.
	maxRun = 64
)

type function struct {
	*Program
	Outline
	// instructions are in the order of their addresses.
	instructions []instruction
	// joins marks the instructions that a jump leads to.
	joins []bool
	// homes is indexed by homeIndex. inFrame has those of them that are in memory.
	homes, inFrame []home
	homeIndex      span.Index
	// states has the state before the first instruction of each run that can be reached. It is nil until it is needed.
	states map[int]*state
}

type home struct {
	dwarfinfo.Home
	variable *dwarfinfo.Variable
}

func (p *Program) read(outline Outline) *function {
	f := &function{Program: p, Outline: outline}
	left := uint64(maxCode)
	for _, r := range slices.SortedFunc(slices.Values(outline.Code), func(a, b span.Span) int { return cmp.Compare(a.Low, b.Low) }) {
		size := min(r.High-r.Low, left)
		f.instructions, left = decode(f.instructions, p.module.Code(r.Low, int(size)), r.Low), left-size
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

func (f *function) addHomes(variables []*dwarfinfo.Variable) {
	var spans []span.Span
	for _, v := range variables {
		for _, h := range v.Homes {
			// An instant at a label may belong to only one of the paths that meet there.
			if h.Low == h.High {
				if i := f.starting(h.Low); i < 0 || f.joins[i] {
					continue
				}
				h.High++
			}
			spans, f.homes = append(spans, span.Span{Low: h.Low, High: h.High, ID: uint64(len(f.homes))}), append(f.homes, home{h, v})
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

// target returns where in the function an instruction jumps to, or -1.
func (f *function) target(i int) int {
	if in := &f.instructions[i]; (in.op == x86asm.JMP || in.isBranch()) && in.operands[0].kind == immediate {
		return f.starting(in.operands[0].number)
	}
	return -1
}

// next returns the instruction that runs after one that does not jump, or -1.
func (f *function) next(i int) int {
	switch in := &f.instructions[i]; {
	case in.op == x86asm.JMP, in.op == x86asm.RET, in.op == x86asm.UD2, in.op == x86asm.HLT:
	case i+1 == len(f.instructions) || f.instructions[i+1].address != in.end:
	case in.op == x86asm.CALL && f.calleeOf(in).noReturn:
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
	pending []int // Sorted, so that code mostly runs after what leads to it.
	// dispatch covers the states at the jumps through tables, whose targets are not read.
	dispatch *state
}

func (f *function) solve() {
	f.states = map[int]*state{}
	s, entry := solver{function: f}, entryState()
	if s.reach(f.starting(f.Code[0].Low), &entry); len(s.pending) == 0 {
		return
	}
	cases := s.cases()
	for len(s.pending) > 0 {
		first := s.pending[0]
		s.pending = s.pending[1:]
		if s.run(first); len(s.pending) == 0 && s.dispatch != nil {
			for _, i := range cases {
				s.reach(i, s.dispatch)
			}
		}
	}
}

// cases returns the instructions that nothing visibly leads to.
func (s *solver) cases() (found []int) {
	reached := true
	for i := range s.instructions {
		if reached = reached || s.joins[i] || s.states[i] != nil; !reached && s.instructions[i].op != x86asm.NOP {
			found, reached = append(found, i), true
		}
		reached = reached && s.next(i) >= 0
	}
	return found
}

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
		if in := m.instruction(); in.op == x86asm.JMP && in.operands[0].kind != immediate {
			s.noteDispatch(&m.state)
		}
		s.reach(s.target(i), &m.state)
		m.execute()
		if i = s.next(i); i < 0 || s.startsRun(i) {
			s.reach(i, &m.state)
			return
		}
	}
}

// noteDispatch prefers the jumps that are made with a frame, since any other is then a call in tail position.
func (s *solver) noteDispatch(at *state) {
	frameless := entryState().registers[rsp]
	switch isTail := at.registers[rsp] == frameless; {
	case s.dispatch == nil, !isTail && s.dispatch.registers[rsp] == frameless:
		s.dispatch = new(*at)
	case isTail == (s.dispatch.registers[rsp] == frameless):
		s.dispatch.absorb(at)
	}
}
