// Package inventory accounts for all the memory of a stopped process.
//
// Each row has a source of its own: live bytes come from the table of blocks, slop from those blocks' headers, free
// bytes from the allocator's structures, and the system's figure from the kernel's mappings. So the rows need not add
// up, and the difference is informative. What is not recognised is reported as unaccounted.
package inventory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// maxRegions is how many unclaimed regions are listed.
const maxRegions = 100

// A Process is what is known of a stopped process.
type Process struct {
	roots.Process
	// OwnMappings is what the program has mapped for itself.
	OwnMappings span.Set
	// Totals returns the kernel's figures, if they can be had.
	Totals func() (proc.Totals, bool)
	// IsShared reports whether a mapping is memory that the process shares with the collector.
	IsShared       func(*proc.Mapping) bool
	SampleInterval uint64
}

// A Result is an inventory whose sites have not been symbolized yet.
type Result struct {
	Inventory    model.Inventory
	Slop, Pinned Waste
}

type auditor struct {
	*Process
	view         *libc.Process
	result       model.Inventory
	slop, pinned Waste
	landmarks    roots.Landmarks
	// resident is nil if it is unknown.
	resident span.Set
	// uses divides the address space. unassigned is the part that has no use yet.
	uses       map[model.MemoryUse]span.Set
	unassigned span.Set
	// tlsBytes is at least the size of the modules' thread-local variables.
	tlsBytes uint64
}

// Take makes the inventory.
func Take(p *Process) *Result {
	a := &auditor{Process: p, view: libc.NewProcess(p.Memory, p.Mappings, &p.Layout), uses: map[model.MemoryUse]span.Set{}}
	a.result.Estimated = p.Sampled
	// The kernel leaves the vsyscall page out of its totals.
	a.unassigned = proc.Select(p.Mappings, func(m *proc.Mapping) bool { return m.Path != "[vsyscall]" })
	// This comes first, because reading a page can make it resident.
	a.measureResidence()
	a.landmarks = roots.Survey(&p.Process)
	a.assign(model.MemtrackUse, a.memtrack())
	loaderBreak := span.Of(a.Libc.LoaderBreak(a.view, a.landmarks.Break))
	a.landmarks.Break = a.landmarks.Break.Without(loaderBreak)
	a.assign(model.ModuleUse, a.modules().With(loaderBreak...))
	switch isUnused := p.Blocks.Len() == 0 && len(a.landmarks.Break) == 0; {
	case !libc.ProvidesMalloc(&p.Layout):
		if m := proc.Find(a.Mappings, a.Layout.Allocator.Start); m != nil {
			a.result.Allocator = filepath.Base(m.Path)
		}
		a.auditOther("only glibc's allocator has structures that memtrack reads")
	case !isUnused && !p.Libc.KnowsHeap(a.view):
		a.result.Allocator = a.Libc.Name()
		a.auditOther("the layout of the allocator's arenas is not recognised")
	default:
		a.auditLibc()
	}
	for _, use := range model.MemoryUses() {
		row := model.MemoryRow{Use: use, MappedBytes: a.uses[use].Bytes(), ResidentBytes: a.residentIn(a.uses[use])}
		a.result.Mappings = append(a.result.Mappings, row)
	}
	return &Result{a.result, a.slop, a.pinned}
}

func (a *auditor) note(format string, arguments ...any) {
	a.result.Notes = append(a.result.Notes, fmt.Sprintf(format, arguments...))
}

func (a *auditor) measureResidence() {
	if a.Memory.KnowsPages() {
		a.resident = span.Set{}
		for _, r := range a.unassigned {
			a.resident = append(a.resident, a.Memory.Resident(r)...)
		}
	} else {
		a.note("resident sizes are unknown, because the process's pagemap in /proc cannot be read")
	}
	if totals, known := a.Totals(); known {
		a.result.VMSizeBytes, a.result.VMRSSBytes = &totals.Mapped, &totals.Resident
	}
}

// residentIn returns how much of a set is resident, or nil.
func (a *auditor) residentIn(set span.Set) *uint64 {
	if a.resident == nil {
		return nil
	}
	return new(set.Within(a.resident).Bytes())
}

