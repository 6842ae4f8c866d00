package collector

import (
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/base/lines"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// strayFrees returns a warning for each caller that freed what was not live. In a process whose heap has blocks that
// the hooks never saw, that is no fault.
func (n *namer) strayFrees() (warnings []string) {
	if n.flags()&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 {
		return nil
	}
	for _, stray := range n.books.View().InvalidFrees {
		what, more := "a live block", ""
		if stray.Space != "" {
			what = fmt.Sprintf("a live object of %q", stray.Space)
		}
		if stray.Count > 1 {
			more = fmt.Sprintf(", and did so %d times in all", stray.Count)
		}
		frames := n.callersAt(stray.Caller)
		n.markOwn(frames, n.ofRoot)
		at := max(0, slices.IndexFunc(frames, func(frame model.Frame) bool { return frame.Own && !isHeaderFrame(&frame) }))
		warnings = append(warnings, fmt.Sprintf("%s freed %#x, which is not %s, in %s%s; look for a double free or a wild pointer",
			n.name(), stray.Address, what, lines.Printable(callerWords(frames[at])), more))
	}
	return warnings
}

// callersAt also knows the modules from the start that have never allocated, and so were never announced.
func (n *namer) callersAt(caller stacks.Frame) []model.Frame {
	if caller.Module == stacks.NoModule {
		var nearest ledger.Library
		for _, module := range append([]ledger.Library{{Path: n.executable(), Bias: n.layout.ExecutableBias}}, n.books.Program().Libraries...) {
			if nearest.Bias <= module.Bias && module.Bias < caller.PC {
				nearest = module
			}
		}
		path, address := n.collector.paths.of(nearest.Path), caller.PC-1-nearest.Bias
		object := n.collector.resolver.Open(path, "", path)
		defer object.Release()
		if extent, known := object.Extent(); known && address >= extent.Start && address < extent.End {
			return object.Frames(address)
		}
	}
	return n.functionsAt(caller, true)
}

func callerWords(frame model.Frame) string {
	where := frame.Address.String()
	if frame.File != "" && frame.Line > 0 {
		where = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
	} else if frame.Module != "" {
		where = filepath.Base(frame.Module) + "+" + where
	}
	if frame.Function == "" {
		return where
	}
	return frame.Function + " (" + where + ")"
}
