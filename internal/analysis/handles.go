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
)

// handles collects the descriptors, mappings and threads that a process has not released.
type handles struct {
	// found has a defect without a stack for each of origins, and places gives its index.
	found   []model.Defect
	origins []ledger.Origin
	places  map[ledger.Origin]int
	// others is the result for [Request.OtherDescriptors].
	others []model.Descriptor

	// search is nil unless a scan looks for pointers into mappings, and scan is that one's input.
	search *mappings.Search
	scan   *leak.Process
}

// newHandles returns nil if no report would list them.
func newHandles(request Request, symbols *Symbolizer) *handles {
	if symbols.AddressesOnly || request.LostOnly || !request.Scan && !request.AfterCheck {
		return nil
	}
	return &handles{places: map[ledger.Origin]int{}}
}

// find follows the scan, if there is one.
func (h *handles) find(s *Snapshot, request Request, warnings *[]string) error {
	if h == nil {
		return nil
	}
	if !request.IsCheck {
		if err := h.findDescriptors(s, request.OtherDescriptors); err != nil && request.Handles {
			*warnings = append(*warnings, s.Process.Name+" may have descriptors open, but "+err.Error()+
				"; keep it dumpable, or run the collector as root")
		}
		h.findThreads(s)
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
func (h *handles) describe(symbols *Symbolizer, out *Report) {
	if h == nil {
		return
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
