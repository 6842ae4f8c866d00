package frames

import (
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/flow"
)

// Code is the machine code of a frame's function, as seen from the instruction that the frame is running.
type Code struct {
	in    *Inspector
	frame *Frame
	// body is nil if the function is not known. Otherwise here is the index of that instruction.
	body *symbol.Body
	here int
}

// Code returns the code of a frame's function.
func (in *Inspector) Code(f *Frame) Code {
	body, here := in.stepOf(f)
	if here < 0 {
		body = nil
	}
	return Code{in, f, body, here}
}

// IsInstruction reports whether an instruction of a known function starts at an address. A breakpoint anywhere else
// would corrupt the code.
func (in *Inspector) IsInstruction(address uint64) bool {
	c := in.Code(&Frame{PC: address, IsInterrupted: true, Module: in.layout.Module(address)})
	return c.body != nil && c.address(c.here) == address
}

func (c Code) address(step int) uint64 { return c.body.Steps[step].Address + c.frame.Module.Bias }
func (c Code) next(step int) []int     { return c.body.Steps[step].Next }
func (c Code) previous(step int) []int { return c.body.Steps[step].Previous }

// IsAlsoOf reports whether another frame runs the same function.
func (c Code) IsAlsoOf(f *Frame) bool {
	return c.frame.Module == f.Module && c.body == c.in.Code(f).body
}

// HasVariables reports whether the debug information describes the function's variables.
func (c Code) HasVariables() bool { return c.body != nil && c.body.HasVariables }

// IsFromSystemHeader reports whether the function is one that a library's header defines, such as a template.
func (c Code) IsFromSystemHeader() bool {
	return c.body != nil && c.body.Scopes != nil &&
		(&piece{Variable: &dwarfinfo.Variable{}, instance: &c.body.Scopes.Instances[0]}).inLibrary()
}

// IsReturning reports whether the instruction returns to the caller.
func (c Code) IsReturning() bool { return c.body != nil && c.body.Steps[c.here].Kind == flow.Return }

// IsJumpedTo reports whether the instruction may follow another than the one before it in memory.
func (c Code) IsJumpedTo() bool {
	return c.body != nil && !slices.Equal(c.previous(c.here), []int{c.here - 1})
}

// Writes reports whether any instruction of the function itself may change a register.
func (c Code) Writes(register int) bool {
	return c.body == nil || slices.ContainsFunc(c.body.Steps, func(s flow.Step) bool { return s.Writes.Has(register) })
}

// Returns reports whether the function gives its caller a result in a register. With no debug information, that is so
// if it sets the register on the way to a return, and then does not use it.
func (c Code) Returns(register int) (returns bool) {
	switch {
	case c.HasVariables():
		return c.body.Result != nil && (register == arch.ResultRegister || c.body.Result.Size > arch.WordSize)
	case c.body == nil || register != arch.ResultRegister:
		return false
	}
	c.body.Reach(c.steps(func(s *flow.Step) bool { return s.Kind == flow.Return }), func(i int) []int {
		s := &c.body.Steps[i]
		returns = returns || s.Writes.Has(register) && !s.Reads.Has(register)
		if s.Kind == flow.Call || s.Writes.Has(register) || s.Reads.Has(register) {
			return nil
		}
		return s.Previous
	})
	return returns
}

func (c Code) steps(isWanted func(*flow.Step) bool) (steps []int) {
	for i := 0; c.body != nil && i < len(c.body.Steps); i++ {
		if isWanted(&c.body.Steps[i]) {
			steps = append(steps, i)
		}
	}
	return steps
}

// Ends returns the function's returns and tail calls.
func (c Code) Ends() (addresses []uint64) {
	for _, i := range c.steps(func(s *flow.Step) bool { return s.Kind == flow.Return || s.IsTailCall }) {
		addresses = append(addresses, c.address(i))
	}
	return addresses
}

// Leaving returns the instructions that the function can reach first when it leaves a part of its code.
func (c Code) Leaving(part span.Set) []uint64 {
	return c.edges(func(i int) bool { return part.Contains(c.address(i)) })
}

// LoopExits returns the instructions that follow the outermost loop in which the frame is, or nil if it is in none.
func (c Code) LoopExits() []uint64 {
	if c.body == nil {
		return nil
	}
	after, before := c.body.Reach(c.next(c.here), c.next), c.body.Reach([]int{c.here}, c.previous)
	return c.edges(func(i int) bool { return after[i] && before[i] })
}

// edges returns the steps outside a set that directly follow one inside it.
func (c Code) edges(isInside func(step int) bool) (addresses []uint64) {
	for i := 0; c.body != nil && i < len(c.body.Steps); i++ {
		if !isInside(i) && slices.ContainsFunc(c.previous(i), isInside) {
			addresses = append(addresses, c.address(i))
		}
	}
	return addresses
}

// GuessLine is for an instruction that clang has merged from several lines, and given none. function is the innermost
// one there. It gets the line of the nearest instruction that runs along with this one.
func (c Code) GuessLine(function *model.Frame) {
	if c.body == nil || c.body.Scopes == nil {
		return
	}
	const reach = 16
	for _, links := range []func(int) []int{c.previous, c.next} {
		for n, step := 0, c.here; n < reach && len(links(step)) == 1; n++ {
			step = links(step)[0]
			near := c.frame.Module.Object.Frames(c.body.Steps[step].Address)[0]
			if near.HasLine() && near.Function == function.Function {
				function.File, function.Line = near.File, near.Line
				return
			}
		}
	}
}
