package place

import (
	"memtrack/internal/heap"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
)

// Sites knows where blocks were allocated.
type Sites interface {
	// Calls returns the linkage name of a site's allocation function and its callers, or nothing if they are not known.
	Calls(site uint32) (function string, stack []symbol.Call)
	// Describe fills in the stack and the space of a block.
	Describe(site uint32, place *model.Place)
}

// A Query is an address, with what was known at the moment that it is asked about.
type Query struct {
	Address uint64
	// Block is the live block that held the address then. Its Site is 0 if there was none.
	Block heap.Block
	// PC is the address in the process of the instruction that accessed it, or 0. It gives a type to a block whose site
	// gives none, and with the Registers from before that instruction it names a local variable.
	PC        uint64
	Registers symbol.Registers
}

// A Place is what lies at an address.
type Place struct {
	Query
	Location model.Location
	// Symbol is the function or the variable, or empty. Function is the one that a local variable belongs to.
	Symbol, Function string
	// Module is set for code, static data and TLS, and Thread for a stack and TLS.
	Module *Module
	Thread int
	// Offset is from the start of the block or the symbol, or else of the module or the mapping. Size is that thing's.
	Offset, Size uint64
	// Type is that of the block or the variable, or nil. If that is an array, Type is that of its Count elements, and
	// Index is the one at the address.
	Type         *ctype.Type
	Count, Index uint64
	// TypeOffset is the offset of the address in Type, and Part is what lies there.
	TypeOffset uint64
	Part       ctype.Part
}

// A Resolver names addresses. It reads debug information on demand, and remembers what it has read.
type Resolver struct {
	*Map
	sites Sites
}

// NewResolver returns a resolver that is valid until the map is released.
func NewResolver(m *Map, sites Sites) *Resolver { return &Resolver{Map: m, sites: sites} }

// Resolve is quick enough to call for every sample.
func (r *Resolver) Resolve(q Query) Place { return Place{Query: q, Location: model.UnknownMemory} }

// BlockType returns the type that a block's allocation site gives to the whole of it, which may be an array, or nil.
func (r *Resolver) BlockType(block heap.Block) *ctype.Type { return nil }

// Describe returns a place as reports show it, with its stack.
func (r *Resolver) Describe(p Place) *model.Place {
	return &model.Place{Address: model.Address(p.Address), Location: p.Location}
}
