package analysis

import (
	"cmp"
	"slices"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/elffile"
	"memtrack/wire"
)

// Rules are the user's policy, as it applies to one process.
type Rules interface {
	// MayBeOwn reports whether the process may count as the user's.
	MayBeOwn() bool
	// MarkOwn marks the user's frames in a stack that no verdict will go over. asked is set if the user has asked about
	// this very process, which makes even a system program theirs.
	MarkOwn(stack []model.Frame, asked bool)
	// NewMarker returns a function that marks a frame as the verdict most likely will. That spares the verdict a copy of
	// the stack.
	NewMarker() func(*model.Frame)
	// Blame returns the frame that says best what a stack's blocks are.
	Blame(stack []model.Frame) model.Frame
	// HostsOwnCode reports whether the program is not the user's, but has loaded a module of theirs.
	HostsOwnCode() bool
	// InOwnModule reports whether a module of the user's asked for the blocks of a stack.
	InOwnModule(stack []model.Frame) bool
	HasSuppressions() bool
	// Suppression returns the name of the first suppression that matches a leak, or "".
	Suppression(kind model.Kind, stack []model.Frame) string
	// BuiltInSuppression is the same for memtrack's own suppressions, which also go by the size of a block.
	BuiltInSuppression(kind model.Kind, stack []model.Frame, size uint64) string
}

// A Symbolizer turns the sites that a process had at one moment into stacks of functions and lines. One goroutine at a
// time may use it, for as long as the modules are open. It must be released.
type Symbolizer struct {
	Sites  *ledger.Sites
	Stacks *stacks.Tree
	// Modules has the file of each of Stacks.Modules.
	Modules []Module
	Layout  *wire.Layout
	Libc    libc.Library
	// LibraryPath is that of libmemtrack.so.
	LibraryPath string
	Files       *Files
	Rules       Rules
	// CallTable is the process's. Only analyses and profiles need it.
	CallTable *CallTable
	// AddressesOnly spares reading the debug information of a process whose leaks no report lists.
	AddressesOnly bool

	// held lists the files that Release lets go of.
	held []*symbol.Object
	// library is nil until the first of allocationFrames is made.
	library          *symbol.Object
	allocationFrames [wire.Functions]model.Frame
	// shown and named are the scratch space of shownFrames and namedStack.
	shown []stacks.Frame
	named []model.Frame
}

// Retain returns a copy that keeps the modules open until it is released, even if their process has ended. The copy
// has no call table.
func (s *Symbolizer) Retain() *Symbolizer {
	kept := *s
	kept.held, kept.library, kept.CallTable, kept.shown, kept.named = nil, nil, nil, nil, nil
	for _, module := range s.Modules {
		kept.held = append(kept.held, module.Object.Retain())
	}
	return &kept
}

// Release lets go of the files that the symbolizer has opened or retained.
func (s *Symbolizer) Release() {
	for _, object := range s.held {
		object.Release()
	}
}

// Stack returns a site's stack, from its allocation function outward. cut is set if the outermost frames are missing.
func (s *Symbolizer) Stack(site uint32) (stack []model.Frame, cut bool) {
	stack, cut = s.namedStack(site)
	stack = slices.Clone(stack)
	stack[0].ActsFor = s.keeper(site)
	return stack, cut
}

// keeper returns the [model.Frame.ActsFor] of a site's stack.
func (s *Symbolizer) keeper(site uint32) int {
	node, function := s.Sites.Stack(site)
	if s.AddressesOnly || function == wire.FunctionTrackAlloc { // That function returns no pointer.
		return 0
	}
	index, ok := symbol.Keeper(allocationFunctions[function].linkage, func(yield func(symbol.Call) bool) {
		for frame, caller, isFrame := s.Stacks.Caller(node); isFrame; frame, caller, isFrame = s.Stacks.Caller(caller) {
			if object, address := s.locate(frame); !s.isHook(frame) && !yield(symbol.Call{Object: object, Address: address}) {
				return
			}
		}
	})
	if !ok {
		return 0
	}
	return 1 + index
}

// namedStack is [Symbolizer.Stack] for a stack that is only matched and not shown. It reads no machine code. The
// result is good until the next call.
func (s *Symbolizer) namedStack(site uint32) (stack []model.Frame, cut bool) {
	node, function := s.Sites.Stack(site)
	frames, cut := s.shownFrames(node)
	stack = append(s.named[:0], s.allocationFrame(function))
	for _, frame := range frames {
		stack = s.appendFunctions(stack, frame, !s.AddressesOnly)
	}
	s.named = stack
	switch {
	case function != wire.FunctionTrackAlloc || len(stack) < 2:
	case isHeaderFrame(&stack[1]):
		stack = slices.Delete(stack, 1, 2)
	case ledger.IsClientSpace(s.Sites.Space(site)): // A client request is no call.
		stack = stack[1:]
	}
	return stack, cut
}

// roughStack returns a site's stack without reading debug information. It has no lines and no inlined functions, and
// only the names in the modules' own symbol tables.
func (s *Symbolizer) roughStack(site uint32) []model.Frame {
	node, function := s.Sites.Stack(site)
	frames, _ := s.shownFrames(node)
	stack := []model.Frame{{Function: allocationFunctions[function].linkage, Module: s.LibraryPath}}
	for _, frame := range frames {
		stack = s.appendFunctions(stack, frame, false)
		if object, address := s.locate(frame); object != nil {
			stack[len(stack)-1].Function = object.OwnSymbol(elffile.Code, address)
		}
	}
	return stack
}

