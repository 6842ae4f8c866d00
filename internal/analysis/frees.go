package analysis

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/base/lines"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol"
)

// withoutDoubtfulFrees leaves out the bad frees that may be right after all, and joins the mismatches of each call.
func (l *defectLister) withoutDoubtfulFrees(logged []ledger.Defect, out *Report) (list []ledger.Defect) {
	operators := &operatorFinder{defectLister: l, private: map[*symbol.Object]bool{}}
	operators.mayBeAnywhere = sync.OnceValue(operators.searchModules)
	p, mismatches := l.process, map[ledger.Call]int{}
	for i := range logged {
		d := &logged[i]
		kind, isInLiveBlock := d.Details.Kind, d.Block.Site != 0 && !d.Block.IsFreed
		isStray := kind == model.InvalidFree || kind == model.DoubleFree
		switch first, isListed := mismatches[d.Call]; {
		case kind == model.MismatchedFree && operators.excuses(d):
		case kind == model.MismatchedFree && isListed:
			list[first].Details.Count += d.Details.Count
		case kind == model.MismatchedFree:
			mismatches[d.Call], list = len(list), append(list, *d)
		case isStray && p.hasUnrecordedBlocks(): // Such a block may lie anywhere, even where the ledger has another.
		case isStray && !isInLiveBlock && !l.seesEveryAllocation():
			caller, _, _ := l.symbols.Stacks.Caller(d.Call.Stack)
			free := ledger.InvalidFree{Caller: caller, Address: uint64(d.Details.Address), Count: d.Details.Count}
			out.Warn(warnOfFree(free, p, l.symbols))
		case kind == model.InvalidFree && d.Block.Site == 0:
			list = append(list, l.withVariable(*d))
		default:
			list = append(list, *d)
		}
	}
	return list
}

// withVariable names the static variable that was freed, if that is what it was.
func (l *defectLister) withVariable(d ledger.Defect) ledger.Defect {
	s, address := l.symbols, uint64(d.Details.Address)
	for i, module := range slices.Backward(s.Stacks.Modules) {
		if !module.Contains(address) || s.AddressesOnly {
			continue
		}
		variable, _ := s.Modules[i].Object.Variable(address - module.Bias)
		d.Details.Variable, d.Details.Offset = variable.Name, int64(variable.Offset)
		break
	}
	return d
}

// seesEveryAllocation is false if an unknown library provides malloc. The program may then get blocks from that
// library's other functions, or from the allocator that it wraps, and rightly pass them to free.
func (l *defectLister) seesEveryAllocation() bool {
	layout := &l.process.Layout
	return libc.ProvidesMalloc(layout) ||
		slices.ContainsFunc(l.process.Ledger.Program.Libraries, func(library ledger.Library) bool {
			return layout.Allocator.Contains(library.Bias) && isKnownAllocator(library.Path)
		})
}

// isKnownAllocator recognises the libraries whose own functions have hooks.
func isKnownAllocator(path string) bool {
	isIt := func(name string) bool { return strings.Contains(filepath.Base(path), name) }
	return slices.ContainsFunc([]string{"jemalloc", "tcmalloc", "mimalloc"}, isIt)
}

// InvalidFrees returns a warning for each caller that freed what was not a live object of a pool.
func (r *Result) InvalidFrees() (warnings []string) {
	if r.process.hasUnrecordedBlocks() {
		return nil
	}
	for _, free := range r.process.Ledger.InvalidFrees {
		warnings = append(warnings, warnOfFree(free, r.process, r.symbols))
	}
	return warnings
}

func warnOfFree(free ledger.InvalidFree, p *Process, symbols *Symbolizer) string {
	what, more := "a live block", ""
	if free.Space != "" {
		what = fmt.Sprintf("a live object of %q", free.Space)
	}
	if free.Count > 1 {
		more = fmt.Sprintf(", and did so %d times in all", free.Count)
	}
	frames := callersAt(free.Caller, p, symbols)
	symbols.Rules.MarkOwn(frames, false)
	at := max(0, slices.IndexFunc(frames, func(frame model.Frame) bool { return frame.Own && !isHeaderFrame(&frame) }))
	return fmt.Sprintf("%s freed %#x, which is not %s, in %s%s; look for a double free or a wild pointer",
		p.Name, free.Address, what, lines.Printable(where(frames[at])), more)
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
