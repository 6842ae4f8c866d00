package analysis

import (
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/arch/x86"
)

// decodeAccess sets the size of the access that the instruction at the start of code makes. registers may be nil. They
// give the address and the direction where the processor does not, which is for an address that no memory can have.
func decodeAccess(d *model.Defect, code []byte, registers *arch.Registers) {
	access := x86.AccessOf(code, registers)
	d.AccessBytes = access.Size
	if d.Address == 0 && access.Address != 0 {
		d.Address = model.Address(access.Address)
		if access.Stores {
			d.Access = "write"
		}
	}
}
