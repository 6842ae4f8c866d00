package place

import (
	"cmp"

	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/elffile"
)

// Sites knows where blocks were allocated.
type Sites interface {
	// Calls returns the linkage name of a site's allocation function and its callers, or nothing if they are not known.
	Calls(site uint32) (function string, stack []symbol.Call)
}

// A Query is an address, with what was known at the moment in question.
type Query struct {
	Address uint64
	// Block is the live block that held the address then. Its Site is 0 if there was none.
	Block heap.Block
	// PC is the address of the instruction that accessed Address, or 0. The instruction can give a type to a block
	// whose site gives none. With Registers, taken just before it ran, it can also name a local variable.
	PC        uint64
	Registers arch.FrameRegisters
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
	// Offset is from the start of the block or the symbol, or else of the module or the mapping. Size is the size of
	// the same thing.
	Offset, Size uint64
	// Type is the type of the block or the variable, or nil. For an array, it is the type of the Count elements, and
	// Index is the element at the address.
	Type         *ctype.Type
	Count, Index uint64
	// TypeOffset is the offset of the address in Type, and Part is what lies there.
	TypeOffset uint64
	Part       ctype.Part
}

// A Resolver symbolizes addresses. It reads debug information on demand, and remembers what it has read.
type Resolver struct {
	*Map
	// Untyped spares reading the debug information of static variables, which then have only their symbols.
	Untyped bool

	sites       Sites
	allocations map[uint32]*symbol.Allocation
	blockTypes  map[blockKind]*ctype.Type
}

type blockKind struct {
	site uint32
	size uint64
}

// NewResolver returns a resolver that is valid until the map is released.
func NewResolver(m *Map, sites Sites) *Resolver {
	return &Resolver{
		Map: m, sites: sites, allocations: map[uint32]*symbol.Allocation{}, blockTypes: map[blockKind]*ctype.Type{},
	}
}

// Resolve says what lies at an address. It is quick enough to call for every sample.
func (r *Resolver) Resolve(q Query) Place {
	p := Place{Query: q}
	tls, inTLS := r.tls.find(q.Address)
	switch module := r.Module(q.Address); {
	case inTLS: // This comes first, because the TLS of a library from dlopen is also a heap block.
		p.inTLS(tls)
	case q.Block.Site != 0:
		p.Location, p.Offset, p.Size = model.HeapMemory, q.Address-q.Block.Address, q.Block.Size
		p.setType(r.BlockType(q.Block), p.Offset)
	case module != nil:
		r.inModule(&p, module)
	default:
		r.inMapping(&p)
	}
	if module := r.Module(q.PC); module != nil && p.Location != model.CodeMemory {
		p.learnFromInstruction(module)
	}
	return p
}

// BlockType returns the type of a whole block according to its allocation site, or nil. It may be an array.
func (r *Resolver) BlockType(block heap.Block) *ctype.Type {
	kind := blockKind{block.Site, block.Size}
	t, known := r.blockTypes[kind]
	if !known {
		if r.allocations[block.Site] == nil {
			r.allocations[block.Site] = symbol.Allocated(r.sites.Calls(block.Site))
		}
		t = r.allocations[block.Site].Type(block.Size)
		r.blockTypes[kind] = t
	}
	return t
}

func (p *Place) inTLS(block area) {
	p.Location, p.Thread, p.Module = model.TLSMemory, block.thread, block.module
	p.Offset, p.Size = p.Address-block.Start, block.End-block.Start
	if p.Module != nil {
		p.setVariable(p.Module.Object.Static(elffile.ThreadData, p.Offset))
	}
}

func (r *Resolver) inModule(p *Place, module *Module) {
	address := p.Address - module.Bias
	p.Location, p.Module, p.Offset = model.StaticMemory, module, address
	// A linker may put constants among the code.
	if r.Untyped {
		p.setVariable(module.Object.VariableSymbol(address))
	} else {
		p.setVariable(module.Object.Variable(address))
	}
	if mapping := r.Mapping(p.Address); p.Symbol != "" || mapping == nil || !mapping.Executable {
		return
	}
	p.Location = model.CodeMemory
	if offset, size, ok := module.Object.Function(address); ok {
		frames := module.Object.Frames(address)
		p.Symbol, p.Offset, p.Size = frames[len(frames)-1].Function, offset, size
	}
}

