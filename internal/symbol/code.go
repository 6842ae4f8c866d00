package symbol

import (
	"strings"
	"sync"

	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/elffile"
	"memtrack/internal/symbol/flow"
	"memtrack/internal/symbol/span"
)

// An Access says what the memory operand of an instruction reaches into.
type Access = flow.Access

// analysis is what has been worked out from a module's code. Its lock is taken before the object's others.
type analysis struct {
	mu       sync.Mutex
	program  *flow.Program
	accesses map[uint64]Access // With no type where there is no answer.
	frames   map[uint64]flow.Frame
	studies  map[uint64]*flow.Findings
}

// analyse runs work inside a guard, so that code which the decoder chokes on costs only its own answers.
func (o *Object) analyse(work func(*analysis)) {
	a := &o.analysis
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.program == nil {
		a.program, a.accesses = flow.New(&codeModule{Object: o}), map[uint64]Access{}
		a.frames, a.studies = map[uint64]flow.Frame{}, map[uint64]*flow.Findings{}
	}
	elffile.Guard(func() { work(a) })
}

// hasDWARF spares the analysis of code that could find no type.
func (o *Object) hasDWARF() bool {
	o.debugMu.Lock()
	defer o.debugMu.Unlock()
	return o.currentDebugInfo().dwarf != nil
}

// Accessed describes the memory operand of the instruction at an ELF virtual address.
func (o *Object) Accessed(pc uint64) (access Access, ok bool) {
	if !o.hasDWARF() {
		return access, false
	}
	o.analyse(func(a *analysis) {
		if _, known := a.accesses[pc]; !known {
			a.accesses[pc] = Access{}
			if found, isTyped := a.program.Accessed(pc); isTyped {
				a.accesses[pc] = found
			}
		}
		access = a.accesses[pc]
	})
	return access, access.Type != nil
}

// Local returns the local variable or parameter at an address of the process, in the frame of the function that is about
// to run the instruction at the ELF virtual address pc.
func (o *Object) Local(pc uint64, registers Registers, address uint64) (v Variable, ok bool) {
	if !o.hasDWARF() {
		return v, false
	}
	o.analyse(func(a *analysis) {
		if _, known := a.frames[pc]; !known {
			a.frames[pc] = flow.Frame{}
			a.frames[pc] = a.program.FrameAt(pc)
		}
		if found, offset := a.frames[pc].Local(registers.SP, registers.FP, address); found != nil && found.Type != nil {
			v, ok = Variable{Name: found.Name, Function: functionOf(found), Offset: offset, Size: found.Type.Size, Type: found.Type}, true
		}
	})
	return v, ok
}

// study accepts a nil object.
func (o *Object) study(call uint64, throughArgument bool) (found *flow.Findings, ok bool) {
	if o == nil {
		return nil, false
	}
	o.analyse(func(a *analysis) {
		if _, known := a.studies[call]; !known {
			a.studies[call] = nil
			if findings, isCall := a.program.Study(call, throughArgument); isCall {
				a.studies[call] = &findings
			}
		}
		found = a.studies[call]
	})
	return found, found != nil
}

// A codeModule is an object as a [flow.Module].
type codeModule struct {
	*Object
	imports map[uint64]elffile.Relocation
}

func (m *codeModule) readDWARF(read func(*dwarfinfo.Data)) {
	m.debugMu.Lock()
	defer m.debugMu.Unlock()
	m.currentDebugInfo().read(read)
}

func (m *codeModule) Function(address uint64) (outline flow.Outline, ok bool) {
	m.readDWARF(func(data *dwarfinfo.Data) {
		f := data.FunctionAt(address)
		if ok = f != nil; !ok {
			return
		}
		outline = flow.Outline{Code: f.Code, Result: f.Result, NoReturn: f.NoReturn}
		if f.Typed {
			outline.Variables = func() (variables []*dwarfinfo.Variable) {
				data.Reenter(func() { variables = f.Variables() })
				return variables
			}
		}
	})
	if ok {
		return outline, true
	}
	offset, size, ok := m.Object.Function(address)
	return flow.Outline{Code: []span.Span{{Low: address - offset, High: address - offset + size}}}, ok
}

func (m *codeModule) Static(address uint64) (*ctype.Type, uint64) {
	v, _ := m.Variable(address)
	return v.Type, v.Offset
}

// ThreadLocal takes the module for the executable, since only that has constant offsets from the thread pointer.
func (m *codeModule) ThreadLocal(fromThreadPointer uint64) (*ctype.Type, uint64) {
	v, _ := m.ThreadVariable(fromThreadPointer + m.ThreadBlock().Below)
	return v.Type, v.Offset
}

func (m *codeModule) Import(slot uint64) (name string, address uint64) {
	if m.imports == nil {
		m.imports = m.importSlots()
	}
	r := m.imports[slot]
	if !r.Defined {
		return r.Symbol.Name, 0
	}
	return r.Symbol.Name, r.Symbol.Address
}

func (m *codeModule) Class(address uint64) (class *ctype.Type, isTable bool) {
	v, _ := m.Variable(address)
	name, isTable := strings.CutPrefix(v.Name, "vtable for ")
	if isTable {
		m.readDWARF(func(data *dwarfinfo.Data) { class = data.Class(name) })
	}
	return class, isTable
}

func (m *codeModule) StandardAllocation(address uint64) (t *ctype.Type) {
	m.readDWARF(func(data *dwarfinfo.Data) { t = data.StandardAllocation(address) })
	return t
}
