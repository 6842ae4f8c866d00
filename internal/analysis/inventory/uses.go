package inventory

import (
	"slices"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// The kernel joins neighbouring mappings, so a line of its map can have several uses. They are told apart by
// address, and the first to claim an address keeps it: a stack that came from malloc is heap.

func isAnonymous(m *proc.Mapping) bool {
	return !m.Shared && (m.Inode == 0 && m.Anonymous() || m.Path == "/anon_hugepage")
}

func (a *auditor) assign(use model.MemoryUse, set span.Set) {
	a.uses[use], a.unsorted = a.uses[use].With(set.Within(a.unsorted)...), a.unsorted.Without(set)
}

func (a *auditor) memtrack() span.Set {
	ranges := append(proc.Select(a.Mappings, a.IsShared), span.Pages(a.Layout.Library))
	for _, r := range a.Claims[wire.OwnerMemtrack] {
		ranges = append(ranges, span.Pages(r))
	}
	return span.Of(ranges...)
}

func (a *auditor) inaccessible() span.Set {
	return proc.Select(a.Mappings, func(m *proc.Mapping) bool { return isAnonymous(m) && !m.Readable && !m.Writable && !m.Executable })
}

// allocatorMappings returns what an allocator other than glibc's is known to have taken.
func (a *auditor) allocatorMappings() span.Set {
	return a.Claims[wire.OwnerAllocator].With(a.landmarks.Break...).Without(a.inaccessible())
}

// assignOthers finds the uses that have nothing to do with the allocator.
func (a *auditor) assignOthers() {
	a.assign(model.StackUse, a.landmarks.Stacks)
	a.assign(model.FileUse, a.unsorted.Without(a.anonymous))
	a.assign(model.ReservedUse, a.inaccessible())
	a.assign(model.ProgramUse, a.Claims[wire.OwnerProgram].With(a.OwnMappings...))
	a.assign(model.ModuleUse, proc.Select(a.Mappings, func(m *proc.Mapping) bool {
		return strings.HasPrefix(m.Path, "[v") || m.Path == "[uprobes]"
	}))
	a.assign(model.ModuleUse, a.loaderRecords())
}

// unsortedHolding returns the unbroken stretches of memory with no use yet in which some of a set lies.
func (a *auditor) unsortedHolding(set span.Set) span.Set {
	return slices.DeleteFunc(slices.Clone(a.unsorted), func(r span.Range) bool { return !overlaps(set, r) })
}
