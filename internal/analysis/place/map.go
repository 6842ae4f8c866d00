// Package place says what lies at an address of a process.
//
// The work has two halves. While the process lives, a [Map] gathers the little that only the process can tell, and
// reads no debug information. At any later time, a [Resolver] uses the map to symbolize addresses. Neither is safe for
// concurrent use.
package place

import (
	"cmp"
	"slices"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
)

// A Module is one load of an executable or a library.
type Module struct {
	span.Range
	Path string
	// Bias is what the loader added to the addresses in the file.
	Bias   uint64
	Object *symbol.Object

	inode uint64
	// gaps lie between the segments. The kernel may put other mappings there, even other modules.
	gaps span.Set
	tls  *moduleTLS
}

func (m *Module) holds(address uint64) bool { return m.Contains(address) && !m.gaps.Contains(address) }

// A part is a stretch of a module that has no gap.
type part struct {
	span.Range
	module *Module
}

// A Map is the layout of a process's memory.
type Map struct {
	CLibrary libc.Library
	// PID is also the id of the main thread.
	PID int
	// ExecutableBias tells the executable from the libraries.
	ExecutableBias uint64
	// Allocator is the memory from which the allocator cuts blocks.
	Allocator span.Set
	// Stacks may include stacks that AddThread has not seen, such as those of finished threads.
	Stacks span.Set
	// Untracked is set if some of the heap's blocks are not known, so that no memory can be called freed.
	Untracked model.Untracked

	open func(*proc.Mapping) *symbol.Object
	// mappings, modules and parts are in address order. opened also has the modules that have been replaced since.
	mappings        []proc.Mapping
	modules, opened []*Module
	parts           []part
	threads         map[int]Thread
	stacks, tls     areas
}

// New returns an empty map. open returns the file behind a mapping, or nil, and the map releases that file.
func New(library libc.Library, open func(*proc.Mapping) *symbol.Object) *Map {
	return &Map{CLibrary: library, open: open, threads: map[int]Thread{}}
}

// Update takes the process's current mappings, and opens any new modules. Memory that has been unmapped stays known
// until something else is mapped in its place.
func (m *Map) Update(mappings []proc.Mapping) {
	present := proc.Select(mappings, func(*proc.Mapping) bool { return true })
	all := slices.Clone(mappings)
	for _, old := range m.mappings {
		for _, old.Range = range (span.Set{old.Range}).Without(present) {
			all = append(all, old)
		}
	}
	slices.SortFunc(all, func(a, b proc.Mapping) int { return cmp.Compare(a.Start, b.Start) })
	m.mappings = all
	m.updateModules(mappings, present)
}

func (m *Map) updateModules(mappings []proc.Mapping, present span.Set) {
	var modules []*Module
	for i := range mappings {
		if n := len(modules); n > 0 && modules[n-1].holds(mappings[i].Start) {
			continue
		}
		if module := m.moduleFrom(mappings[i:]); module != nil {
			modules = append(modules, module)
		}
	}
	for _, old := range m.modules {
		if !present.Overlaps(old.Range) {
			modules = append(modules, old)
		}
	}
	slices.SortFunc(modules, func(a, b *Module) int { return cmp.Compare(a.Start, b.Start) })
	m.modules, m.parts = modules, nil
	for _, module := range modules {
		for _, r := range span.Of(module.Range).Without(module.gaps) {
			m.parts = append(m.parts, part{r, module})
		}
	}
	slices.SortFunc(m.parts, func(a, b part) int { return cmp.Compare(a.Start, b.Start) })
}

// moduleFrom returns the module that starts at the first of the mappings, or nil.
func (m *Map) moduleFrom(mappings []proc.Mapping) *Module {
	first := &mappings[0]
	if first.Anonymous() || first.Offset != 0 || first.Shared {
		return nil
	}
	if known := m.Module(first.Start); known != nil && known.Start == first.Start && known.inode == first.Inode {
		return known
	}
	// The gaps between the segments of a file that is aligned for huge pages need not be mapped.
	const maxGap = 2 << 20
	module := &Module{Range: first.Range, Path: first.Path, Bias: first.Start, inode: first.Inode}
	hasCode := false
	for i := 0; i < len(mappings) && mappings[i].Inode == first.Inode && mappings[i].Start <= module.End+maxGap; i++ {
		module.End = mappings[i].End
		hasCode = hasCode || mappings[i].Executable
	}
	if !hasCode || len(mappings) > 1 && isSecondCopy(first, &mappings[1]) {
		return nil
	}
	module.Object = m.open(first)
	if module.Object == nil {
		return nil
	}
	if extent, ok := module.Object.Extent(); ok {
		module.Bias = first.Start - extent.Start
		module.End = module.Bias + extent.End
		for _, gap := range span.Of(extent).Without(module.Object.Pages()) {
			module.gaps = append(module.gaps, span.Range{Start: module.Bias + gap.Start, End: module.Bias + gap.End})
		}
	}
	m.opened = append(m.opened, module)
	return module
}

// isSecondCopy recognises a file that the program has mapped as data, just below where the loader has put the same
// file.
func isSecondCopy(first, next *proc.Mapping) bool {
	return next.Inode == first.Inode && next.Offset == 0 && !first.Executable && span.Len(first.Range) > arch.PageSize
}

// Module returns the module whose code or data holds an address, or nil.
func (m *Map) Module(address uint64) *Module {
	i := sort.Search(len(m.parts), func(i int) bool { return m.parts[i].End > address })
	if i < len(m.parts) && m.parts[i].Contains(address) {
		return m.parts[i].module
	}
	return nil
}

// mappingFrom returns the mapping that holds an address, or else the next one above it, or nil.
func (m *Map) mappingFrom(address uint64) *proc.Mapping {
	if i := sort.Search(len(m.mappings), func(i int) bool { return m.mappings[i].End > address }); i < len(m.mappings) {
		return &m.mappings[i]
	}
	return nil
}

// Mapping returns the mapping that holds an address, or nil.
func (m *Map) Mapping(address uint64) *proc.Mapping { return proc.Find(m.mappings, address) }

// MappedChunk returns the pages of the block around an address if the C library's malloc has mapped that block by
// itself, or else an empty range.
func (m *Map) MappedChunk(memory proc.Reader, address uint64) span.Range {
	if mapping := m.Mapping(address); mapping != nil {
		return m.CLibrary.MappedChunk(memory, mapping, address)
	}
	return span.Range{}
}

// Frozen returns a copy with which another goroutine can resolve addresses. It is valid until m is released.
func (m *Map) Frozen() *Map {
	frozen := *m
	frozen.stacks, frozen.tls = slices.Clone(m.stacks), slices.Clone(m.tls)
	frozen.threads, frozen.opened = nil, nil
	return &frozen
}

// Release closes the modules.
func (m *Map) Release() {
	for _, module := range m.opened {
		module.Object.Release()
	}
	m.modules, m.opened, m.parts = nil, nil, nil
}
