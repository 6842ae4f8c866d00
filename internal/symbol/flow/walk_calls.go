package flow

import (
	"slices"
	"strings"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
)

// call applies a call, and reports whether the path goes on.
func (w *walk) call(n *node, r *runner) bool {
	d := w.code.destinationOf(r.in)
	if neverReturns(d.name) || r.in.control == calls && !w.code.comesBack(r.in, w.careful && w.depth == 0) {
		return false
	}
	first := r.held.registers[argumentRegisters[0]]
	offered := slices.ContainsFunc(argumentRegisters[:], r.held.offersBlock)
	// The last registers for arguments more often hold a stale copy than an argument.
	holdsBlock := func(a register) bool { return r.held.registers[a].kind == inBlock }
	position := slices.IndexFunc(argumentRegisters[:3], holdsBlock)
	if position >= 0 {
		r.note(&w.fate.Uses)
	}
	// A function that initialises a block takes it first. One that adds it to a container takes the container first.
	if position > 0 && w.depth == 0 && !libc.OnlyBorrows(d.name) && !frees(d.name) {
		r.note(&w.fate.Stores)
	}
	if d.name == "" && d.entry != 0 {
		defer w.keepRegisters(r.held, d.entry)()
	}
	switch {
	case frees(d.name):
		if first.kind == inBlock {
			r.held.marks |= mark(Freed)
			r.note(&w.fate.Frees)
			w.fate.Used = true
		}
		r.held.clobber()
		if first.kind == inBlock && w.depth == 0 {
			n.outcomes |= Freed
			return false
		}
	case libc.OnlyBorrows(d.name):
		r.borrow(d.name, offered)
	case d.entry != 0 && w.enter(r, d.entry, offered):
	default:
		if offered {
			r.held.marks |= mark(Given)
			w.fate.Used = true
		}
		r.skipCall()
	}
	return true
}

// keepRegisters returns the function that puts the block back in the registers that a callee leaves alone. gcc relies
// on that when it has seen the callee's code, whatever the calling convention allows.
func (w *walk) keepRegisters(h *holdings, entry uint64) (restore func()) {
	var before [len(scratchRegisters)]content
	for i, r := range scratchRegisters {
		before[i] = h.registers[r]
	}
	return func() {
		for i, r := range scratchRegisters {
			if before[i].kind == inBlock && w.code.changedBy(entry)&registerBit(r) == 0 {
				h.registers[r] = before[i]
			}
		}
	}
}

// enter runs a callee, and reports whether it found a way through.
func (w *walk) enter(r *runner, entry uint64, offered bool) bool {
	inner := walk{trace: w.trace, depth: w.depth + 1, budget: w.left.inOneCallee}
	if !offered {
		// Only code that is not optimised calls a function to get the address of a member.
		first := r.held.registers[argumentRegisters[0]]
		if !w.isPlain || !first.isCell() {
			return false
		}
		inner.budget = maxInAccessor
	}
	left := &w.budget
	if w.depth == 0 {
		left, w.site = &w.left.inCallees, r.in.address
		defer func() { w.site = 0 }()
	}
	inner.budget = min(inner.budget, *left)
	granted, sp := inner.budget, r.held.registers[arch.SP]
	if granted <= 0 || inner.depth > maxCallDepth || !sp.isCell() {
		return false
	}
	h := *r.held // It shares the cells, which explore only copies.
	h.registers = holdings{}.registers
	for _, argument := range argumentRegisters {
		h.registers[argument] = r.held.registers[argument]
	}
	h.registers[arch.SP] = sp.plus(number(-arch.CallPush))
	inner.explore(entry, &h)
	*left -= granted - inner.budget
	exit := inner.exit
	if exit == nil || inner.budget <= 0 && !offered {
		return false
	}
	r.held.clobber()
	isCallees := func(c cell) bool { return c.at.kind == inFrame && c.at.offset < sp.offset }
	r.held.cells = append(r.held.cells[:0], slices.DeleteFunc(exit.cells, isCallees)...)
	r.held.marks = exit.marks
	for _, result := range resultRegisters {
		r.held.registers[result] = exit.registers[result]
	}
	r.held.unread = exit.unread & registerBit(resultRegister)
	if inner.budget <= 0 {
		// The paths that were not run may return anything.
		r.held.marks |= mark(Given)
		r.held.forgetNumbers()
		r.held.registers[resultRegister] = r.held.registers[resultRegister].or(content{})
	}
	return true
}

// frees reports whether an imported function ends the life of the block in its first argument.
func frees(name string) bool {
	switch name {
	case "free", "realloc", "reallocarray", "free_sized", "fclose", "closedir":
		return true
	}
	return strings.HasPrefix(name, "_ZdlPv") || strings.HasPrefix(name, "_ZdaPv")
}
