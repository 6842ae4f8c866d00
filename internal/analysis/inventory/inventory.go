// Package inventory accounts for all the memory of a stopped process.
//
// Each row of the books has a source of its own: live bytes come from the table of blocks, slop from those blocks'
// headers, free bytes from the allocator's structures, and the system's figure from the kernel's mappings. So the
// books can fail to balance, and the difference says something.
//
// The process may be corrupt, or stopped in the middle of malloc. Every walk is therefore bounded, and what is not
// recognised is left unaccounted.
package inventory

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
)

// maxRegions is how many unclaimed regions are listed.
const maxRegions = 100

// A Process is what is known of a stopped process.
type Process struct {
	roots.Process
	// OwnMappings is what the program has mapped for itself.
	OwnMappings span.Set
	// Resident is ignored.
	Resident func(span.Range) span.Set
	// Totals returns the kernel's figures, if they can be had.
	Totals func() (proc.Totals, bool)
	// IsShared tells the mappings that the process shares with the collector.
	IsShared       func(*proc.Mapping) bool
	SampleInterval uint64
}

// A Result is an inventory whose sites are still numbers.
type Result struct {
	Inventory    model.Inventory
	Slop, Pinned Waste
}

type auditor struct {
	*Process
	books        model.Inventory
	slop, pinned Waste
	landmarks    roots.Landmarks
	reader       reader
	// anonymous is the private memory that no file lies behind, accessible or not.
	anonymous span.Set
	// resident is nil if it is unknown.
	resident span.Set
	// uses divides the address space. unsorted is the part that has no use yet.
	uses     map[model.MemoryUse]span.Set
	unsorted span.Set
	// tlsBytes is at least the size of the modules' thread-local variables, which lie below each thread pointer.
	tlsBytes uint64
}

// Take makes the inventory.
func Take(p *Process) *Result {
	a := &auditor{Process: p, uses: map[model.MemoryUse]span.Set{}}
	a.books.Estimated = p.Sampled
	// The kernel leaves the vsyscall page out of its totals.
	a.unsorted = proc.Select(p.Mappings, func(m *proc.Mapping) bool { return m.Path != "[vsyscall]" })
	a.anonymous = proc.Select(p.Mappings, isAnonymous)
	a.reader = reader{memory: p.Memory, allowed: a.anonymous}
	// This comes first, because reading a page can make it resident.
	a.measureResidence()
	a.landmarks = roots.Survey(&p.Process)
	a.assign(model.MemtrackUse, a.memtrack())
	a.assign(model.ModuleUse, a.modules())
	if p.Layout.Allocator == p.Layout.Libc {
		a.auditGlibc()
	} else {
		a.auditOther()
	}
	a.listMappings()
	return &Result{a.books, a.slop, a.pinned}
}

func (a *auditor) note(format string, arguments ...any) {
	a.books.Notes = append(a.books.Notes, fmt.Sprintf(format, arguments...))
}

func (a *auditor) measureResidence() {
	if a.Memory.KnowsPages() {
		a.resident = span.Set{}
		for _, r := range a.unsorted {
			a.resident = append(a.resident, a.Memory.Resident(r)...)
		}
	} else {
		a.note("resident sizes are unknown, because the process's pagemap in /proc cannot be read")
	}
	if totals, known := a.Totals(); known {
		a.books.VMSizeBytes, a.books.VMRSSBytes = &totals.Mapped, &totals.Resident
	}
}

// residentIn returns how much of a set is resident, or nil.
func (a *auditor) residentIn(set span.Set) *uint64 {
	if a.resident == nil {
		return nil
	}
	return new(bytesOf(set.Within(a.resident)))
}

