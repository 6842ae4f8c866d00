package analysis

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// operatorDepth is how many calls may lie between an operator and the hook, as when it uses a wrapper of malloc.
const operatorDepth = 3

// An operatorFinder tells a mismatched free from the work of an operator new or delete that is not memtrack's. Such an
// operator is built on a lower family: new[] on new, and new on malloc. So the hooks may see a block's allocation and
// its release in different families, although the program's calls match. The lower of the two is then the suspect.
type operatorFinder struct {
	*defectLister
	// private caches mayHaveOwn.
	private map[*symbol.Object]bool
	// mayBeAnywhere reports whether any of the process's modules may call an operator that is not memtrack's.
	mayBeAnywhere func() bool
}

// excuses reports whether such an operator may have caused a mismatch.
func (f *operatorFinder) excuses(d *ledger.Defect) bool {
	symbols := f.symbolsOf(d.Block.Site)
	node, function := symbols.Sites.Stack(d.Block.Site)
	allocated, released := wire.FamilyOf(function), familyOf(releasers[d.Call.Releaser].linkage)
	if allocated < released {
		return f.mayBeOperator(symbols, node, allocated)
	}
	return released < allocated && f.mayBeOperator(f.symbols, d.Call.Stack, released)
}

// mayBeOperator reports whether a call that reached a hook of some family may have been made by an operator.
func (f *operatorFinder) mayBeOperator(s *Symbolizer, node stacks.Node, family uint32) bool {
	frames, _ := s.Stacks.Stack(node)
	if s.isHook(frames[0]) {
		return true
	}
	for _, frame := range frames[:min(len(frames), operatorDepth)] {
		if frame.Module != stacks.NoModule && f.mayHaveOwn(s.Modules[frame.Module]) ||
			slices.ContainsFunc(s.appendFunctions(nil, frame, true), isOperator) {
			return true
		}
	}
	// An operator that ends in a tail call leaves no frame, and neither may the function that called it.
	object, address := s.locate(frames[0])
	if called := familyOf(symbol.Call{Object: object, Address: address}.Callee()); called != wire.FamilyAny {
		return called != family
	}
	return f.mayBeAnywhere()
}

func isOperator(frame model.Frame) bool {
	return strings.HasPrefix(frame.Function, "operator new") || strings.HasPrefix(frame.Function, "operator delete")
}

// familyOf returns the family of the function with a linkage name, or wire.FamilyAny.
func familyOf(linkage string) uint32 {
	switch linkage[:min(len(linkage), len("_Znw"))] {
	case "_Znw", "_Zdl":
		return wire.FamilyNew
	case "_Zna", "_Zda":
		return wire.FamilyNewArray
	}
	isIt := func(names functionNames) bool { return names.linkage == linkage }
	if slices.ContainsFunc(allocationFunctions[:wire.FunctionNew], isIt) || slices.ContainsFunc(releasers[1:], isIt) {
		return wire.FamilyMalloc
	}
	return wire.FamilyAny
}

// mayHaveOwn reports whether a module may have operators that only it calls.
func (f *operatorFinder) mayHaveOwn(module Module) bool {
	has, known := f.private[module.Object]
	if known || isSharedRuntime(module.Path) {
		return has
	}
	switch found := module.Object.Operators(); {
	case found.Defines:
		has = true
	case found.ImportsNew || found.ImportsDelete:
		has = found.IsStripped && found.ImportsNew != found.ImportsDelete
	default:
		// Stripped C++ can look just like C. Only the system's libraries are taken to be what they seem.
		has = found.IsCxx || found.IsStripped && f.symbols.Rules.InOwnModule([]model.Frame{{Module: module.Path}})
	}
	f.private[module.Object] = has
	return has
}

// isSharedRuntime recognises the libraries whose exported operators memtrack's take the place of.
func isSharedRuntime(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, "libstdc++.so") || strings.HasPrefix(name, "libc++") || isKnownAllocator(path)
}

// searchModules computes mayBeAnywhere. A module that is opened later may have been bound to the C++ runtime's
// operators, as with RTLD_DEEPBIND.
func (f *operatorFinder) searchModules() bool {
	program := &f.process.Ledger.Program
	for _, name := range program.OpenedModules {
		module := f.open(name, "")
		if found := module.Object.Operators(); found.ImportsNew || found.ImportsDelete || f.mayHaveOwn(module) {
			return true
		}
	}
	others := program.Libraries[min(1, len(program.Libraries)):]
	return program.HasOpenedMore || f.mayHaveOwn(f.open("", "")) ||
		slices.ContainsFunc(others, func(library ledger.Library) bool { return f.mayHaveOwn(f.open(library.Path, "")) })
}
