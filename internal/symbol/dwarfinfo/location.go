package dwarfinfo

import (
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/elffile"
)

// A Base is what a variable's address is counted from. Those below InFrame are registers, by their DWARF numbers.
type Base uint8

// The bases that are not registers.
const (
	InFrame       Base = arch.GeneralRegisters + iota // The stack pointer from before the call of the function.
	InModule                                          // The ELF virtual address 0.
	InThreadBlock                                     // The start of the module's thread-local variables.
	Absolute                                          // Nothing: the home's value is a constant.
	atFrameBase                                       // The function's frame base, which localHomes resolves.
)

// A Home is where a variable, or a piece of it, is kept for a range of code.
type Home struct {
	// Range is the code. It is empty if the variable is there only for an instant, between two instructions.
	span.Range
	// Base plus Offset is the variable's address, or if IsValue is set its value.
	Base    Base
	Offset  uint64
	IsValue bool
	// Listed is set if Range comes from a location list. Otherwise it is just the variable's scope.
	Listed bool
	// Piece is the offset in the variable of the Size bytes that are here. Size is 0 for all of it.
	Piece, Size uint64
}

// The operations of a location expression that give a home simple enough to use.
const (
	opAddr              = 0x03
	opConst4u           = 0x0c
	opConst8u           = 0x0e
	opConstu            = 0x10
	opConsts            = 0x11
	opPlusUconst        = 0x23
	opLit0              = 0x30
	opReg0              = 0x50
	opBreg0             = 0x70
	opFbreg             = 0x91
	opPiece             = 0x93
	opFormTLSAddress    = 0x9b
	opCallFrameCFA      = 0x9c
	opStackValue        = 0x9f
	opAddrx             = 0xa1
	opConstx            = 0xa2
	opGNUPushTLSAddress = 0xe0
	opGNUUninit         = 0xf0
	opGNUAddrIndex      = 0xfb
	opGNUConstIndex     = 0xfc
)

// readExpression appends the homes that the next length bytes give, up to the first that it does not understand.
func (u *unit) readExpression(homes []Home, c elffile.Cursor, length, low, high uint64) []Home {
	home, placed := Home{Range: span.Range{Start: low, End: high}, Listed: high != 0}, false
	start := func(base Base, offset uint64) bool {
		first := !placed
		home.Base, home.Offset, home.IsValue, placed = base, offset, false, true
		return first
	}
	for end := c.Pos + length; c.Pos < end; {
		understood := true
		switch op := c.Byte(); {
		case op-opReg0 < byte(InFrame):
			understood, home.IsValue = start(Base(op-opReg0), 0), true
		case op-opBreg0 < byte(InFrame):
			understood = start(Base(op-opBreg0), c.SLEB())
		case op-opLit0 < opReg0-opLit0:
			understood = start(Absolute, uint64(op-opLit0))
		case op == opConstu:
			understood = start(Absolute, c.ULEB())
		case op == opConsts:
			understood = start(Absolute, c.SLEB())
		case op == opFbreg:
			understood = start(atFrameBase, c.SLEB())
		case op == opCallFrameCFA:
			understood = start(InFrame, 0)
		case op == opAddr, op == opConst8u:
			understood = start(InModule, c.Fixed(8))
		case op == opConst4u:
			understood = start(InModule, c.Fixed(4))
		case op == opAddrx, op == opConstx, op == opGNUAddrIndex, op == opGNUConstIndex:
			understood = start(InModule, u.indexedAddress(c.ULEB()))
		case op == opFormTLSAddress, op == opGNUPushTLSAddress:
			understood, home.Base = home.Base == InModule, InThreadBlock
		case op == opPlusUconst:
			home.Offset += c.ULEB()
		case op == opStackValue:
			home.IsValue = true
		case op == opPiece:
			home.Size = c.ULEB()
			if placed {
				homes = append(homes, home)
			}
			home.Piece, placed = home.Piece+home.Size, false
		default:
			understood = op == opGNUUninit
		}
		if !understood || c.Failed {
			return homes
		}
	}
	if placed && home.Size == 0 {
		homes = append(homes, home)
	}
	return homes
}

// fixedHomes reads a location that is one expression, and so holds wherever the entry is in scope.
func (e *entry) fixedHomes() []Home {
	v := e.values[slotLocation]
	c := e.unit.data.info.At(v.number)
	length := blockLength(&c, v.form)
	return e.unit.readExpression(nil, c, length, 0, 0)
}

// listedHomes reads a location that is a list.
func (e *entry) listedHomes() (homes []Home) {
	u, v := e.unit, e.values[slotLocation]
	isOldOffset := u.version < 4 && (v.form == formData4 || v.form == formData8)
	if v.form != formLoclistx && v.form != formSecOffset && !isOldOffset {
		return nil
	}
	section := u.data.locLists
	if u.version < 5 {
		section = u.data.loc
	}
	c := u.listAt(section, u.locListsBase, v)
	add := func(low, high uint64) {
		length := u.readLength(&c, 2)
		homes = u.readExpression(homes, c, length, low, high)
		c.Skip(length)
	}
	if u.version < 5 && u.skeleton == nil {
		u.readPairs(&c, add)
	} else {
		u.readList(&c, true, add)
	}
	return homes
}
