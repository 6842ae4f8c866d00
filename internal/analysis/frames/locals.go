package frames

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
)

// maxVariable bounds the bytes of one variable that are searched for pointers.
const maxVariable = 1 << 20

// A Local is one word of a local variable or a parameter.
type Local struct {
	// Frame is an index into the stack. Inlined is the depth of the inlined call that declares the variable, or 0.
	Frame, Inlined int
	// Name is as the source would spell the word: "text", "pair.first" or "items[2]".
	Name        string
	Value       uint64
	IsParameter bool
	// InLibrary is set if the variable belongs to a function from a system header, such as a template of C++'s library.
	InLibrary bool
	// Address is where the word is, or where a callee has saved its register. It is 0 if the word is in the processor.
	Address uint64
	// Register is -1 if the variable is in memory.
	Register int
	// Scope is the code in which the variable is declared, and Home is the code for which it stays in this place.
	Scope, Home span.Set
}

// A Use says what a word of a stack is for.
type Use uint8

// The uses of a word.
const (
	Dead          Use = iota // It is in no frame.
	Variable                 // It is part of a variable that is in scope.
	SavedRegister            // It holds a caller's register.
	Unnamed                  // No variable has it: it is a temporary, a spilled register, or left over.
	Undescribed              // Its function has no debug information.
)

// A piece is a variable, or a part of one, in the place that it has at a frame's site.
type piece struct {
	*dwarfinfo.Variable
	home     *dwarfinfo.Home
	instance *dwarfinfo.Instance
	// A piece in a register has a value, and so has a constant. One in memory has an address and a size. register is -1
	// unless the piece is in one.
	register             int
	value, address, size uint64
}

// inLibrary reports whether a piece's function comes from a system header, or its name is reserved for one.
func (p *piece) inLibrary() bool {
	file := p.instance.File
	return strings.HasPrefix(file, "/usr/include/") || strings.Contains(file, "/include/c++/") || isReserved(p.Name)
}

// pieces yields the variables that a frame has at an address of its code.
func (in *Inspector) pieces(f *Frame, site uint64) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		if f.IsHook() {
			return
		}
		body := in.bodyAt(f.Module, site)
		if body == nil || body.Scopes == nil {
			return
		}
		for _, v := range body.Scopes.Variables {
			for i := range v.Homes {
				if v.Type == nil || !v.Homes[i].Contains(site-f.Module.Bias) {
					continue
				}
				p := piece{Variable: v, home: &v.Homes[i], instance: &body.Scopes.Instances[v.Instance], register: -1}
				if in.locate(&p, f, body) && !yield(p) {
					return
				}
			}
		}
	}
}

// locate works out where a piece is, and reports whether it can be there.
func (in *Inspector) locate(p *piece, f *Frame, body *symbol.Body) bool {
	base, h := f.CFA, p.home
	if h.Base > dwarfinfo.InFrame {
		p.value, p.size = h.Offset, arch.WordSize
		if h.Base == dwarfinfo.InModule {
			p.value += f.Module.Bias
		}
		return true
	}
	if h.Base < dwarfinfo.InFrame {
		// A variable that is in a register on both sides of a call is there throughout, even if the callee is free to
		// change that register: the compiler knows that this callee does not.
		outlastsCall := h.Listed && h.Contains(f.Site()-f.Module.Bias) && h.Contains(f.PC-f.Module.Bias) && !f.isElided()
		if !f.Registers[h.Base].Known && !outlastsCall {
			return false
		}
		base = f.Registers[h.Base].Value
	}
	if h.IsValue {
		p.register, p.value, p.size = int(h.Base), base+h.Offset, arch.WordSize
		return h.Base < dwarfinfo.InFrame && h.Base != arch.SP && p.Type.Size >= arch.WordSize
	}
	p.address, p.size = base+h.Offset, cmp.Or(h.Size, p.Type.Size)
	if h.Base != arch.FP && h.Base != arch.SP && h.Base != dwarfinfo.InFrame {
		return true
	}
	// A location that is not a list does not hold before the prologue or after the epilogue.
	at := in.siteAt(f.Module, f.Site())
	if h.Base == arch.FP && !h.Listed && at.row.IsFrameless() || f.isElided() {
		return false
	}
	if h.Base == arch.FP && h.Listed {
		return true
	}
	return p.address >= f.bottom() && (p.address < f.CFA || p.IsParameter) && (h.Listed || !in.isUnset(p, f, body))
}

// isUnset reports whether no instruction can have given a variable a value yet. Its memory then holds whatever an
// earlier call left there. Only unoptimised code, which reaches each variable by the frame pointer, shows that.
func (in *Inspector) isUnset(p *piece, f *Frame, body *symbol.Body) bool {
	const maxFromFrame = 2 * arch.WordSize
	fp, at := f.Registers[arch.FP].Value, in.siteAt(f.Module, f.Site())
	if f.CFA-fp > maxFromFrame || p.address >= f.CFA {
		return false
	}
	start := int64(p.address - fp)
	unset, known := at.unset[start]
	if known {
		return unset
	}
	var setters []int
	for i := range body.Steps {
		if s := &body.Steps[i]; s.MaySetLocal && uint64(s.FromFP-start) < p.size {
			setters = append(setters, s.Next...)
		}
	}
	next := func(i int) []int { return body.Steps[i].Next }
	here := body.Holding(f.Site() - f.Module.Bias)
	if len(setters) > 0 && here >= 0 && !f.justRan {
		// The code that catches an exception is not reached from the entry, so nothing is known of it.
		unset = !body.Reach(setters, next)[here] && body.Reach([]int{body.Entry}, next)[here]
	}
	if !f.justRan {
		if at.unset == nil {
			at.unset = map[int64]bool{}
		}
		at.unset[start] = unset
	}
	return unset
}

