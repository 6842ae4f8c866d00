// Package place says what lies at an address of a process.
//
// The work has two halves. A [Map] gathers, while the process lives, the little that only the process can tell, and reads
// no debug information. A [Resolver] names addresses from it at any later time. Neither is safe for concurrent use.
package place

import (
	"memtrack/internal/model"
	"memtrack/internal/proc"
	"memtrack/internal/span"
	"memtrack/internal/symbol"
)

// Memory reads the process.
type Memory interface {
	Read(buffer []byte, address uint64) error
}

// A Module is one load of an executable or a library.
type Module struct {
	span.Range
	Path string
	// Bias is what the loader added to the addresses in the file.
	Bias   uint64
	Object *symbol.Object
}

// A Thread is known by any address in its stack. The other fields may be 0.
type Thread struct {
	ID                          int
	StackPointer, ThreadPointer uint64
}

// A Map is the layout of a process's memory.
type Map struct {
	// Allocator is the memory from which the allocator cuts blocks.
	Allocator span.Set
	// Untracked is set if some of the heap's blocks are not known, so that no memory can be called freed.
	Untracked model.Untracked
}

// NewMap returns an empty map. open returns the file behind a mapping, or nil; the map takes over the reference.
func NewMap(open func(*proc.Mapping) *symbol.Object) *Map { return &Map{} }

// Update takes the process's present mappings, and opens any new modules. What has been unmapped since the last call stays
// known until something else is mapped in its place.
func (m *Map) Update(mappings []proc.Mapping) {}

// AddThread notes a thread, after the Update that shows its stack. Calling it again for a known thread is cheap. With
// memory, which may be nil, and the thread pointer, it also finds the thread's TLS.
func (m *Map) AddThread(thread Thread, memory Memory) {}

// Module returns the module whose code or data holds an address, or nil.
func (m *Map) Module(address uint64) *Module { return nil }

// Release closes the modules.
func (m *Map) Release() {}
