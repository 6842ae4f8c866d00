package frames

import (
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/ctype"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/statements"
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

// PlaceAssignment corrects the stack of an assignment that optimised code has just made. One such as "p = NULL" has no
// instruction, so the statement is sought in the source, from the line of the last instruction to that of the next.
func (b *Binding) PlaceAssignment(f *Frame, stack []model.Frame) []model.Frame {
	body, _ := b.in.stepOf(f)
	if body == nil || body.Scopes == nil || b.variable.Instance >= len(body.Scopes.Instances) {
		return stack
	}
	s := readSource(body, b.variable.Instance, &b.in.sources)
	before, after := s.lineOf(body.Holding(f.Site()-f.Module.Bias)), s.lineOf(body.Holding(f.PC-f.Module.Bias))
	deeper := len(f.functions()) - 1 - body.Scopes.Instances[s.instance].Depth
	if s.text == nil || before == 0 || deeper < 0 || deeper >= len(stack) {
		return stack
	}
	// gcc gives such a statement a row with no instruction, which also serves where the code has jumped.
	lines := []int{before}
	for _, row := range s.rowsFrom(f.PC - f.Module.Bias) {
		if row.Address == f.PC-f.Module.Bias && row.File == s.file {
			lines = append(lines, row.Line)
		}
	}
	for line := before + 1; line <= after; line++ {
		lines = append(lines, line)
	}
	assigns := func(statement *statements.Statement) bool { return statement.Assigns(b.variable.Name) }
	// An optimiser may have moved the assignment. That leaves no doubt if the function has only one.
	var assigned []int
	for line := body.Scopes.Instances[s.instance].Line; line <= s.text.End(); line++ {
		if slices.ContainsFunc(s.text.On(line), assigns) {
			assigned = append(assigned, line)
		}
	}
	if len(assigned) == 1 {
		lines = assigned
	}
	for _, line := range lines {
		if slices.ContainsFunc(s.text.On(line), assigns) {
			stack = stack[deeper:]
			stack[0].File, stack[0].Line = s.file, line
			break
		}
	}
	return stack
}

// IsNeverAssigned reports whether the source shows that the variable is a parameter which keeps its first value.
func (b *Binding) IsNeverAssigned(f *Frame) bool {
	body, _ := b.in.stepOf(f)
	if !b.variable.IsParameter || body == nil || body.Scopes == nil || b.variable.Instance >= len(body.Scopes.Instances) {
		return false
	}
	text := readSource(body, b.variable.Instance, &b.in.sources).text
	if text == nil || b.variable.Type.Kind != ctype.Pointer {
		return false
	}
	isInlined := b.variable.Instance > 0
	// A macro may hide an assignment. For an inlined call, its next round is the likelier cause of a change.
	mayAssign := func(s *statements.Statement) bool { return s.HasMacro && !isInlined || s.Assigns(b.variable.Name) }
	for line := body.Scopes.Instances[b.variable.Instance].Line; line <= text.End(); line++ {
		if slices.ContainsFunc(text.On(line), mayAssign) {
			return false
		}
	}
	return true
}

// IsBorrowed reports whether the variable is a parameter through which a function uses a block that stays its caller's:
// this, a reference, or a pointer to const.
func (b *Binding) IsBorrowed() bool {
	name := b.variable.Type.Name
	isToConst := strings.HasPrefix(name, "const ") && strings.Index(name, "*") == len(name)-1
	return b.variable.IsParameter && (b.variable.Name == "this" || isToConst || strings.HasSuffix(name, "&"))
}
