package dwarfinfo

import "memtrack/internal/symbol/elffile"

// A form is the encoding of an attribute's value.
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// A value is an attribute as it is encoded. The number of an inline string or a block is its offset.
type value struct {
	form   form
	number uint64
}

func (v value) present() bool { return v.form != 0 }

// An encoding holds the sizes that forms depend on.
type encoding struct{ version, addressSize, offsetSize uint64 }

// read decodes one value. Blocks are skipped, and an unknown form fails the cursor.
func (e *encoding) read(c *elffile.Cursor, f form) value {
	for f == formIndirect {
		f = form(c.ULEB())
	}
	v := value{form: f}
	switch f {
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		v.number = uint64(c.Byte())
	case formData2, formRef2, formStrx2, formAddrx2:
		v.number = c.Fixed(2)
	case formStrx3, formAddrx3:
		v.number = c.Fixed(3)
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		v.number = c.Fixed(4)
	case formData8, formRef8, formRefSup8, formRefSig8:
		v.number = c.Fixed(8)
	case formAddr:
		v.number = c.Fixed(e.addressSize)
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		v.number = c.Fixed(e.offsetSize)
	case formRefAddr:
		if e.version == 2 {
			v.number = c.Fixed(e.addressSize)
		} else {
			v.number = c.Fixed(e.offsetSize)
		}
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.number = c.ULEB()
	case formSdata:
		v.number = c.SLEB()
	case formString:
		v.number = c.Pos
		c.Text()
	case formFlagPresent:
		v.number = 1
	case formImplicitConst: // The abbreviation holds the number.
	case formData16:
		c.Skip(16)
	case formBlock1, formBlock2, formBlock4, formBlock, formExprloc:
		v.number = c.Pos
		c.Skip(blockLength(c, f))
	default:
		c.Fail()
	}
	return v
}

// blockLength reads the length that opens a block. For any other form it fails the cursor.
func blockLength(c *elffile.Cursor, f form) uint64 {
	switch f {
	case formBlock1:
		return c.Fixed(1)
	case formBlock2:
		return c.Fixed(2)
	case formBlock4:
		return c.Fixed(4)
	case formBlock, formExprloc:
		return c.ULEB()
	}
	c.Fail()
	return 0
}

// constant returns the number that v holds, unless v is absent or has to be computed.
func (v value) constant() (uint64, bool) {
	switch v.form {
	case formData1, formData2, formData4, formData8, formUdata, formSdata, formImplicitConst:
		return v.number, true
	}
	return 0, false
}

func stringAt(section *elffile.Section, offset uint64) string {
	c := section.At(offset)
	return string(c.Text())
}

func numberAt(section *elffile.Section, offset, size uint64) uint64 {
	c := section.At(offset)
	return c.Fixed(size)
}

// text returns the string that v holds or points to.
func (u *unit) text(v value) string {
	switch v.form {
	case formString:
		return stringAt(u.data.info, v.number)
	case formStrp:
		return stringAt(u.data.str, v.number)
	case formLineStrp:
		return stringAt(u.data.lineStr, v.number)
	case formStrpSup, formGNUStrpAlt:
		return stringAt(u.data.supplement().str, v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		c := u.data.strOffsets.At(u.strOffsetsBase + v.number*u.offsetSize)
		if offset := c.Fixed(u.offsetSize); !c.Failed {
			return stringAt(u.data.str, offset)
		}
	}
	return ""
}

// address returns the address that v holds or points to, if it has such a form.
func (u *unit) address(v value) (uint64, bool) {
	switch v.form {
	case formAddr:
		return v.number, true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return u.indexedAddress(v.number), true
	}
	return 0, false
}

func (u *unit) indexedAddress(index uint64) uint64 {
	return numberAt(u.linked().data.addr, u.linked().addrBase+index*u.addressSize, u.addressSize)
}

// follow returns the entry that v refers to, or nil.
func (u *unit) follow(v value) *entry {
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u.entryAt(u.offset + v.number)
	case formRefAddr:
		return u.data.unitHolding(v.number).entryAt(v.number)
	case formRefSup4, formRefSup8, formGNURefAlt:
		return u.data.supplement().unitHolding(v.number).entryAt(v.number)
	}
	return nil
}
