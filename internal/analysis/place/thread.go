package place

import (
	"slices"
	"sort"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
)

// A Thread needs only StackPointer, which may be any address in its stack. The other fields may be 0.
type Thread struct {
	ID                          int
	StackPointer, ThreadPointer uint64
}

// An area is a thread's stack, or its block of one module's thread-local variables.
type area struct {
	span.Range
	thread int
	module *Module
}

// areas are sorted by their ends. Stacks with no guard page between them share a mapping and all get its start, so an
// address belongs to the first area that ends after it.
type areas []area

func (a areas) firstEndingAfter(address uint64) int {
	return sort.Search(len(a), func(i int) bool { return a[i].End > address })
}

// add inserts an area. It replaces one with the same end, which is that of an earlier thread whose stack has been
// reused.
func (a *areas) add(added area) {
	if i := a.firstEndingAfter(added.End - 1); i < len(*a) && (*a)[i].End == added.End {
		(*a)[i] = added
	} else {
		*a = slices.Insert(*a, i, added)
	}
}

func (a areas) find(address uint64) (area, bool) {
	if i := a.firstEndingAfter(address); i < len(a) && a[i].Contains(address) {
		return a[i], true
	}
	return area{}, false
}

// KnowsStack reports whether the map already has this thread's stack at the thread's stack pointer.
func (m *Map) KnowsStack(thread Thread) bool {
	known, ok := m.stacks.find(thread.StackPointer)
	return ok && known.thread == thread.ID
}

// AddThread records a thread's stack, which an Update must have seen. Given memory and a thread pointer, it also finds
// the thread's TLS; memory may be nil. Calling it again for a known thread is cheap.
func (m *Map) AddThread(thread Thread, memory proc.Reader) {
	isKnown := m.threads[thread.ID].ThreadPointer == thread.ThreadPointer
	if !isKnown || !m.KnowsStack(thread) {
		m.addStack(thread)
	}
	if memory == nil || thread.ThreadPointer == 0 || isKnown && thread.ID != 0 {
		return
	}
	m.threads[thread.ID] = thread
	m.tls.add(area{Range: m.CLibrary.ThreadRecord(thread.ThreadPointer), thread: thread.ID})
	for _, module := range m.modules {
		if start := m.threadBlock(module, thread.ThreadPointer, memory); start != 0 {
			m.tls.add(area{span.Range{Start: start, End: start + module.tls.Size}, thread.ID, module})
		}
	}
}

// addStack ignores a stack that the program has made in a variable or a heap block, because the mapping then holds more
// than the stack.
func (m *Map) addStack(thread Thread) {
	mapping := m.Mapping(thread.StackPointer)
	if mapping == nil || mapping.Path == "[heap]" || m.Module(mapping.Start) != nil ||
		m.Allocator.Contains(thread.StackPointer) {
		return
	}
	stack := mapping.Range
	if stack.Contains(thread.ThreadPointer) && thread.ThreadPointer > thread.StackPointer {
		stack.End = min(stack.End, span.Pages(m.CLibrary.ThreadRecord(thread.ThreadPointer)).End)
	}
	m.stacks.add(area{Range: stack, thread: thread.ID})
}

// moduleTLS locates a module's thread-local variables the way the module's own code does, because the loader's records
// are private.
type moduleTLS struct {
	symbol.ThreadBlock
	// index is the module's TLS index. If it is 0, the block is static, and lies at FromThreadPointer.
	index uint64
}

func (m *Map) readTLS(module *Module, memory proc.Reader) *moduleTLS {
	tls := &moduleTLS{ThreadBlock: module.Object.ThreadBlock()}
	if tls.Size == 0 || module.Bias == m.ExecutableBias {
		return tls
	}
	slot, ok := module.Object.ThreadSlot()
	switch word := proc.Word(memory, module.Bias+slot.Address); {
	case !ok || word == 0:
		return &moduleTLS{}
	case slot.IsIndex:
		tls.index = word
	default:
		tls.FromThreadPointer = word - slot.Offset
	}
	return tls
}

// threadBlock returns the start of a thread's block for a module, or 0.
func (m *Map) threadBlock(module *Module, threadPointer uint64, memory proc.Reader) uint64 {
	if module.tls == nil {
		module.tls = m.readTLS(module, memory)
	}
	switch {
	case module.tls.Size == 0:
		return 0
	case module.tls.index == 0:
		return threadPointer + module.tls.FromThreadPointer
	}
	return m.CLibrary.TLSBlock(memory, threadPointer, module.tls.index)
}
