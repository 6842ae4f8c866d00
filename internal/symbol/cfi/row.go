package cfi

// The columns of a row are DWARF's numbers of the general registers, and then the return address.
const (
	SP      = 7
	PC      = 16
	Columns = 17
	// cfa stands for the canonical frame address, which is the caller's stack pointer.
	cfa = Columns
)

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
	// IsSignalFrame is set if the caller was interrupted, so that its address is that of an instruction and no return address.
	IsSignalFrame bool
}

// IsOutermost reports whether the function has no caller.
func (r *Row) IsOutermost() bool { return r.rules[PC].how == undefined }

// Unwind turns a frame's registers into its caller's, and reports whether it found their address and stack pointer.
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
	var ok bool
	if before[cfa], ok = apply(cfa); !ok {
		return false
	}
	// A register that cannot be read keeps its value: an epilogue has popped it, and left its place below the stack.
	for column := range Columns {
		var value uint64
		if value, ok = apply(column); ok {
			registers[column] = value
		}
	}
	registers[SP] = before[cfa]
	return ok
}

// Row runs the entry's program up to an address.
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

func (p *program) restore(column uint64) { p.set(column, p.initial.rules[min(column, PC)]) }

func (p *program) saved(column, factored uint64) {
	p.set(column, rule{factored * p.dataScale, cfa, isAtSum})
}

func sumOf(register, offset uint64) rule {
	if register >= Columns {
		return rule{how: unsupported}
	}
	return rule{offset, uint8(register), isSum}
}

// expression understands a register plus an offset, and the word there. Realigned stacks and signal frames need no more.
func expression(c *cursor) rule {
	const breg0, deref = 0x70, 0x06
	e := cursor{data: c.take(c.uleb())}
	r := sumOf(e.fixed(1)-breg0, 0)
	if r.how == isSum {
		r.offset = e.sleb()
	}
	if r.how == isSum && len(e.data) == 1 && e.data[0] == deref {
		r.how = isAtSum
	} else if len(e.data) > 0 {
		r.how = unsupported
	}
	return r
}

func (p *program) run(code []byte, address uint64) {
	for c := (cursor{data: code}); len(c.data) > 0 && p.location <= address; {
		switch op := c.fixed(1); op >> 6 {
		case 1: // DW_CFA_advance_loc
			p.location += op & 63 * p.codeScale
		case 2: // DW_CFA_offset
			p.saved(op&63, c.uleb())
		case 3: // DW_CFA_restore
			p.restore(op & 63)
		default:
			if !p.runExtended(op, &c) {
				p.row.rules[cfa].how = unsupported
				return
			}
		}
	}
}

func (p *program) runExtended(op uint64, c *cursor) (known bool) {
	frame := &p.row.rules[cfa]
	switch op {
	case 0x00: // DW_CFA_nop
	case 0x02, 0x03, 0x04: // DW_CFA_advance_loc1, 2 and 4
		p.location += c.fixed(1<<(op-2)) * p.codeScale
	case 0x05: // DW_CFA_offset_extended
		p.saved(c.uleb(), c.uleb())
	case 0x11: // DW_CFA_offset_extended_sf
		p.saved(c.uleb(), c.sleb())
	case 0x06: // DW_CFA_restore_extended
		p.restore(c.uleb())
	case 0x07: // DW_CFA_undefined
		p.set(c.uleb(), rule{how: undefined})
	case 0x08: // DW_CFA_same_value
		p.set(c.uleb(), rule{})
	case 0x09: // DW_CFA_register
		p.set(c.uleb(), sumOf(c.uleb(), 0))
	case 0x0a: // DW_CFA_remember_state
		p.remembered = append(p.remembered, p.row)
	case 0x0b: // DW_CFA_restore_state
		last := len(p.remembered) - 1
		p.row, p.remembered = p.remembered[last], p.remembered[:last]
	case 0x0c: // DW_CFA_def_cfa
		*frame = sumOf(c.uleb(), c.uleb())
	case 0x0d: // DW_CFA_def_cfa_register
		*frame = sumOf(c.uleb(), frame.offset)
	case 0x0e: // DW_CFA_def_cfa_offset
		frame.offset = c.uleb()
	case 0x0f: // DW_CFA_def_cfa_expression
		*frame = expression(c)
	case 0x10: // DW_CFA_expression
		column, r := c.uleb(), expression(c)
		if r.how == isSum {
			r.how = isAtSum
		} else {
			r.how = unsupported
		}
		p.set(column, r)
	case 0x2e: // DW_CFA_GNU_args_size
		c.uleb()
	default:
		return false
	}
	return true
}
