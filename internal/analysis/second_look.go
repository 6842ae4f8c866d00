package analysis

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"memtrack/internal/analysis/kernel"
	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/wire"
)

// kernelValues asks the kernel what it holds for a process. It does so once, however many scans want to know.
type kernelValues struct {
	snapshot *Snapshot
	input    *leak.Process

	asked  bool
	values []uint64
	unseen int
}

func (k *kernelValues) get() (values []uint64, unseen int) {
	if s := k.snapshot; !k.asked {
		k.asked = true
		k.values, k.unseen = kernel.Values(&kernel.Process{
			Viewer: s.Viewer, Memory: s.Memory, Mappings: s.Mappings, IsInBlock: k.isInBlock, Search: k.search,
		})
	}
	return k.values, k.unseen
}

func (k *kernelValues) isInBlock(value uint64) bool {
	_, _, found := k.input.Blocks.Find(value)
	return found
}

func (k *kernelValues) search(values []uint64) (addresses []uint64) {
	var mu sync.Mutex
	low, high := slices.Min(values), slices.Max(values)
	visit := func(s *leak.Stretch) {
		for i, word := range s.Words {
			if word-low <= high-low && slices.Contains(values, word) {
				mu.Lock()
				addresses = append(addresses, s.Address+8*uint64(i))
				mu.Unlock()
			}
		}
	}
	// The scan reads the same memory, and reports a failure.
	_ = leak.Sweep(k.input, func() func(*leak.Stretch) { return visit })
	return addresses
}

// warnings says if the kernel may hold blocks that the scan could not see.
func (k *kernelValues) warnings() []string {
	if k.unseen == 0 {
		return nil
	}
	const format = "%s has io_uring requests in flight whose user_data the kernel does not show, so up to %d of its " +
		"lost or possibly lost blocks may be in use; cancel and reap them first"
	return []string{fmt.Sprintf(format, k.snapshot.Process.Name, k.unseen)}
}

// mayBeArray reports whether a site is a new[]. A program that has its own operators, as one that links the C++
// library statically does, reaches malloc from either form of them.
func (s *Symbolizer) mayBeArray(site uint32) bool {
	switch _, function := s.Sites.Stack(site); function {
	case wire.FunctionNewArray, wire.FunctionNewArrayNothrow, wire.FunctionNewArrayAligned,
		wire.FunctionNewArrayAlignedNothrow:
		return true
	}
	stack, _ := s.namedStack(site)
	return slices.ContainsFunc(stack[1:min(len(stack), 4)], func(frame model.Frame) bool {
		return strings.Contains(frame.Function, "operator new")
	})
}