func (r *Resolver) inMapping(p *Place) {
	mapping := r.mappingFrom(p.Address)
	// The main stack may have grown down to an accessed address since the mappings were read.
	const maxGrowth = 1 << 30
	if mapping == nil || !mapping.Contains(p.Address) &&
		(p.PC == 0 || mapping.Path != "[stack]" || mapping.Start-p.Address > maxGrowth) {
		p.Location = model.UnknownMemory
		return
	}
	if mapping.Contains(p.Address) {
		p.Offset, p.Size = p.Address-mapping.Start, mapping.End-mapping.Start
	}
	switch stack, inStack := r.stacks.find(p.Address); {
	case mapping.Path == "[stack]":
		p.Location, p.Thread = model.StackMemory, cmp.Or(stack.thread, r.PID)
	case r.Allocator.Contains(p.Address) && r.Untracked != "":
		p.Location = model.HeapMemory
	case r.Allocator.Contains(p.Address):
		p.Location = model.FreedMemory
	case inStack, mapping.Readable && r.Stacks.Contains(p.Address):
		p.Location, p.Thread = model.StackMemory, stack.thread
	case mapping.Executable && !mapping.Writable:
		p.Location = model.CodeMemory
	default:
		p.Location = model.MappedMemory
	}
}

func (p *Place) setVariable(v symbol.Variable, found bool) {
	if found {
		p.Symbol, p.Function, p.Offset, p.Size = v.Name, v.Function, v.Offset, v.Size
		p.setType(v.Type, v.Offset)
	}
}

// setType finds the element and the member at an offset of a type. It does nothing for a nil or opaque type.
func (p *Place) setType(whole *ctype.Type, offset uint64) {
	if whole == nil || whole.Kind == ctype.Opaque {
		return
	}
	p.Type, p.Index, p.TypeOffset = whole.Item(offset)
	if p.Type != whole {
		p.Count = whole.Count
	}
	p.Part = p.Type.At(p.TypeOffset)
}

// learnFromInstruction uses the accessing instruction to name a local variable, or to find a type for memory that has
// none or is only bytes, such as a program's own pool.
func (p *Place) learnFromInstruction(module *Module) {
	pc := p.PC - module.Bias
	if p.Location == model.StackMemory && p.Registers != (arch.FrameRegisters{}) {
		p.setVariable(module.Object.Local(pc, p.Registers, p.Address))
	}
	if p.Type != nil && !p.Type.IsByte() {
		return
	}
	access, ok := module.Object.Accessed(pc)
	if !ok || access.Type.IsByte() || p.Type != nil && access.Type.Kind != ctype.Struct {
		return
	}
	t := access.Type
	isBounded := p.Block.Site != 0 || p.Symbol != ""
	offset, known := access.Within()
	if !known && p.Block.Site != 0 && access.Stride != 0 && t.Fill(p.Size) == t {
		offset, known = p.Offset, true
	}
	if !known || isBounded && (offset > p.Offset || p.Offset-offset+t.Size > p.Size) {
		return
	}
	p.Count, p.Index = 0, 0
	p.Type, p.TypeOffset, p.Part = t, offset, t.At(offset)
}

// Describe converts a place for a report. The caller adds a block's allocation stack and its space.
func (r *Resolver) Describe(p Place) *model.Place {
	d := &model.Place{
		PID: r.PID, Address: model.Address(p.Address), Location: p.Location,
		Symbol: p.Symbol, Function: p.Function, Offset: p.Offset, Size: p.Size, Thread: p.Thread,
	}
	if mapping := r.Mapping(p.Address); mapping != nil {
		d.Mapping, d.Permissions = mapping.Path, permissions(mapping)
	}
	if p.Module != nil {
		d.Module = p.Module.Path
	}
	switch {
	case p.Location == model.CodeMemory && p.Module != nil:
		d.Stack = p.Module.Object.Frames(p.Address - p.Module.Bias)
	case p.Location == model.HeapMemory && p.Block.Site == 0:
		d.Untracked = r.Untracked
	case p.Location == model.HeapMemory:
		d.Ordinal = p.Block.Ordinal
	}
	if p.Type == nil {
		return d
	}
	d.Type, d.Member, d.Ambiguous, d.Padding = p.Type.Name, p.Part.Path, p.Part.Ambiguous, p.Part.Padding
	if p.Count > 0 {
		d.Count, d.Index = p.Count, &p.Index
	}
	if p.Part.Type != nil {
		d.MemberOffset = p.TypeOffset - p.Part.Offset
		if d.Member != "" {
			d.MemberType = p.Part.Type.Name
		}
	}
	return d
}

func permissions(m *proc.Mapping) string {
	text := []byte("---p")
	for i, allowed := range []bool{m.Readable, m.Writable, m.Executable, m.Shared} {
		if allowed {
			text[i] = "rwxs"[i]
		}
	}
	return string(text)
}
