package cfi

import (
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/elffile"
)

const (
	// Columns is how many registers a row describes, by DWARF number: the general ones and the return address.
	Columns = max(arch.GeneralRegisters, arch.ReturnAddress+1)
	// cfa is an extra column for the canonical frame address, which is the caller's stack pointer.
	cfa = Columns
)

// A how says in what way a rule finds the caller's value of a register.
type how uint8

const (
	unchanged how = iota
	undefined
	isSum       // The value is a register's plus an offset.
	isAtSum     // It is stored at that address.
	unsupported // It takes an expression of another form.
)

type rule struct {
	offset uint64
	base   uint8
	how    how
}

// A Row gives the caller's registers at one address of a function.
type Row struct {
	rules [Columns + 1]rule
	// IsSignalFrame is set if a signal interrupted the caller. Its address is then that of the next instruction to run,
	// and not a return address.
	IsSignalFrame bool
}

// IsOutermost reports whether the function has no caller.
func (r *Row) IsOutermost() bool { return r.rules[arch.ReturnAddress].how == undefined }

// Unwind turns a frame's registers into its caller's. It reports whether it found the return address and the caller's
// stack pointer.
func (r *Row) Unwind(registers *[Columns]uint64, read func(address uint64) (word uint64, ok bool)) bool {
	var before [Columns + 1]uint64
	copy(before[:], registers[:])
	apply := func(column int) (uint64, bool) {
		switch rule := r.rules[column]; rule.how {
		case isSum:
			return before[rule.base] + rule.offset, true
		case isAtSum:
			return read(before[rule.base] + rule.offset)
		default:
			return 0, false
		}
	}
	frame, ok := apply(cfa)
	if !ok {
		return false
	}
	before[cfa] = frame
	// Where a general register holds the return address, a function need not save it.
	found := arch.ReturnAddress < arch.GeneralRegisters && r.rules[arch.ReturnAddress].how == unchanged
	for column := range Columns {
		// A register that cannot be read keeps its value: an epilogue has popped it, so its slot is below the stack.
		if value, ok := apply(column); ok {
			registers[column] = value
			found = found || column == arch.ReturnAddress
		}
	}
	registers[arch.SP] = frame
	return found
}

// SavedAt returns the address at which the function has saved its caller's value of a register, or 0 if it has not.
// registers are the function's own, and frame is its canonical frame address.
func (r *Row) SavedAt(column int, registers *[Columns]uint64, frame uint64) uint64 {
	switch rule := r.rules[column]; {
	case rule.how != isAtSum:
		return 0
	case rule.base == cfa:
		return frame + rule.offset
	default:
		return registers[rule.base] + rule.offset
	}
}

// IsFrameless reports whether the stack is just as the call left it, as at a function's entry or at its return.
func (r *Row) IsFrameless() bool { return r.rules[cfa] == sumOf(arch.SP, arch.CallPush) }

// Row returns the rules at an address, by running the entry's call frame instructions up to there.
func (e *Entry) Row(address uint64) Row {
	p := program{Entry: e, location: e.Start}
	p.run(e.common, address)
	p.initial = p.row
	p.run(e.own, address)
	p.row.IsSignalFrame = e.isSignalFrame
	return p.row
}

type program struct {
	*Entry
	location     uint64
	row, initial Row
	remembered   []Row
}

func (p *program) set(column uint64, r rule) {
	if column < Columns {
		p.row.rules[column] = r
	}
}

func (p *program) restore(column uint64) { p.set(column, p.initial.rules[min(column, Columns-1)]) }

func (p *program) saved(column, factored uint64) {
	p.set(column, rule{factored * p.dataScale, cfa, isAtSum})
}

func sumOf(register, offset uint64) rule {
	if register >= Columns {
		return rule{how: unsupported}
	}
	return rule{offset, uint8(register), isSum}
}

// expression reads a DWARF expression. It understands a register plus an offset, and the word at that address, which is
// all that realigned stacks and signal frames need.
func expression(c *elffile.Cursor) rule {
	const breg0, deref = 0x70, 0x06
	e := elffile.NewCursor(c.Bytes(c.ULEB()))
	r := sumOf(e.Fixed(1)-breg0, e.SLEB())
	if rest := e.Bytes(e.Remaining()); r.how == isSum && len(rest) == 1 && rest[0] == deref {
		r.how = isAtSum
	} else if len(rest) > 0 || e.Failed {
		r.how = unsupported
	}
	return r
}

func (p *program) run(code []byte, address uint64) {
	c := elffile.NewCursor(code)
	for c.Remaining() > 0 && p.location <= address {
		switch op := c.Fixed(1); op >> 6 {
		case 1: // DW_CFA_advance_loc
			p.location += op & 63 * p.codeScale
		case 2: // DW_CFA_offset
			p.saved(op&63, c.ULEB())
		case 3: // DW_CFA_restore
			p.restore(op & 63)
		default:
			if !p.runExtended(op, &c) {
				c.Fail()
			}
		}
	}
	if c.Failed {
		p.row.rules[cfa].how = unsupported
	}
}

func (p *program) runExtended(op uint64, c *elffile.Cursor) (known bool) {
	frame := &p.row.rules[cfa]
	switch op {
	case 0x00: // DW_CFA_nop
	case 0x02, 0x03, 0x04: // DW_CFA_advance_loc1, 2 and 4
		p.location += c.Fixed(1<<(op-2)) * p.codeScale
	case 0x05: // DW_CFA_offset_extended
		p.saved(c.ULEB(), c.ULEB())
	case 0x11: // DW_CFA_offset_extended_sf
		p.saved(c.ULEB(), c.SLEB())
	case 0x06: // DW_CFA_restore_extended
		p.restore(c.ULEB())
	case 0x07: // DW_CFA_undefined
		p.set(c.ULEB(), rule{how: undefined})
	case 0x08: // DW_CFA_same_value
		p.set(c.ULEB(), rule{})
	case 0x09: // DW_CFA_register
		p.set(c.ULEB(), sumOf(c.ULEB(), 0))
	case 0x0a: // DW_CFA_remember_state
		p.remembered = append(p.remembered, p.row)
	case 0x0b: // DW_CFA_restore_state
		last := len(p.remembered) - 1
		p.row, p.remembered = p.remembered[last], p.remembered[:last]
	case 0x0c: // DW_CFA_def_cfa
		*frame = sumOf(c.ULEB(), c.ULEB())
	case 0x0d: // DW_CFA_def_cfa_register
		*frame = sumOf(c.ULEB(), frame.offset)
	case 0x0e: // DW_CFA_def_cfa_offset
		frame.offset = c.ULEB()
	case 0x0f: // DW_CFA_def_cfa_expression
		*frame = expression(c)
	case 0x10: // DW_CFA_expression
		column, r := c.ULEB(), expression(c)
		if r.how == isSum {
			r.how = isAtSum
		} else {
			r.how = unsupported
		}
		p.set(column, r)
	case 0x2e: // DW_CFA_GNU_args_size
		c.ULEB()
	default:
		return false
	}
	return true
}