// CallStack returns the stack of a call that allocates no block, such as that of free. Its first frame is the function
// with that linkage name, unless the name is empty.
func (s *Symbolizer) CallStack(node stacks.Node, linkage, demangled string) (stack []model.Frame, cut bool) {
	frames, cut := s.shownFrames(node)
	if linkage != "" {
		stack = append(stack, s.hookFrame(linkage, demangled))
	}
	for _, frame := range frames {
		stack = s.appendFunctions(stack, frame, !s.AddressesOnly)
	}
	return stack, cut
}

// AllocationStack is [Symbolizer.CallStack] for a call of an allocation function that has made no block.
func (s *Symbolizer) AllocationStack(node stacks.Node, function uint32) []model.Frame {
	stack, _ := s.CallStack(node, allocationFunctions[function].linkage, allocationFunctions[function].demangled)
	return stack
}

// suppression returns the name of the suppression that matches a site's blocks of a kind, or "". size is that of one of
// the blocks.
func (s *Symbolizer) suppression(site uint32, kind model.Kind, size uint64) string {
	stack, _ := s.namedStack(site)
	node, _ := s.Sites.Stack(site)
	frames, _ := s.shownFrames(node)
	for _, frame := range frames {
		if frame.Module != stacks.NoModule && s.Stacks.FrameAt(frame.PC) == frame {
			continue
		}
		_, address := s.locate(frame)
		for i := range stack {
			stack[i].Unloaded = stack[i].Unloaded || stack[i].Address == model.Address(address)
		}
	}
	return cmp.Or(s.Rules.Suppression(kind, stack), s.Rules.BuiltInSuppression(kind, stack, size))
}

// Calls implements [place.Sites], which infers a block's type from what its callers do with the returned pointer.
func (s *Symbolizer) Calls(site uint32) (linkage string, calls []symbol.Call) {
	if s.Sites.Inherited(site) {
		return "", nil
	}
	node, function := s.Sites.Stack(site)
	if function == wire.FunctionTrackAlloc { // It returns no pointer.
		return "", nil
	}
	frames, _ := s.shownFrames(node)
	for _, frame := range frames {
		object, address := s.locate(frame)
		calls = append(calls, symbol.Call{Object: object, Address: address})
	}
	return allocationFunctions[function].linkage, calls
}

// locate returns a frame's file, which is nil for generated code, and an address inside its call instruction.
func (s *Symbolizer) locate(frame stacks.Frame) (*symbol.Object, uint64) {
	if frame.Module == stacks.NoModule {
		return nil, arch.CallSite(frame.PC)
	}
	return s.Modules[frame.Module].Object, arch.CallSite(frame.PC) - s.Stacks.Modules[frame.Module].Bias
}

func (s *Symbolizer) isHook(frame stacks.Frame) bool { return s.Layout.Library.Contains(frame.PC) }

// shownFrames returns a stack from the allocation function's caller to main, or to the thread's start function. The
// result is good until the next call.
func (s *Symbolizer) shownFrames(node stacks.Node) (frames []stacks.Frame, cut bool) {
	frames, cut = s.Stacks.AppendStack(s.shown[:0], node)
	s.shown = frames
	// The loader's entry code, which runs the constructors of libraries, has no unwind information.
	cut = cut && !s.Layout.Loader.Contains(frames[len(frames)-1].PC)
	if !cut {
		frames = frames[:s.Libc.TrimStartFrames(s.Layout, len(frames), func(i int) (pc uint64, modulePath string) {
			if frames[i].Module != stacks.NoModule {
				modulePath = s.Modules[frames[i].Module].Path
			}
			return frames[i].PC, modulePath
		})]
	}
	return slices.DeleteFunc(frames, s.isHook), cut
}

// appendFunctions appends the function at a frame, followed by those that it is inlined into.
func (s *Symbolizer) appendFunctions(stack []model.Frame, frame stacks.Frame, withSymbols bool) []model.Frame {
	switch object, address := s.locate(frame); {
	case object == nil:
		return append(stack, model.Frame{Address: model.Address(address)})
	case withSymbols:
		return object.AppendFrames(stack, address)
	default:
		return append(stack, model.Frame{Module: s.Modules[frame.Module].Path, Address: model.Address(address)})
	}
}

// allocationFrame returns the frame of malloc or another hook, with which every stack begins.
func (s *Symbolizer) allocationFrame(function uint32) model.Frame {
	frame := &s.allocationFrames[function]
	if frame.Function == "" {
		*frame = s.hookFrame(allocationFunctions[function].linkage, allocationFunctions[function].demangled)
	}
	return *frame
}

// hookFrame returns the frame of a function that the library stands in for. demangled is empty for a C function.
func (s *Symbolizer) hookFrame(linkage, demangled string) model.Frame {
	if s.library == nil {
		s.library = s.Files.Resolver.Open(s.LibraryPath, "")
		s.held = append(s.held, s.library)
	}
	address, _ := s.library.FunctionAddress(linkage)
	frame := model.Frame{Function: linkage, Module: s.LibraryPath, Address: model.Address(address)}
	if demangled != "" {
		frame.Function, frame.LinkageName = demangled, linkage
	}
	return frame
}
