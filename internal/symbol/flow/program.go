// Package flow follows pointers through machine code, to find the types of two things that DWARF does not describe: the
// block that a call returns, and the memory that an instruction accesses.
//
// DWARF says where some variables are at some instructions. Starting from those, a data-flow analysis of one function
// works out what each register and each slot of the frame points to. Whatever it does not understand becomes unknown.
// A [Tracer] answers another question, with no need of DWARF: whether a function hands a block on to its caller.
// The files named for a processor decode and evaluate its instructions. All addresses are ELF virtual ones.
package flow

import (
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// A Module is an executable or a library.
type Module interface {
	Code(address uint64, size int) []byte
	// Function describes the function whose code holds an address.
	Function(address uint64) (Outline, bool)
	// Static returns the type of the variable that holds an address, or nil, and the address's offset in it.
	Static(address uint64) (t *ctype.Type, offset uint64)
	// ThreadLocal is Static for an offset from the thread pointer.
	ThreadLocal(fromThreadPointer uint64) (t *ctype.Type, offset uint64)
	// Import returns the symbol that the loader puts in a slot of the GOT. Its address is 0 if it is another module's.
	Import(slot uint64) (name string, address uint64)
	// Class reports whether an address is in a vtable, and returns the vtable's class if that is known.
	Class(address uint64) (class *ctype.Type, isTable bool)
	// StandardAllocation returns the type T *, if the code at an address is that of std::allocator<T>::allocate.
	StandardAllocation(address uint64) *ctype.Type
}

// An Outline is what is known of a function before its code is read.
type Outline struct {
	// Code has the function's ranges. The first starts at its entry.
	Code     []span.Entry
	Result   *ctype.Type
	NoReturn bool
	// Variables is nil if the debug information has no types. A nil Result then does not mean void.
	Variables func() []*dwarfinfo.Variable
}

// A Program caches what it has worked out about one module. It is for one goroutine at a time.
type Program struct {
	module Module
	// functions is keyed by entry, and holders by any address that has been asked about.
	functions, holders map[uint64]*function
	callees            map[target]callee
	statics            map[uint64]value
}

// New returns a program that has read nothing yet.
func New(module Module) *Program {
	return &Program{
		module: module, functions: map[uint64]*function{}, holders: map[uint64]*function{},
		callees: map[target]callee{}, statics: map[uint64]value{},
	}
}

// at returns the function and the index of the instruction that hold an address, or nil.
func (p *Program) at(address uint64) (*function, int) {
	f, known := p.holders[address]
	if !known {
		if outline, ok := p.module.Function(address); ok && len(outline.Code) > 0 {
			f = p.functions[outline.Code[0].Start]
			if f == nil {
				f = p.read(outline)
				p.functions[outline.Code[0].Start] = f
			}
		}
		p.holders[address] = f
	}
	if f == nil || f.holding(address) < 0 {
		return nil, 0
	}
	return f, f.holding(address)
}

// A callee is what is known of the target of a call.
type callee struct {
	// entry is 0 unless the function is in this module.
	entry    uint64
	result   *ctype.Type
	noReturn bool
	// returnsFirst is set if the function returns its first argument.
	returnsFirst bool
}

func (p *Program) calleeOf(in *instruction) callee {
	c, known := p.callees[in.target]
	if !known {
		c = p.describeCallee(in.target)
		p.callees[in.target] = c
	}
	return c
}

func (p *Program) describeCallee(to target) callee {
	slot, isImport := to.address, to.viaSlot
	if to.direct {
		slot, isImport = p.slotOfStub(to.address)
	}
	c := callee{entry: to.address}
	if isImport {
		var name string
		name, c.entry = p.module.Import(slot)
		c.noReturn, c.returnsFirst = neverReturns(name), returnsFirstArgument(name)
	}
	if c.entry != 0 {
		outline, _ := p.module.Function(c.entry)
		c.result, c.noReturn = outline.Result, c.noReturn || outline.NoReturn
	}
	return c
}

func neverReturns(name string) bool {
	switch name {
	case "abort", "exit", "_exit", "_Exit", "err", "errx", "longjmp", "siglongjmp", "__longjmp_chk", "pthread_exit",
		"__assert_fail", "__stack_chk_fail", "__cxa_throw", "__cxa_rethrow", "__cxa_throw_bad_array_new_length",
		"_Unwind_Resume", "_ZSt9terminatev":
		return true
	}
	return strings.HasPrefix(name, "_ZSt") && strings.Contains(name, "__throw_")
}

// returnsFirstArgument lists the functions whose result compilers use in place of the pointer that they passed.
func returnsFirstArgument(name string) bool {
	switch strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_chk") {
	case "memset", "memcpy", "memmove", "strcpy", "strncpy", "strcat":
		return true
	}
	return false
}