// local describes the word at an offset of a piece.
func (p *piece) local(stack Stack, frame int, offset uint64) Local {
	f := &stack[frame]
	l := Local{
		Frame: frame, Inlined: p.instance.Depth, IsParameter: p.IsParameter, InLibrary: p.inLibrary(),
		Address: p.address + offset, Register: p.register,
	}
	name, _ := variableNamed(p.Name).at(p.Type, p.home.Piece+offset)
	l.Name = name.String()
	if p.register >= 0 {
		l.Address = f.Registers[p.register].SavedAt
	}
	var homes []span.Range
	for _, h := range p.Homes {
		if h.Base == p.home.Base && h.Offset == p.home.Offset && h.IsValue == p.home.IsValue && h.Piece == p.home.Piece {
			homes = append(homes, h.Range)
		}
	}
	l.Scope, l.Home = loaded(p.Scope, f.Module.Bias), loaded(homes, f.Module.Bias)
	return l
}

// loaded turns ranges of ELF virtual addresses into those of the process.
func loaded(ranges []span.Range, bias uint64) span.Set {
	moved := slices.Clone(ranges)
	for i := range moved {
		moved[i].Start, moved[i].End = moved[i].Start+bias, moved[i].End+bias
	}
	return span.Of(moved...)
}

// words returns the contents of a piece.
func (in *Inspector) words(p *piece) []uint64 {
	if p.home.IsValue {
		return []uint64{p.value}
	}
	return proc.Words(in.memory, p.address, int(min(p.size, maxVariable)/arch.WordSize))
}

// mayPoint reports whether the word at an offset of a piece can hold a pointer. A buffer of characters or a number of
// another size may have the bits of one, left over from earlier.
func (p *piece) mayPoint(offset uint64) bool {
	part := p.Type.At(p.home.Piece + offset)
	if part.Type == nil || part.Type.Kind != ctype.Scalar {
		return !part.Padding
	}
	return part.Size == arch.WordSize && !strings.Contains(part.Type.Name, "double")
}

// Locals returns the words of a stack's variables that have a wanted pointer, the innermost frame's first.
func (in *Inspector) Locals(stack Stack, isWanted func(pointer uint64) bool) (found []Local) {
	for i := range stack {
		first := len(found)
		for p := range in.pieces(&stack[i], stack[i].Site()) {
			for n, word := range in.words(&p) {
				if offset := uint64(n) * arch.WordSize; isWanted(word) && p.mayPoint(offset) {
					found = append(found, p.local(stack, i, offset))
					found[len(found)-1].Value = word
				}
			}
		}
		slices.SortStableFunc(found[first:], func(a, b Local) int { return b.Inlined - a.Inlined })
	}
	return found
}

// Word says what the word at an address of a stack is for. A word that several variables share is given to the one that
// lasts longest. The Local has only Frame, Address and Register if no variable has the word, and is empty if it is Dead.
func (in *Inspector) Word(stack Stack, address uint64) (Local, Use) {
	holder := stack.Holding(address)
	if holder < 0 {
		return Local{}, Dead
	}
	// An argument may lie in the frame of the caller, and a saved register may belong to any of the callers.
	l, use := Local{Frame: holder, Address: address, Register: -1}, Unnamed
	frames := []int{holder, holder - 1}
	for i := holder + 1; i < len(stack); i++ {
		register := slices.IndexFunc(stack[i].Registers[:], func(r Register) bool { return r.SavedAt == address })
		if register < 0 {
			break
		}
		if use == Unnamed {
			l, use, frames = Local{Frame: i, Address: address, Register: register}, SavedRegister, nil
		}
		frames = append(frames, i)
	}
	for _, i := range frames {
		switch named, ok := in.variableAt(stack, i, address); {
		case ok && use == SavedRegister:
			return named, SavedRegister
		case ok:
			return named, Variable
		}
	}
	if body, _ := in.stepOf(&stack[holder]); use == Unnamed && (body == nil || !body.HasVariables) {
		use = Undescribed
	}
	return l, use
}

// variableAt returns the outermost of a frame's variables that has the word at an address.
func (in *Inspector) variableAt(stack Stack, frame int, address uint64) (l Local, found bool) {
	if frame < 0 {
		return l, false
	}
	f := &stack[frame]
	for p := range in.pieces(f, f.Site()) {
		start := p.address
		if p.register >= 0 {
			start = f.Registers[p.register].SavedAt
		}
		if address-start < p.size && p.mayPoint(address-start) && (!found || p.instance.Depth < l.Inlined) {
			l, found = p.local(stack, frame, address-start), true
			l.Value = proc.Word(in.memory, address)
		}
	}
	return l, found
}
