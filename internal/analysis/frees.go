package analysis

import (
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/base/lines"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
)

// InvalidFrees returns a warning for each caller that freed what was not live. There are none if the heap has blocks
// that the hooks never saw, since such a free may then be right.
func (r *Result) InvalidFrees() (warnings []string) {
	p := r.process
	if p.hasUnrecordedBlocks() {
		return nil
	}
	for _, free := range p.Ledger.InvalidFrees {
		what, more := "a live block", ""
		if free.Space != "" {
			what = fmt.Sprintf("a live object of %q", free.Space)
		}
		if free.Count > 1 {
			more = fmt.Sprintf(", and did so %d times in all", free.Count)
		}
		frames := callersAt(free.Caller, p, r.symbols)
		r.symbols.Rules.MarkOwn(frames, false)
		at := max(0, slices.IndexFunc(frames, func(frame model.Frame) bool { return frame.Own && !isHeaderFrame(&frame) }))
		warnings = append(warnings, fmt.Sprintf("%s freed %#x, which is not %s, in %s%s; "+
			"look for a double free or a wild pointer", p.Name, free.Address, what, lines.Printable(where(frames[at])), more))
	}
	return warnings
}

// callersAt returns the functions at the caller of a free. A module that has never allocated has no module record, so
// the libraries that were loaded at the start are tried too.
func callersAt(caller stacks.Frame, p *Process, symbols *Symbolizer) []model.Frame {
	if caller.Module == stacks.NoModule {
		var nearest ledger.Library
		executable := ledger.Library{Path: p.Executable, Bias: p.Layout.ExecutableBias}
		for _, module := range append([]ledger.Library{executable}, p.Ledger.Program.Libraries...) {
			if nearest.Bias <= module.Bias && module.Bias < caller.PC {
				nearest = module
			}
		}
		path, address := symbols.Files.RealPath(nearest.Path), arch.CallSite(caller.PC)-nearest.Bias
		object := symbols.Files.Resolver.Open(path, "", path)
		defer object.Release()
		if extent, known := object.Extent(); known && address >= extent.Start && address < extent.End {
			return object.Frames(address)
		}
	}
	return symbols.appendFunctions(nil, caller, true)
}

func where(frame model.Frame) string {
	location := frame.Address.String()
	if frame.File != "" && frame.Line > 0 {
		location = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
	} else if frame.Module != "" {
		location = filepath.Base(frame.Module) + "+" + location
	}
	if frame.Function == "" {
		return location
	}
	return frame.Function + " (" + location + ")"
}
