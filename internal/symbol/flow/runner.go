package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
)

// A runner applies instructions to holdings, and notes in the trace's fate what they do with the block. The processor's
// own file gives it the methods execute and condition.
type runner struct {
	trace *trace
	held  *holdings
	in    *instruction
}

// note adds the traced function's current instruction to one of the fate's lists.
func (r *runner) note(list *[]uint64) {
	const maxNoted = 32
	address := r.trace.site
	if address == 0 {
		address = r.in.address
	}
	if len(*list) < maxNoted && !slices.Contains(*list, address) {
		*list = append(*list, address)
	}
}

// read returns what a general register holds.
func (r *runner) read(from register) content {
	r.held.unread &^= registerBit(from)
	r.trace.fate.Used = r.trace.fate.Used || r.held.registers[from].kind == inBlock
	return r.held.registers[from]
}

func (r *runner) write(to register, v content) {
	r.held.registers[to] = v
	r.held.unread |= registerBit(to)
}

// access notes a load or a store at an address.
func (r *runner) access(at content) {
	switch at.kind {
	case inBlock:
		r.held.marks |= markNonNull
		r.trace.fate.Accessed = true
		r.note(&r.trace.fate.Uses)
	case inArgument:
		if at.offset >= 0 {
			r.trace.accessedArguments |= 1 << at.argument
		}
		if at.offset != 0 || at.vague {
			r.trace.hasMembers |= 1 << at.argument
		}
	default:
	}
}

func (r *runner) load(at content) content {
	r.access(at)
	return r.held.at(at)
}

// store writes a word.
func (r *runner) store(at, v content) {
	r.access(at)
	if at.isCell() {
		r.held.put(at, v, arch.WordSize)
	}
	if v.kind != inBlock || at.kind == inBlock || at.kind == inFrame && !at.vague {
		return
	}
	r.note(&r.trace.fate.Stores)
	r.note(&r.trace.fate.Uses)
	switch {
	case at.kind == inFrame: // A local array, where it cannot be followed.
		r.held.marks |= mark(Given)
	case !at.isCell(): // What a cell of an argument means is decided at the return.
		r.held.marks |= mark(Stored)
		if r.trace.stored == nil {
			r.trace.stored = map[content]bool{}
		}
		r.trace.stored[v] = r.trace.stored[v] || at.kind == inStatic
	}
}

// copyWords applies memcpy, which is how a large struct is returned.
func (r *runner) copyWords(to, from content, size int32) {
	r.access(to)
	for _, c := range slices.Clone(r.held.cells) {
		distance := c.at.offset - from.offset
		if c.at.kind == from.kind && c.at.argument == from.argument && from.isCell() && 0 <= distance && distance < size {
			r.store(to.plus(number(distance)), c.value)
		}
	}
}

// skipCall applies a call of a function that is not read.
func (r *runner) skipCall() {
	// The callee may write to a variable whose address it gets.
	for _, argument := range argumentRegisters {
		if at := r.held.registers[argument]; at.isCell() && r.held.at(at).kind != inBlock {
			r.held.erase(at, arch.WordSize)
		}
	}
	r.held.clobber()
	r.held.forgetNumbers()
}

// borrow applies a call of a function that libc.OnlyBorrows accepts.
func (r *runner) borrow(name string, offered bool) {
	first, second := r.held.registers[argumentRegisters[0]], r.held.registers[argumentRegisters[1]]
	r.trace.fate.Used = r.trace.fate.Used || offered
	if size := r.held.registers[argumentRegisters[2]]; (name == "memcpy" || name == "memmove") && size.kind == aNumber {
		r.copyWords(first, second, size.offset)
	}
	if first.kind == inBlock {
		r.access(first)
	}
	held := r.held.at(first)
	r.skipCall()
	if held.kind == inBlock {
		r.held.put(first, held, arch.WordSize)
	}
	if returnsFirstArgument(name) || name == "fgets" {
		r.held.registers[resultRegister] = first
	}
}

// compare notes what is known of a comparison of two values of size bytes.
func (r *runner) compare(a, b content, size uint8) {
	if a.kind == aNumber {
		a, b = b, a
	}
	if b.kind == aNumber {
		r.held.limit = b.offset
	}
	withNull := b == number(0)
	r.held.verdict = verdict{ofBlock: a.kind == inBlock || b.kind == inBlock}
	r.held.verdict.withNull = withNull && size == arch.WordSize && a.kind != inArgument
	switch {
	case a.kind == aNumber && b.kind == aNumber:
		r.held.verdict.known, r.held.verdict.equal = true, a == b
	case a.kind == inBlock && withNull:
		r.held.verdict.known = true
		r.held.marks |= markNonNull
	}
}
