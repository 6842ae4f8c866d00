package inventory

import (
	"slices"
	"strings"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// assign gives a use to the addresses of a set that have none yet. The first use stays, so a stack that came from
// malloc is heap. Uses go by address and not by mapping, because the kernel merges adjacent mappings.
func (a *auditor) assign(use model.MemoryUse, set span.Set) {
	a.uses[use] = a.uses[use].With(set.Within(a.unassigned)...)
	a.unassigned = a.unassigned.Without(set)
}

func (a *auditor) memtrack() span.Set {
	ranges := append(proc.Select(a.Mappings, a.IsShared), span.Pages(a.Layout.Library))
	for _, r := range a.Claims[wire.OwnerMemtrack] {
		ranges = append(ranges, span.Pages(r))
	}
	return span.Of(ranges...)
}

func (a *auditor) inaccessible() span.Set {
	return proc.Select(a.Mappings, func(m *proc.Mapping) bool {
		return m.PrivateAnonymous() && !m.Readable && !m.Writable && !m.Executable
	})
}

// assignOthers finds the uses that have nothing to do with the allocator.
func (a *auditor) assignOthers() {
	a.assign(model.StackUse, a.landmarks.Stacks)
	a.assign(model.FileUse, a.unassigned.Without(proc.Select(a.Mappings, (*proc.Mapping).PrivateAnonymous)))
	a.assign(model.ReservedUse, a.inaccessible())
	a.assign(model.ProgramUse, a.Claims[wire.OwnerProgram].With(a.OwnMappings...))
	a.assign(model.ModuleUse, proc.Select(a.Mappings, func(m *proc.Mapping) bool {
		return strings.HasPrefix(m.Path, "[v") || m.Path == "[uprobes]"
	}))
	a.assign(model.ModuleUse, a.Libc.LoaderMemory(a.view, a.unassigned, a.tlsBytes))
}

// unassignedAround returns the ranges of a.unassigned that overlap a set.
func (a *auditor) unassignedAround(set span.Set) span.Set {
	return slices.DeleteFunc(slices.Clone(a.unassigned), func(r span.Range) bool { return !set.Overlaps(r) })
}
