package frames

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/statements"
)

// A Departure follows one call, which may be an inlined one, to its end, and learns by which statement it returns. It
// does not see the call end by a longjmp, an exception or the thread's exit.
type Departure struct {
	in    *Inspector
	exits *exits
	// stack starts with the frame that is followed, and inlined is the depth of the call within that frame.
	stack   Stack
	inlined int
	// line is that of the return statement that the call is on its way to, or 0.
	line int
}

// Departure starts to follow a frame of a stack, or the call that is inlined in it at a depth. It returns nil if the
// function's code cannot be read. The thread may be at an exit already, so visit the present stop too.
func (in *Inspector) Departure(stack Stack, frame, inlined int) *Departure {
	f := &stack[frame]
	body, step := in.stepOf(f)
	if body == nil || f.CFA == 0 {
		return nil
	}
	key := exitsKey{body: body}
	if body.Scopes != nil {
		key.instance = body.Scopes.Enclosing(body.Scopes.InstanceAt(f.Site()-f.Module.Bias), inlined)
		inlined = body.Scopes.Instances[key.instance].Depth
	} else {
		inlined = 0
	}
	if in.exits[key] == nil {
		in.exits[key] = findExits(body, key.instance, &in.sources)
	}
	e := in.exits[key]
	return &Departure{in: in, exits: e, stack: slices.Clone(stack[frame:]), inlined: inlined, line: e.lineFrom(step)}
}

// Breakpoints returns the addresses at which the thread must be stopped for [Departure.Visit].
func (d *Departure) Breakpoints() (addresses []uint64) {
	for _, i := range slices.Sorted(maps.Keys(d.exits.stops)) {
		addresses = append(addresses, d.stack[0].Module.Bias+d.exits.body.Steps[i].Address)
	}
	return addresses
}

// Visit takes the registers of the thread at a stop, and reports whether the call is at its end: the next instruction
// returns or is a tail call, or else it is the first after the inlined call. It ignores other calls of the function,
// and any address that is not one of the breakpoints.
func (d *Departure) Visit(registers *arch.Registers) (isLeaving bool) {
	address := registers.PC - d.stack[0].Module.Bias
	i := d.exits.body.Holding(address)
	stop, ok := d.exits.stops[i]
	if !ok || d.exits.body.Steps[i].Address != address || d.in.Innermost(registers).CFA != d.stack[0].CFA {
		return false
	}
	step := &d.exits.body.Steps[i]
	isTaken := step.IsTaken != nil && step.IsTaken(registers)
	for _, m := range stop.markers {
		if m.when == always || (m.when == ifTaken) == isTaken {
			d.line = m.line
		}
	}
	return stop.leaves || stop.leavesIfTaken && isTaken
}

// Returns reports whether the source shows that the return statement which the call has taken gives back a variable.
// name is that of a [Local].
func (d *Departure) Returns(name string) bool {
	if d.exits.source.text == nil {
		return false
	}
	variable, _, _ := strings.Cut(strings.ReplaceAll(name, "[", "."), ".")
	statement := d.exits.source.first(d.line, statements.Return)
	return statement != nil && statement.Gives(variable)
}

// Stack returns the stack of the return statement that the call has taken. Where that is not certain, it has the line
// of the function's closing brace.
func (d *Departure) Stack() []model.Frame {
	stack := d.in.Symbolize(d.stack)
	deeper := len(d.stack[0].functions()) - 1 - d.inlined
	if deeper < 0 || deeper >= len(stack) || d.stack[0].IsHook() {
		return stack
	}
	stack = stack[deeper:]
	stack[0].File, stack[0].Line = cmp.Or(d.exits.source.file, stack[0].File), cmp.Or(d.line, d.exits.source.end)
	return stack
}
