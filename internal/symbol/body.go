package symbol

import (
	"memtrack/internal/symbol/dwarfinfo"
	"memtrack/internal/symbol/flow"
)

// A Body is all that is known of one function's code. Its addresses are ELF virtual ones.
type Body struct {
	*flow.Graph
	// Scopes is nil, and Lines is empty, if the function has no debug information.
	Scopes *dwarfinfo.Scopes
	Lines  []dwarfinfo.Line
	// HasVariables is set if the debug information describes variables, which that of -g1 does not.
	HasVariables bool
}

// Graph returns the control flow of the function that holds an address, or nil. It is the same for all its addresses.
func (o *Object) Graph(address uint64) *flow.Graph {
	return analyse(o, &o.analysis.graphs, address, func(p *flow.Program) *flow.Graph {
		return p.Graph(address, func(at uint64) bool {
			row, ok := o.FrameRow(at)
			return ok && row.IsFrameless()
		})
	})
}

// Body reads the function that holds an address, or returns nil. The caller should keep the result.
func (o *Object) Body(address uint64) *Body {
	b := &Body{Graph: o.Graph(address)}
	if b.Graph == nil {
		return nil
	}
	o.readDWARF(func(data *dwarfinfo.Data) {
		if f := data.FunctionAt(address); f != nil {
			b.Scopes, b.Lines, b.HasVariables = f.Scopes(), f.Lines(), f.Typed
		}
	})
	return b
}
