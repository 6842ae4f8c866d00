package frames

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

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

// Locals returns the words of a stack's variables that have a wanted pointer, the innermost frame's first.
func (in *Inspector) Locals(stack Stack, isWanted func(pointer uint64) bool) (found []Local) {
	for i := range stack {
		first := len(found)
		for p := range in.pieces(&stack[i], stack[i].Site()) {
			for n, word := range p.words(in.memory) {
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
// lasts longest. The Local has only Frame, Address and Register if no variable has the word, and is empty if it is
// Dead.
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
