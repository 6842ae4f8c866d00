package frames

import (
	"strings"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/dwarfinfo"
)

// A Binding is a word of a variable, wherever the compiler keeps it from one instruction to the next.
type Binding struct {
	in       *Inspector
	variable *dwarfinfo.Variable
	offset   uint64
	// Moves are the instructions before which the word gets a new place. An assignment in optimised code leads to one.
	Moves []uint64
}

// Bind finds the variable of one of a stack's locals, or returns nil.
func (in *Inspector) Bind(stack Stack, l *Local) *Binding {
	f := &stack[l.Frame]
	for p := range in.pieces(f, f.Site()) {
		var offset uint64
		if p.register < 0 {
			offset = l.Address - p.address
		}
		if p.register != l.Register || offset >= p.size || p.instance.Depth != l.Inlined ||
			p.local(stack, l.Frame, offset).Name != l.Name {
			continue
		}
		b := &Binding{in: in, variable: p.Variable, offset: p.home.Piece + offset}
		for _, h := range p.Homes {
			isOurs := b.offset >= h.Piece && (h.Size == 0 || b.offset < h.Piece+h.Size)
			// gcc starts some ranges at the last byte of a call.
			if isOurs && h.Listed && h.Start < h.End && in.IsInstruction(h.Start+f.Module.Bias) {
				b.Moves = append(b.Moves, h.Start+f.Module.Bias)
			}
		}
		return b
	}
	return nil
}

// Value returns the word in a frame of its function. It reports false if the word has no place there.
func (b *Binding) Value(f *Frame) (value uint64, known bool) {
	for p := range b.in.pieces(f, f.Site()) {
		switch within := b.offset - p.home.Piece; {
		case p.Variable != b.variable || within >= max(p.size, arch.WordSize):
		case p.home.IsValue:
			return p.value, true
		default:
			return proc.Word(b.in.memory, p.address+within), true
		}
	}
	return 0, false
}

// IsBorrowed reports whether the variable is a parameter through which a function uses a block that stays its caller's:
// this, a reference, or a pointer to const.
func (b *Binding) IsBorrowed() bool {
	name := b.variable.Type.Name
	isToConst := strings.HasPrefix(name, "const ") && strings.Index(name, "*") == len(name)-1
	return b.variable.IsParameter && (b.variable.Name == "this" || isToConst || strings.HasSuffix(name, "&"))
}
