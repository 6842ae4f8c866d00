package dwarfinfo

// A Base is what a variable's place is counted from. Those below InFrame are registers, by their DWARF numbers.
type Base uint8

// The bases that are not registers.
const (
	InFrame       Base = 16 + iota // The stack pointer from before the call of the function.
	InModule                       // The ELF virtual address 0.
	InThreadBlock                  // The start of the module's thread-local variables.
	atFrameBase                    // Becomes one of the others once the function is known.
)

// A Home is where a variable, or a piece of it, is kept for a range of code.
type Home struct {
	// Low equals High if the variable is there only for an instant, between two instructions.
	Low, High uint64
	// Base plus Offset is the variable's address, or if IsValue is set its value.
	Base    Base
	Offset  uint64
	IsValue bool
	// Listed is set if the compiler gave the range, as opposed to its being just the variable's scope.
	Listed bool
	// Piece is the offset in the variable of the Size bytes that are here. Size is 0 for all of it.
	Piece, Size uint64
}

// The operations of a location expression that give a home simple enough to use.
const (
	opAddr              = 0x03
	opConst4u           = 0x0c
	opConst8u           = 0x0e
	opPlusUconst        = 0x23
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
func (u *unit) readExpression(homes []Home, c cursor, length, low, high uint64) []Home {
	home, placed := Home{Low: low, High: high, Listed: high != 0}, false
	start := func(base Base, offset uint64) bool {
		first := !placed
		home.Base, home.Offset, home.IsValue, placed = base, offset, false, true
		return first
	}
	for end := c.pos + length; c.pos < end; {
		understood := true
		switch op := c.byte(); {
		case op-opReg0 < byte(InFrame):
			understood, home.IsValue = start(Base(op-opReg0), 0), true
		case op-opBreg0 < byte(InFrame):
			understood = start(Base(op-opBreg0), c.sleb())
		case op == opFbreg:
			understood = start(atFrameBase, c.sleb())
		case op == opCallFrameCFA:
			understood = start(InFrame, 0)
		case op == opAddr, op == opConst8u:
			understood = start(InModule, c.fixed(8))
		case op == opConst4u:
			understood = start(InModule, c.fixed(4))
		case op == opAddrx, op == opConstx, op == opGNUAddrIndex, op == opGNUConstIndex:
			understood = start(InModule, u.indexedAddress(c.uleb()))
		case op == opFormTLSAddress, op == opGNUPushTLSAddress:
			understood, home.Base = home.Base == InModule, InThreadBlock
		case op == opPlusUconst:
			home.Offset += c.uleb()
		case op == opStackValue:
			home.IsValue = true
		case op == opPiece:
			if home.Size = c.uleb(); placed {
				homes = append(homes, home)
			}
			home.Piece, placed = home.Piece+home.Size, false
		default:
			understood = op == opGNUUninit
		}
		if !understood || c.failed {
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
	c := at(e.unit.data.info, v.number)
	length := blockLength(&c, v.form)
	return e.unit.readExpression(nil, c, length, 0, 0)
}

// listedHomes reads a location that is a list.
func (e *entry) listedHomes() []Home {
	u, v := e.unit, e.values[slotLocation]
	switch {
	case v.form == formLoclistx:
		offset := numberAt(u.data.locLists, u.locListsBase+v.number*u.offsetSize, u.offsetSize)
		return u.readLocationList(at(u.data.locLists, u.locListsBase+offset))
	case v.form != formSecOffset && (u.version >= 4 || v.form != formData4 && v.form != formData8):
		return nil
	case u.version >= 5:
		return u.readLocationList(at(u.data.locLists, v.number))
	case u.skeleton != nil:
		return u.readLocationList(at(u.data.loc, v.number))
	}
	return u.readLocationPairs(at(u.data.loc, v.number))
}

// readLocationPairs reads a list in .debug_loc.
func (u *unit) readLocationPairs(c cursor) (homes []Home) {
	for base := u.baseAddress; ; {
		switch low, high := c.fixed(8), c.fixed(8); {
		case low == 0 && high == 0:
			return homes
		case low == ^uint64(0):
			base = high
		default:
			length := c.fixed(2)
			homes = u.readExpression(homes, c, length, base+low, base+high)
			c.skip(length)
		}
	}
}

// The kinds of entry in a DWARF 5 location list.
const (
	locationBaseAddressx = 1 + iota
	locationStartxEndx
	locationStartxLength
	locationOffsetPair
	_ // A default location, which no compiler writes.
	locationBaseAddress
	locationStartEnd
	locationStartLength
)

// readLocationList reads a list in .debug_loclists, or its forerunner in DWARF 4's .debug_loc.dwo, which has lengths of
// a fixed size.
func (u *unit) readLocationList(c cursor) (homes []Home) {
	readLength := func(oldSize uint64) uint64 {
		if u.version < 5 {
			return c.fixed(oldSize)
		}
		return c.uleb()
	}
	for base := u.linked().baseAddress; ; {
		var low, high uint64
		switch c.byte() {
		case locationBaseAddressx:
			base = u.indexedAddress(c.uleb())
			continue
		case locationBaseAddress:
			base = c.fixed(8)
			continue
		case locationStartxEndx:
			low, high = u.indexedAddress(c.uleb()), u.indexedAddress(c.uleb())
		case locationStartxLength:
			low = u.indexedAddress(c.uleb())
			high = low + readLength(4)
		case locationOffsetPair:
			low, high = base+c.uleb(), base+c.uleb()
		case locationStartEnd:
			low, high = c.fixed(8), c.fixed(8)
		case locationStartLength:
			low = c.fixed(8)
			high = low + c.uleb()
		default:
			return homes
		}
		length := readLength(2)
		homes = u.readExpression(homes, c, length, low, high)
		c.skip(length)
	}
}
