package analysis

import (
	"maps"
	"slices"
	"strings"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/mappings"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
)

// handles collects the descriptors, mappings and threads that a process has not released.
type handles struct {
	request Request
	// found has a defect without a stack for each of origins, and places gives its index.
	found   []model.Defect
	origins []ledger.Origin
	places  map[ledger.Origin]int
	// others is the result for [Request.OtherDescriptors].
	others []model.Descriptor
	// unchecked is set while the descriptors are still to be checked, and areHidden if the kernel has refused that.
	unchecked *proc.Viewer
	areHidden bool

	// search is nil unless a scan looks for pointers into mappings, and scan is that one's input.
	search *mappings.Search
	scan   *leak.Process
}

// newHandles returns nil if no report would list them.
func newHandles(request Request, symbols *Symbolizer) *handles {
	if symbols.AddressesOnly || request.LostOnly || !request.Scan && !request.AfterCheck {
		return nil
	}
	return &handles{request: request, places: map[ledger.Origin]int{}}
}

// find follows the scan, if there is one.
func (h *handles) find(s *Snapshot) error {
	if h == nil {
		return nil
	}
	if !h.request.IsCheck {
		h.findThreads(s)
		h.unchecked = &s.Viewer
	}
	// A process that waits for commands is about to end. Any other need not stand still for its descriptors, of which a
	// server may have many, so those are left to describe.
	if s.Viewer.AskForDescriptor != nil {
		h.findDescriptors(s.Process)
	}
	return h.findMappings(s)
}

// defectOf returns the defect of a call, which is valid until the next one is added.
func (h *handles) defectOf(kind model.DefectKind, origin ledger.Origin) *model.Defect {
	test := origin.Test
	origin.Test = ""
	if _, known := h.places[origin]; !known {
		h.places[origin] = len(h.found)
		h.found, h.origins = append(h.found, model.Defect{Kind: kind, Test: test}), append(h.origins, origin)
	}
	return &h.found[h.places[origin]]
}

// findThreads goes by libc's own lists, on which a thread stays until its stack is given back. A pthread_t is the
// address of a thread's record.
func (h *handles) findThreads(s *Snapshot) {
	p := s.Process
	created := p.Ledger.CreatedThreads()
	for _, thread := range s.Threads {
		delete(created, p.Libc.ThreadRecord(thread.ThreadPointer).Start)
	}
	if len(created) == 0 || s.Doubt != "" {
		return
	}
	listed := p.Libc.ListThreads(libc.NewProcess(s.Memory, s.Mappings, &p.Layout))
	for _, pointer := range slices.Sorted(maps.Keys(listed)) {
		if origin, isOwn := created[p.Libc.ThreadRecord(pointer).Start]; isOwn && !listed[pointer].Released {
			d := h.defectOf(model.UnjoinedThread, origin)
			d.Count++
			d.Bytes += span.Len(listed[pointer].Stack)
		}
	}
}

// describe gives the defects their stacks, and adds them to a report.
func (h *handles) describe(p *Process, symbols *Symbolizer, out *Report) {
	if h == nil {
		return
	}
	h.findDescriptors(p)
	if h.areHidden && h.request.Handles {
		out.Warn(p.Name + " may have descriptors open, but the kernel hides them; " +
			"keep it dumpable, or run the collector as root")
		out.Process.Undecided = true
	}
	for i, d := range h.found {
		d.Stack, d.StackCut = symbols.CallStack(h.origins[i].Stack, plainName(h.origins[i].Function), "")
		out.Run.Defects = append(out.Run.Defects, d)
	}
	out.Process.OtherDescriptors = h.others
}

// plainName returns the function that the source calls, where a header has put a variant such as __open64_2 in its
// place. A suppression then fits every build.
func plainName(symbol string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(symbol, "__"), "_2"), "64")
}
