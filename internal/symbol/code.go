package symbol

import (
	"strings"
	"sync"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/symbol/flow"
)

// analysis caches, by address, what the data-flow analysis has found in a module's code.
type analysis struct {
	mu       sync.Mutex // Taken before the object's other locks.
	program  *flow.Program
	accesses map[uint64]flow.Access
	frames   map[uint64]flow.Frame
	studies  map[uint64]*flow.Findings
	graphs   map[uint64]*flow.Graph
}

// analyse returns the cached answer for an address, or computes it. If the code makes the analysis panic, that one
// answer is the zero value.
func analyse[T any](o *Object, cache *map[uint64]T, address uint64, compute func(*flow.Program) T) T {
	a := &o.analysis
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.program == nil {
		a.program = flow.New(&codeModule{object: o})
		a.accesses, a.frames, a.studies = map[uint64]flow.Access{}, map[uint64]flow.Frame{}, map[uint64]*flow.Findings{}
		a.graphs = map[uint64]*flow.Graph{}
	}
	answer, known := (*cache)[address]
	if !known {
		elffile.Guard(func() { answer = compute(a.program) })
		(*cache)[address] = answer
	}
	return answer
}

// hasDWARF reports whether analysing the code could find any type.
func (o *Object) hasDWARF() (has bool) {
	o.readDWARF(func(*dwarfinfo.Data) { has = true })
	return has
}

// Accessed describes the memory operand of the instruction at an ELF virtual address.
func (o *Object) Accessed(pc uint64) (access flow.Access, ok bool) {
	if o.hasDWARF() {
		access = analyse(o, &o.analysis.accesses, pc, func(p *flow.Program) flow.Access { return p.Accessed(pc) })
	}
	return access, access.Type != nil
}

// Local returns the local variable or parameter at an address of the process. It looks in the frame of the function
// that is about to run the instruction at the ELF virtual address pc.
func (o *Object) Local(pc uint64, registers arch.FrameRegisters, address uint64) (Variable, bool) {
	if !o.hasDWARF() {
		return Variable{}, false
	}
	frame := analyse(o, &o.analysis.frames, pc, func(p *flow.Program) flow.Frame { return p.FrameAt(pc) })
	v, offset := frame.Local(registers, address)
	if v == nil || v.Type == nil {
		return Variable{}, false
	}
	return Variable{Name: v.Name, Function: functionOf(v), Offset: offset, Size: v.Type.Size, Type: v.Type}, true
}

// study returns what the caller does with the block that the call gives it, or nil.
func (c Call) study(throughArgument bool) *flow.Findings {
	if c.Object == nil {
		return nil
	}
	return analyse(c.Object, &c.Object.analysis.studies, c.Address, func(p *flow.Program) *flow.Findings {
		return p.Study(c.Address, throughArgument)
	})
}

// A codeModule adapts an object to [flow.Module].
type codeModule struct {
	object *Object
	// imports has the slots of the GOT that hold the addresses of symbols. It is filled on first use.
	imports map[uint64]elffile.Relocation
}

func (m *codeModule) Code(address uint64, size int) []byte { return m.object.Code(address, size) }

func (m *codeModule) Function(address uint64) (outline flow.Outline, ok bool) {
	m.object.readDWARF(func(data *dwarfinfo.Data) {
		f := data.FunctionAt(address)
		if f == nil {
			return
		}
		outline, ok = flow.Outline{Code: f.Code, Result: f.Result, NoReturn: f.NoReturn}, true
		if f.Typed {
			outline.Variables = func() (variables []*dwarfinfo.Variable) {
				data.Reenter(func() { variables = f.Scopes().Variables })
				return variables
			}
		}
	})
	if ok {
		return outline, true
	}
	offset, size, ok := m.object.Function(address)
	code := span.Range{Start: address - offset, End: address - offset + size}
	return flow.Outline{Code: []span.Entry{{Range: code}}}, ok
}

func (m *codeModule) Static(address uint64) (*ctype.Type, uint64) {
	v, _ := m.object.Variable(address)
	return v.Type, v.Offset
}

// ThreadLocal assumes that the module is the executable, since only that has constant offsets from the thread pointer.
func (m *codeModule) ThreadLocal(fromThreadPointer uint64) (*ctype.Type, uint64) {
	v, _ := m.object.Static(elffile.ThreadData, fromThreadPointer-m.object.ThreadBlock().FromThreadPointer)
	return v.Type, v.Offset
}

func (m *codeModule) Import(slot uint64) (name string, address uint64) {
	if m.imports == nil {
		m.imports = map[uint64]elffile.Relocation{}
		m.object.own.read(func(file *elffile.File) {
			for r := range file.Relocations(arch.RelocJumpSlot, arch.RelocGlobal) {
				m.imports[r.Address] = r
			}
		})
	}
	r := m.imports[slot]
	if !r.Defined {
		return r.Symbol.Name, 0
	}
	return r.Symbol.Name, r.Symbol.Address
}

func (m *codeModule) Class(address uint64) (class *ctype.Type, isTable bool) {
	v, _ := m.object.Variable(address)
	name, isTable := strings.CutPrefix(v.Name, "vtable for ")
	if isTable {
		m.object.readDWARF(func(data *dwarfinfo.Data) { class = data.Class(name) })
	}
	return class, isTable
}

func (m *codeModule) StandardAllocation(address uint64) (t *ctype.Type) {
	m.object.readDWARF(func(data *dwarfinfo.Data) { t = data.StandardAllocation(address) })
	return t
}