// auditLibc fills in the rows for a process that uses the allocator of its C library.
func (a *auditor) auditLibc() {
	a.result.Allocator = a.Libc.Name()
	allocator := a.Libc.ReadHeap(a.view, a.landmarks.Heaps)
	live, regions := a.measureLive(allocator), allocator.Regions()
	main := a.landmarks.Break.With(a.landmarks.Extensions...)
	a.assign(model.HeapUse, main.With(regions.Heaps...).With(regions.Cached...).With(live.mapped...))
	a.assign(model.ReservedUse, regions.Trimmed)
	a.assignOthers()
	// An extension of the main heap is not recognised if one of its headers is damaged, or is being written.
	overflow := a.unassignedAround(live.chunks.With(regions.Tops...))
	a.assign(model.HeapUse, overflow)
	if a.Sampled {
		a.assign(model.HeapUse, allocator.MappedChunks(a.unassigned))
	}
	a.assignRest()

	var tls []span.Range
	for _, pointer := range a.landmarks.ThreadPointers {
		tls = append(tls, a.Libc.StaticTLS(pointer, a.tlsBytes))
	}
	free := allocator.Free(a.uses[model.HeapUse], main.With(overflow...), live.chunks, tls)
	if free.UnknownCaches {
		a.note("slop, free and unaccounted are unknown, because the layout of the threads' caches is not recognised")
	} else {
		a.setSlopAndFree(live, &free)
	}
	if a.Sampled {
		// The hooks of a sampled run do not report the program's mappings, which would pass for the allocator's.
		a.result.SystemBytes = a.uses[model.HeapUse].Bytes()
		a.listUnclaimed(nil)
		a.note("the run is sampled, so live and slop are estimates, unaccounted and pinning sites are unknown, " +
			"and the program's own mappings are unclaimed; leave out --sample for exact books")
		return
	}
	if free.UnknownCaches {
		a.listUnclaimed(nil)
		return
	}
	accounted := a.result.LiveBytes + *a.result.SlopBytes + *a.result.FreeBytes
	a.result.UnaccountedBytes = new(int64(a.result.SystemBytes - accounted))
	allFree := free.All()
	a.listUnclaimed(a.uses[model.HeapUse].Without(allFree).Without(live.chunks).Without(live.mapped).Without(free.Records))
	a.pinned = a.findPins(allFree, allocator.BlockOffset())
	if a.WholeHeap {
		a.note("the process has blocks whose allocation was not seen, as after a raw fork, and they are unaccounted")
	}
}

func (a *auditor) setSlopAndFree(live *liveBlocks, free *libc.FreeMemory) {
	if free.BrokenLists > 0 {
		a.note("lists of free chunks that make no sense are unaccounted (%d); "+
			"the program may have written to a freed block, or freed one twice", free.BrokenLists)
	}
	slop := &model.SlopParts{
		PaddingBytes: live.padding.Value(), HeaderBytes: live.headers.Value(), RecordBytes: free.Records.Bytes(),
	}
	parts := &model.FreeParts{
		TopBytes: free.Tops.Bytes(), BinBytes: free.Bins.Bytes(),
		FastBinBytes: free.FastBins.Bytes(), ThreadCacheBytes: free.ThreadCaches.Bytes(),
	}
	a.result.Slop, a.result.Free = slop, parts
	a.result.SlopBytes = new(slop.PaddingBytes + slop.HeaderBytes + slop.RecordBytes)
	a.result.FreeBytes = new(parts.TopBytes + parts.BinBytes + parts.FastBinBytes + parts.ThreadCacheBytes)
}

// auditOther fills in the rows that need no knowledge of the allocator's structures. The reason says why the others are
// unknown.
func (a *auditor) auditOther(reason string) {
	pages := a.measureLiveOnly()
	a.assign(model.HeapUse, a.Claims[wire.OwnerAllocator].With(a.landmarks.Break...).With(a.landmarks.Heaps...).
		Without(a.inaccessible()))
	a.assignOthers()
	// No hook saw what the allocator mapped by system calls of its own, or before memtrack had started.
	a.assign(model.HeapUse, a.unassignedAround(pages))
	a.assignRest()
	a.listUnclaimed(nil)
	a.note("slop, free and unaccounted are unknown, because %s", reason)
	if a.Sampled {
		a.note("the run is sampled, so live is an estimate, and system an upper bound " +
			"that includes the program's own mappings; leave out --sample for exact figures")
	}
}

// assignRest calls the memory that still has no use unclaimed, and counts it as the allocator's.
func (a *auditor) assignRest() {
	a.assign(model.UnclaimedUse, a.unassigned)
	a.result.SystemBytes = a.uses[model.HeapUse].Bytes() + a.uses[model.UnclaimedUse].Bytes()
}

func (a *auditor) listUnclaimed(inHeap span.Set) {
	outside := a.uses[model.UnclaimedUse]
	regions := slices.Concat(inHeap, outside)
	slices.SortStableFunc(regions, func(x, y span.Range) int { return cmp.Compare(span.Len(y), span.Len(x)) })
	a.result.Unclaimed, a.result.UnclaimedRegions = []model.Region{}, uint64(len(regions))
	for _, r := range regions[:min(len(regions), maxRegions)] {
		region := model.Region{
			Start: model.Address(r.Start), Bytes: span.Len(r), ResidentBytes: a.residentIn(span.Set{r}), Use: model.HeapUse,
		}
		if outside.Contains(r.Start) {
			region.Use = model.UnclaimedUse
		}
		a.result.Unclaimed = append(a.result.Unclaimed, region)
	}
}