func (a *auditor) auditGlibc() {
	a.books.Allocator = "glibc"
	live := a.measureLive()
	arenas := a.findArenas()
	a.assign(model.HeapUse, a.landmarks.Break.With(arenas.heaps...).With(live.mapped...))
	a.assign(model.ReservedUse, arenas.trimmed)
	a.assignOthers()
	// When the break cannot move, the main arena goes on in mappings that only their contents tell from any other.
	strays := a.unsortedHolding(live.chunks.With(arenas.topHeaders()...))
	a.assign(model.HeapUse, strays)
	if a.Sampled {
		a.assign(model.HeapUse, a.unsampledMappedChunks())
	}
	a.closeBooks()

	free := a.measureFree(arenas, a.landmarks.Break.With(strays...), live.chunks)
	slop := &model.SlopParts{PaddingBytes: live.padding.Value(), HeaderBytes: live.headers.Value(), RecordBytes: bytesOf(free.records)}
	a.books.Slop, a.books.SlopBytes = slop, new(slop.PaddingBytes+slop.HeaderBytes+slop.RecordBytes)
	parts := &model.FreeParts{
		TopBytes: bytesOf(free.tops), BinBytes: bytesOf(free.binned), FastBinBytes: bytesOf(free.fast), ThreadCacheBytes: bytesOf(free.cached),
	}
	a.books.Free, a.books.FreeBytes = parts, new(parts.TopBytes+parts.BinBytes+parts.FastBinBytes+parts.ThreadCacheBytes)
	if a.Sampled {
		// The hooks of a sampled run do not report the program's mappings, which would pass for the allocator's.
		a.books.SystemBytes = bytesOf(a.uses[model.HeapUse])
		a.listUnclaimed(nil)
		a.note("the run is sampled, so live and slop are estimates, unaccounted and pinning sites are unknown, " +
			"and the program's own mappings are unclaimed; leave out --sample for exact books")
		return
	}
	a.books.UnaccountedBytes = new(int64(a.books.SystemBytes - a.books.LiveBytes - *a.books.SlopBytes - *a.books.FreeBytes))
	allFree := span.Of(slices.Concat(free.tops, free.binned, free.fast, free.cached)...)
	a.listUnclaimed(a.uses[model.HeapUse].Without(allFree).Without(live.chunks).Without(live.mapped).Without(free.records))
	a.pinned = a.findPins(allFree)
	if a.WholeHeap {
		a.note("the process has blocks whose allocation was not seen, as after a raw fork, and they are unaccounted")
	}
}

// auditOther gives the rows that need no knowledge of the allocator's structures.
func (a *auditor) auditOther() {
	for i := range a.Mappings {
		if m := &a.Mappings[i]; m.Contains(a.Layout.Allocator.Start) {
			a.books.Allocator = filepath.Base(m.Path)
		}
	}
	pages := a.measureLiveOnly()
	a.assign(model.HeapUse, a.allocatorMappings())
	a.assignOthers()
	// No hook saw what the allocator mapped by system calls of its own, or before memtrack had started.
	a.assign(model.HeapUse, a.unsortedHolding(pages))
	a.closeBooks()
	a.listUnclaimed(nil)
	a.note("slop, free and unaccounted are unknown, because only glibc's allocator has structures that memtrack reads")
	if a.Sampled {
		a.note("the run is sampled, so live is an estimate, and system an upper bound that includes the program's own mappings; " +
			"leave out --sample for exact figures")
	}
}

// closeBooks puts what has found no use on the allocator's books.
func (a *auditor) closeBooks() {
	a.assign(model.UnclaimedUse, a.unsorted)
	a.books.SystemBytes = bytesOf(a.uses[model.HeapUse]) + bytesOf(a.uses[model.UnclaimedUse])
}

func (a *auditor) listUnclaimed(inHeap span.Set) {
	outside := a.uses[model.UnclaimedUse]
	regions := slices.Concat(inHeap, outside)
	slices.SortStableFunc(regions, func(x, y span.Range) int { return cmp.Compare(lengthOf(y), lengthOf(x)) })
	a.books.Unclaimed, a.books.UnclaimedRegions = []model.Region{}, uint64(len(regions))
	for _, r := range regions[:min(len(regions), maxRegions)] {
		region := model.Region{Start: model.Address(r.Start), Bytes: lengthOf(r), ResidentBytes: a.residentIn(span.Set{r}), Use: model.HeapUse}
		if outside.Contains(r.Start) {
			region.Use = model.UnclaimedUse
		}
		a.books.Unclaimed = append(a.books.Unclaimed, region)
	}
}

func (a *auditor) listMappings() {
	for _, use := range model.MemoryUses() {
		a.books.Mappings = append(a.books.Mappings, model.MemoryRow{Use: use, MappedBytes: bytesOf(a.uses[use]), ResidentBytes: a.residentIn(a.uses[use])})
	}
}
