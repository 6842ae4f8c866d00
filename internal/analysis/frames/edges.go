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

// SameFunction reports whether two frames run one function.
func (in *Inspector) SameFunction(a, b *Frame) bool {
	return a.Module == b.Module && in.bodyAt(a.Module, a.Site()) == in.bodyAt(b.Module, b.Site())
}

// HasVariables reports whether the debug information describes the variables of a frame's function.
func (in *Inspector) HasVariables(f *Frame) bool {
	body := in.bodyAt(f.Module, f.Site())
	return body != nil && body.HasVariables
}

// IsReturning reports whether the next instruction of an interrupted frame returns to the caller.
func (in *Inspector) IsReturning(f *Frame) bool {
	body, i := in.stepOf(f)
	return body != nil && i >= 0 && body.Steps[i].Kind == flow.Return
}

// Leaving returns the instructions that a frame's function can reach first when it leaves a part of its code.
func (in *Inspector) Leaving(f *Frame, code span.Set) []uint64 {
	body, _ := in.stepOf(f)
	if body == nil {
		return nil
	}
	return edgesOf(f, body, func(i int) bool { return code.Contains(body.Steps[i].Address + f.Module.Bias) })
}

// Ends returns the returns and the tail calls of a frame's function.
func (in *Inspector) Ends(f *Frame) (addresses []uint64) {
	body, _ := in.stepOf(f)
	if body == nil {
		return nil
	}
	for i := range body.Steps {
		if s := &body.Steps[i]; s.Kind == flow.Return || s.IsTailCall {
			addresses = append(addresses, s.Address+f.Module.Bias)
		}
	}
	return addresses
}

// LoopExits returns the instructions that follow the outermost loop in which a frame is, or nil if it is in none.
func (in *Inspector) LoopExits(f *Frame) []uint64 {
	body, here := in.stepOf(f)
	if body == nil || here < 0 {
		return nil
	}
	after := body.Reach(body.Steps[here].Next, func(i int) []int { return body.Steps[i].Next })
	before := body.Reach([]int{here}, func(i int) []int { return body.Steps[i].Previous })
	return edgesOf(f, body, func(i int) bool { return after[i] && before[i] })
}

// edgesOf returns the steps outside a set that directly follow one inside it.
func edgesOf(f *Frame, body *symbol.Body, isInside func(step int) bool) (addresses []uint64) {
	for i := range body.Steps {
		if !isInside(i) && slices.ContainsFunc(body.Steps[i].Previous, isInside) {
			addresses = append(addresses, body.Steps[i].Address+f.Module.Bias)
		}
	}
	return addresses
}

// Returns reports whether a frame's function may give its caller a result in a register.
func (in *Inspector) Returns(f *Frame, register int) bool {
	body := in.bodyAt(f.Module, f.Site())
	if body == nil || !body.HasVariables {
		return register == arch.ResultRegister
	}
	return body.Result != nil && (register == arch.ResultRegister || body.Result.Size > arch.WordSize)
}

// IsFromSystemHeader reports whether a frame's function is one that a library's header defines, such as a template.
func (in *Inspector) IsFromSystemHeader(f *Frame) bool {
	body := in.bodyAt(f.Module, f.Site())
	return body != nil && body.Scopes != nil &&
		(&piece{Variable: &dwarfinfo.Variable{}, instance: &body.Scopes.Instances[0]}).inLibrary()
}

// IsInstruction reports whether an instruction of a known function starts at an address. A breakpoint anywhere else would
// corrupt the code.
func (in *Inspector) IsInstruction(address uint64) bool {
	module := in.layout.Module(address)
	body := in.bodyAt(module, address)
	if body == nil {
		return false
	}
	i := body.Holding(address - module.Bias)
	return i >= 0 && body.Steps[i].Address == address-module.Bias
}

// GuessLine is for a frame at an instruction that clang has merged from several lines, and given none. function is the
// innermost one there. It gets the line of the nearest instruction that runs along with this one.
func (in *Inspector) GuessLine(f *Frame, function *model.Frame) {
	body, here := in.stepOf(f)
	if body == nil || here < 0 || body.Scopes == nil {
		return
	}
	const reach = 16
	for _, links := range []func(*flow.Step) []int{
		func(s *flow.Step) []int { return s.Previous }, func(s *flow.Step) []int { return s.Next },
	} {
		for n, step := 0, &body.Steps[here]; n < reach && len(links(step)) == 1; n++ {
			step = &body.Steps[links(step)[0]]
			if near := f.Module.Object.Frames(step.Address)[0]; near.HasLine() && near.Function == function.Function {
				function.File, function.Line = near.File, near.Line
				return
			}
		}
	}
}
