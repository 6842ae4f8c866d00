package flow

import (
	"slices"

	"memtrack/internal/platform/arch"
)

// A runner applies instructions to holdings, and notes in the trace's fate what they do with the block. The processor's
// own file gives it the methods execute and condition.
type runner struct {
	*trace
	*holdings
	in *instruction
}

// note adds the traced function's current instruction to one of the fate's lists.
func (r *runner) note(list *[]uint64) {
	const maxNoted = 32
	address := r.site
	if address == 0 {
		address = r.in.address
	}
	if len(*list) < maxNoted && !slices.Contains(*list, address) {
		*list = append(*list, address)
	}
}

// read returns what a general register holds.
func (r *runner) read(from register) content {
	r.unread &^= registerBit(from)
	r.fate.Used = r.fate.Used || r.registers[from].kind == inBlock
	return r.registers[from]
}

func (r *runner) write(to register, v content) {
	r.registers[to] = v
	r.unread |= registerBit(to)
}

// access notes a load or a store at an address.
func (r *runner) access(at content) {
	switch at.kind {
	case inBlock:
		r.marks |= markNonNull
		r.fate.Accessed = true
		r.note(&r.fate.Uses)
	case inArgument:
		if at.offset >= 0 {
			r.accessedArguments |= 1 << at.argument
		}
		if at.offset != 0 || at.vague {
			r.hasMembers |= 1 << at.argument
		}
	default:
	}
}

func (r *runner) load(at content) content {
	r.access(at)
	return r.at(at)
}

// store writes a word.
func (r *runner) store(at, v content) {
	r.access(at)
	if at.isCell() {
		r.put(at, v, arch.WordSize)
	}
	if v.kind != inBlock || at.kind == inBlock || at.kind == inFrame && !at.vague {
		return
	}
	r.note(&r.fate.Stores)
	r.note(&r.fate.Uses)
	switch {
	case at.kind == inFrame: // A local array, where it cannot be followed.
		r.marks |= mark(Given)
	case !at.isCell(): // What a cell of an argument means is decided at the return.
		r.marks |= mark(Stored)
		if r.stored == nil {
			r.stored = map[content]bool{}
		}
		r.stored[v] = r.stored[v] || at.kind == inStatic
	}
}

// copyWords applies memcpy, which is how a large struct is returned.
func (r *runner) copyWords(to, from content, size int32) {
	r.access(to)
	for _, c := range slices.Clone(r.cells) {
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
		if at := r.registers[argument]; at.isCell() && r.at(at).kind != inBlock {
			r.erase(at, arch.WordSize)
		}
	}
	r.clobber()
	r.forgetNumbers()
	r.registers[resultRegister] = content{kind: aResult}
}

// borrow applies a call of a function that [onlyBorrows] accepts.
func (r *runner) borrow(name string, offered bool) {
	first, second := r.registers[argumentRegisters[0]], r.registers[argumentRegisters[1]]
	r.fate.Used = r.fate.Used || offered
	if size := r.registers[argumentRegisters[2]]; (name == "memcpy" || name == "memmove") && size.kind == aNumber {
		r.copyWords(first, second, size.offset)
	}
	if first.kind == inBlock {
		r.access(first)
	}
	held := r.at(first)
	r.skipCall()
	if held.kind == inBlock {
		r.put(first, held, arch.WordSize)
	}
	if returnsFirstArgument(name) || name == "fgets" {
		r.registers[resultRegister] = first
	}
}

// compare notes what is known of a comparison of two words.
func (r *runner) compare(a, b content) {
	if a.kind == aNumber {
		a, b = b, a
	}
	if b.kind == aNumber {
		r.limit = b.offset
	}
	withNull := b == number(0)
	r.verdict = verdict{ofBlock: a.kind == inBlock || b.kind == inBlock, ofResult: a.kind == aResult && withNull}
	switch {
	case a.kind == aNumber && b.kind == aNumber:
		r.verdict.known, r.verdict.equal = true, a == b
	case a.kind == inBlock && withNull:
		r.verdict.known = true
		r.marks |= markNonNull
	}
}
