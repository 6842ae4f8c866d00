package symbol

import (
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/elffile"
)

// A Variable is the one that holds an address.
type Variable struct {
	// Name is demangled. Function is the one that a local variable, static or not, belongs to.
	Name, Function string
	// Offset is that of the address in the variable.
	Offset, Size uint64
	// Type is nil if the debug information does not give it.
	Type *ctype.Type
}

// Variable returns the static variable at an ELF virtual address.
func (o *Object) Variable(address uint64) (Variable, bool) {
	symbol, ok := o.find(elffile.Data, address)
	return Variable{Name: displayName(symbol.Name), Offset: address - symbol.Address}, ok
}

// ThreadVariable returns the thread-local variable at an offset in the module's block of them.
func (o *Object) ThreadVariable(offset uint64) (Variable, bool) { return Variable{}, false }

// Registers are those that locate a function's frame, with their values in the process.
type Registers struct{ SP, BP uint64 }

// Local returns the local variable or parameter at an address of the process, in the frame of the function that is about
// to run the instruction at the ELF virtual address pc.
func (o *Object) Local(pc uint64, registers Registers, address uint64) (Variable, bool) {
	return Variable{}, false
}

// Code returns a copy of up to size bytes of the module's file from an ELF virtual address, or nil.
func (o *Object) Code(address uint64, size int) []byte { return nil }

// An Access says what the memory operand of an instruction reaches into.
type Access struct {
	// Type is what the operand's base register points to, and Offset is the operand's displacement from there. So the
	// object starts Offset bytes before the address accessed, unless the operand is Indexed.
	Type   *ctype.Type
	Offset uint64
	// Indexed is set if an index register adds to that.
	Indexed bool
}

// Accessed describes the memory operand of the instruction at an ELF virtual address.
func (o *Object) Accessed(pc uint64) (Access, bool) { return Access{}, false }

// A Call is a frame of a stack.
type Call struct {
	// Object is nil for generated code.
	Object *Object
	// Address is an ELF virtual address, one less than the return address.
	Address uint64
}

// An Allocation is what the code around a call of an allocation function says of its blocks.
type Allocation struct{}

// Allocated studies a stack, which starts with the caller of the allocation function of that linkage name.
func Allocated(function string, stack []Call) *Allocation { return &Allocation{} }

// Type returns the type of a whole block of that size, which may be an array, or nil.
func (a *Allocation) Type(size uint64) *ctype.Type { return nil }
