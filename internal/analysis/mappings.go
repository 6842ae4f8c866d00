package analysis

import (
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/mappings"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// watchMappings has a scan look for pointers into the program's mappings as it goes.
func (h *handles) watchMappings(s *Snapshot, input *leak.Process) {
	if h == nil || s.Doubt != "" {
		return
	}
	if pieces := livePieces(s); len(pieces) > 0 {
		p := s.Process
		modules := p.Libc.ModuleExtents(libc.NewProcess(s.Memory, s.Mappings, &p.Layout))
		h.search, h.scan = mappings.Watch(input, pieces, p.Layout.LoaderData, modules), input
	}
}

// livePieces cuts the ledger's pieces down to what the kernel still has. It leaves out mappings with code in them,
// since a jump needs no pointer.
func livePieces(s *Snapshot) (live []ledger.Piece) {
	view := s.Process.Ledger
	pieces := view.Pieces()
	if len(pieces) == 0 {
		return nil
	}
	mapped := proc.Select(s.Mappings, func(m *proc.Mapping) bool { return !s.isRegion(m) }).
		Without(view.Claims[wire.OwnerMemtrack]).Without(view.Claims[wire.OwnerAllocator])
	code := proc.Select(s.Mappings, func(m *proc.Mapping) bool { return m.Executable })
	hasCode := map[*ledger.Mapping]bool{}
	for _, piece := range pieces {
		hasCode[piece.Mapping] = hasCode[piece.Mapping] || code.Overlaps(piece.Range)
		for _, r := range span.Of(piece.Range).Within(mapped.From(piece.Start)) {
			live = append(live, ledger.Piece{Range: r, Mapping: piece.Mapping})
		}
	}
	return slices.DeleteFunc(live, func(piece ledger.Piece) bool { return hasCode[piece.Mapping] })
}

// isRegion reports whether a mapping is of the memory that the process shares with the collector.
func (s *Snapshot) isRegion(m *proc.Mapping) bool { return m.Shared && m.Inode == s.RegionInode }

// findMappings follows the scan that watchMappings was given.
func (h *handles) findMappings(s *Snapshot) error {
	if h.search == nil {
		return nil
	}
	values := slices.Concat(h.scan.Registers, h.scan.StackPointers)
	for _, thread := range s.Threads {
		values = append(values, thread.ThreadPointer)
	}
	h.search.Hold(values...)
	if h.search.AllHeld() {
		return nil
	}
	inKernel, unseen := h.scan.Kernel()
	if unseen > 0 {
		return nil
	}
	neighbours := mappings.Neighbours{Programs: s.Process.Ledger.OwnMappings(), Runtime: runtimeMemory(s)}
	lost, err := h.search.Lost(append(values, inKernel...), neighbours)
	counted := map[*ledger.Mapping]bool{}
	for _, piece := range lost {
		d := h.defectOf(model.LostMapping, piece.Mapping.Origin)
		if d.Count == 0 {
			d.Address = model.Address(piece.Start)
		}
		if !counted[piece.Mapping] {
			d.Count++
		}
		d.Bytes, counted[piece.Mapping] = d.Bytes+span.Len(piece.Range), true
	}
	return err
}

// runtimeMemory returns the result for [mappings.Neighbours.Runtime].
func runtimeMemory(s *Snapshot) span.Set {
	p := s.Process
	unknown := proc.Select(s.Mappings, (*proc.Mapping).PrivateData).Without(p.Ledger.OwnMappings())
	// The loader points to the end of each module, so the last page of a module's variables would pass for its own.
	for _, module := range p.Ledger.Stacks.Modules {
		unknown = unknown.Without(span.Of(module.Range))
	}
	ranges := append(p.Libc.LoaderMemory(libc.NewProcess(s.Memory, s.Mappings, &p.Layout), unknown, 0), p.Layout.Libc)
	for _, pointer := range s.ThreadPointers() {
		ranges = append(ranges, p.Libc.ThreadRecord(pointer), p.Libc.StaticTLS(pointer, 0))
	}
	// The auxiliary vector has the addresses of the loader and the vDSO.
	if stack := proc.Find(s.Mappings, p.Layout.StackEnd); stack != nil {
		ranges = append(ranges, span.Range{Start: p.Layout.StackEnd, End: stack.End})
	}
	return span.Of(ranges...)
}
