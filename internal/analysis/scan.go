package analysis

import (
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/libc"
	"memtrack/wire"
)

// scan gives each live block its kind: reachable, or one of the kinds of leak.
func scan(s *Snapshot, symbols *Symbolizer, h *handles) (result *leak.Result, warnings []string, err error) {
	p := s.Process
	task := p.Display.Start("scanning " + p.Name)
	defer task.End()

	sources := s.rootSources(func(reason string) { warnings = append(warnings, p.Name+" "+reason) })
	input := scanInput(p, s.Blocks)
	input.Memory, input.Progress = s.Memory, task.Update
	// Other allocators put no header between blocks, so the end of a stream's buffer is the start of the next block.
	if !libc.ProvidesMalloc(&p.Layout) {
		input.Memory = blanked{s.Memory, p.Libc.BufferEnds(s.Memory, &p.Layout)}
	}
	input.Memory = withoutFreedChunks(input.Memory, p.Ledger, &sources)
	input.Roots, input.Constant = roots.Find(&sources), roots.Constant(s.Mappings)
	input.Exempt = exemption(p.Ledger, p.Layout.Loader, sources.Allocator)
	for _, thread := range s.Threads {
		input.Registers = append(input.Registers, thread.Registers...)
		input.StackPointers = append(input.StackPointers, thread.StackPointer)
	}
	h.watchMappings(s, input)
	inKernel := &kernelValues{snapshot: s, input: input}
	input.Kernel, input.MayBeArray = inKernel.get, symbols.mayBeArray
	if p.sampled() {
		result, err = leak.ScanSampled(input)
		return result, append(warnings, inKernel.warnings()...), err
	}
	if p.Flags&wire.FlagUsesSlop != 0 {
		input.Slop, input.OtherHeaps = libc.SlopOf(p.Libc, &p.Layout), sources.Claims[wire.OwnerAllocator]
	}
	result, err = scanWithCoroutines(input, &sources)
	if err == nil {
		if second := withPoolObjects(*input, result, p.Ledger, &sources); second != nil {
			result, err = leak.Scan(second)
		}
	}
	return result, append(warnings, inKernel.warnings()...), err
}

// rootSources returns all that package roots needs to find the roots. warn is told why leaks may be missed.
func (s *Snapshot) rootSources(warn func(reason string)) roots.Process {
	p := s.Process
	sources := s.forRoots()
	sources.Mappings = slices.DeleteFunc(slices.Clone(s.Mappings), s.isSystemVRegion)
	sources.Allocator = libc.DedicatedAllocator(&p.Layout, s.Mappings)
	sources.Registered = p.Ledger.Registered
	sources.WholeHeap = p.hasUnrecordedBlocks() || p.Ledger.MidRealloc
	sources.Threaded = s.Threaded
	sources.Warn = warn
	if sources.Allocator.End == 0 && !libc.ProvidesMalloc(&p.Layout) && len(sources.Claims[wire.OwnerAllocator]) > 0 {
		sources.Claims[wire.OwnerAllocator] = nil
		warn("gets its malloc from a library whose free memory memtrack cannot tell " +
			"from its data, so leaks may be missed; use glibc's, jemalloc, tcmalloc or mimalloc")
	}
	return sources
}

// Roots returns the memory outside the heap's blocks in which the program may keep pointers.
func (s *Snapshot) Roots() span.Set {
	sources := s.rootSources(func(string) {})
	// Before its exit, a process has not said whether it has had threads that never allocated.
	sources.WholeHeap, sources.Threaded = s.Process.hasUnrecordedBlocks(), true
	return roots.Find(&sources)
}

// ThreadPointers returns those of the running threads, and of the finished ones that the C library still knows.
func (s *Snapshot) ThreadPointers() []uint64 {
	return roots.Survey(new(s.forRoots())).ThreadPointers
}

// scanInput returns the part of a scan's input that comes from the ledger.
func scanInput(p *Process, blocks *heap.Index) *leak.Process {
	return &leak.Process{
		Blocks: blocks, Inherited: p.Ledger.Sites.Inherited, HasIgnored: p.Ledger.HasIgnored,
		HeldInside: madeByGObject(p.Ledger),
	}
}

// exemption returns a test for the sites whose blocks the loader or a dedicated allocator made for itself.
func exemption(view *ledger.View, loader, allocator span.Range) func(site uint32) bool {
	var throughAllocator []bool
	if allocator.End != 0 {
		throughAllocator = view.Stacks.Through(allocator)
	}
	return func(site uint32) bool {
		node, _ := view.Sites.Stack(site)
		return loader.Contains(view.Stacks.Innermost(node)) || throughAllocator != nil && throughAllocator[node]
	}
}
