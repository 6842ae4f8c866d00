package analysis

import (
	"cmp"
	"fmt"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A defectLister gives symbols to the defects in a process's ledger.
type defectLister struct {
	process *Process
	symbols *Symbolizer
	// inherited has the symbolizers of the ancestors whose blocks have come up.
	inherited map[*ledger.Ancestor]*Symbolizer
}

// listDefects adds the ledger's defects to a report, in the order in which they first occurred.
func listDefects(r *Result, out *Report) {
	log := r.process.Ledger.Defects
	if len(log.List) == 0 {
		return
	}
	l := &defectLister{r.process, r.symbols, map[*ledger.Ancestor]*Symbolizer{}}
	list := withoutExplainedAborts(l.withoutDoubtfulFrees(withoutEchoes(log.List), out))
	for i := range list[:min(len(list), ledger.MaxDefects)] {
		out.Run.Defects = append(out.Run.Defects, l.describe(&list[i]))
	}
	if len(list) > ledger.MaxDefects || log.Dropped > 0 && !r.process.hasUnrecordedBlocks() {
		out.Warn(fmt.Sprintf("%s misused the heap in too many places, so at most %d are listed; "+
			"fix those, and run it again", r.process.Name, ledger.MaxDefects))
	}
}

func (l *defectLister) describe(logged *ledger.Defect) model.Defect {
	d, block := logged.Details, &logged.Block
	d.Stack, d.StackCut = l.symbols.stackOfCall(logged.Call, logged.Function)
	l.describeInstruction(&d, logged)
	if block.Site == 0 {
		return d
	}
	d.Bytes, d.Offset = block.Size, int64(uint64(d.Address)-block.Address)
	freer := l.symbols
	if block.ForksAgo > 0 {
		freer = l.symbolsOfAncestor(&l.process.Ledger.Ancestors[block.ForksAgo-1])
	}
	d.FreedStack, _ = freer.stackOfCall(block.FreedBy, "")
	if symbols := l.symbolsOf(block.Site); symbols != nil {
		d.AllocatedStack, _ = symbols.Stack(block.Site)
	}
	return d
}

// stackOfCall returns nil for an unknown call. function is as in [ledger.Defect].
func (s *Symbolizer) stackOfCall(call ledger.Call, function string) (stack []model.Frame, cut bool) {
	if call.Stack == stacks.Whole {
		return nil, false
	}
	names := releasers[call.Releaser]
	stack, cut = s.CallStack(call.Stack, cmp.Or(function, names.linkage), names.demangled)
	if call.Releaser != wire.ReleaserNone && !s.AddressesOnly {
		objects := map[string]*symbol.Object{}
		for _, module := range s.Modules {
			objects[module.Path] = module.Object
		}
		symbol.NoteReleaser(stack, func(path string) *symbol.Object { return objects[path] })
	}
	return stack, cut
}

// symbolsOf returns the symbolizer that knows a site, or nil.
func (l *defectLister) symbolsOf(site uint32) *Symbolizer {
	if !l.symbols.Sites.Inherited(site) {
		return l.symbols
	}
	if ancestor := l.process.Ledger.Ancestors.Owning(site); ancestor != nil {
		return l.symbolsOfAncestor(ancestor)
	}
	return nil
}

// symbolsOfAncestor opens an ancestor's files again, since that process may have ended.
func (l *defectLister) symbolsOfAncestor(ancestor *ledger.Ancestor) *Symbolizer {
	if known := l.inherited[ancestor]; known != nil {
		return known
	}
	own := l.symbols
	s := *own
	s.Sites, s.Stacks, s.Modules, s.shown, s.named = ancestor.Sites, ancestor.Stacks, nil, nil, nil
	s.library = l.open(own.LibraryPath, "").Object
	for _, module := range ancestor.Stacks.Modules {
		s.Modules = append(s.Modules, l.open(module.Name, module.BuildID))
	}
	l.inherited[ancestor] = &s
	return &s
}

// open opens a module by the loader's name for it, until the process's symbolizer is released.
func (l *defectLister) open(name, buildID string) Module {
	s := l.symbols
	path := s.Files.RealPath(cmp.Or(name, l.process.Executable))
	object := s.Files.Resolver.Open(path, buildID)
	s.held = append(s.held, object)
	return Module{path, object}
}
