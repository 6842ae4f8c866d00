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

// Bodies reads functions, each once. The zero value is ready to use, by one goroutine at a time.
type Bodies struct{ known map[*flow.Graph]*Body }

// At returns the function that holds an address in a module, or nil. It is the same for all the function's addresses.
func (b *Bodies) At(o *Object, address uint64) *Body {
	isFrameless := func(at uint64) bool {
		row, ok := o.FrameRow(at)
		return ok && row.IsFrameless()
	}
	graph := analyse(o, &o.analysis.graphs, address, func(p *flow.Program) *flow.Graph {
		return p.Graph(address, isFrameless)
	})
	if graph == nil || b.known[graph] != nil {
		return b.known[graph]
	}
	body := &Body{Graph: graph}
	o.readDWARF(func(data *dwarfinfo.Data) {
		if f := data.FunctionAt(address); f != nil {
			body.Scopes, body.Lines, body.HasVariables = f.Scopes(), f.Lines(), f.Typed
		}
	})
	if b.known == nil {
		b.known = map[*flow.Graph]*Body{}
	}
	b.known[graph] = body
	return body
}
