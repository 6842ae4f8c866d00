package model

// An Inventory accounts for the memory of a process. Its figures balance as
//
//	LiveBytes + SlopBytes + FreeBytes + UnaccountedBytes = SystemBytes
//
// where only UnaccountedBytes is a remainder. A figure that cannot be known is nil, and null in JSON.
type Inventory struct {
	// Allocator is "glibc", or the file name of the library that provides malloc.
	Allocator string `json:"allocator"`
	// Estimated is set in a sampled run, where the live and slop figures are estimates.
	Estimated bool `json:"estimated"`
	// LiveBytes are requested bytes. They include the blocks that a fork inherited.
	LiveBytes  uint64  `json:"live_bytes"`
	LiveBlocks uint64  `json:"live_blocks"`
	SlopBytes  *uint64 `json:"slop_bytes"`
	FreeBytes  *uint64 `json:"free_bytes"`
	// SystemBytes is the size of the HeapUse and the UnclaimedUse. No hook sees glibc map memory, so all memory that
	// was mapped unseen is charged to the allocator. A sampled run under glibc counts only the HeapUse.
	SystemBytes uint64 `json:"system_bytes"`
	// UnaccountedBytes is negative if memory was counted twice, which happens if a block was freed unseen.
	UnaccountedBytes *int64 `json:"unaccounted_bytes"`

	Slop *SlopParts `json:"slop"`
	Free *FreeParts `json:"free"`
	// UnclaimedRegions counts the regions of no known use, and Unclaimed has the largest of them, largest first.
	Unclaimed        []Region `json:"unclaimed"`
	UnclaimedRegions uint64   `json:"unclaimed_regions"`

	// Mappings has a row for each of MemoryUses, in that order. Together they are the whole address space.
	Mappings []MemoryRow `json:"mappings"`
	// VMSizeBytes and VMRSSBytes are the kernel's own totals.
	VMSizeBytes *uint64 `json:"vm_size_bytes"`
	VMRSSBytes  *uint64 `json:"vm_rss_bytes"`

	// SlopSites have the most slop, and PinningSites pin the most free memory, each largest first.
	SlopSites    []WastefulSite `json:"slop_sites"`
	PinningSites []WastefulSite `json:"pinning_sites"`
	// Notes say why figures are unknown or doubtful, a line each.
	Notes []string `json:"notes,omitempty"`
}

// SlopParts add up to an inventory's slop.
type SlopParts struct {
	// PaddingBytes are usable beyond what was requested.
	PaddingBytes uint64 `json:"padding_bytes"`
	// HeaderBytes are the headers of live blocks, and RecordBytes those of arenas, heaps and thread caches.
	HeaderBytes uint64 `json:"header_bytes"`
	RecordBytes uint64 `json:"record_bytes"`
}

// FreeParts add up to an inventory's free bytes.
type FreeParts struct {
	// TopBytes lie at the ends of the arenas. Only from there does the allocator return memory to the system unasked.
	TopBytes         uint64 `json:"top_bytes"`
	BinBytes         uint64 `json:"bin_bytes"`
	FastBinBytes     uint64 `json:"fast_bin_bytes"`
	ThreadCacheBytes uint64 `json:"thread_cache_bytes"`
}

// A Region is a range of addresses.
type Region struct {
	Start         Address `json:"start"`
	Bytes         uint64  `json:"bytes"`
	ResidentBytes *uint64 `json:"resident_bytes"`
	// Use is HeapUse inside the allocator's heaps, and UnclaimedUse outside.
	Use MemoryUse `json:"use"`
}

// A MemoryUse says what a part of the address space is for.
type MemoryUse string

// The uses of memory.
const (
	HeapUse      MemoryUse = "heap"      // The allocator's heaps, and the blocks that it mapped one by one.
	UnclaimedUse MemoryUse = "unclaimed" // Anonymous memory that was mapped unseen, and is not recognised.
	ProgramUse   MemoryUse = "program"   // What the program took by mmap or sbrk, with no file behind it.
	FileUse      MemoryUse = "files"     // Mapped files other than modules, and shared memory.
	StackUse     MemoryUse = "stacks"    // Stacks, with their guards and thread-local storage.
	ModuleUse    MemoryUse = "modules"   // The executable, libraries, the loader's records and the kernel's vDSO.
	MemtrackUse  MemoryUse = "memtrack"  // The library and its rings.
	ReservedUse  MemoryUse = "reserved"  // Addresses set aside with no memory behind them, as for an arena to grow into.
)

// MemoryUses lists every use.
func MemoryUses() []MemoryUse {
	return []MemoryUse{HeapUse, UnclaimedUse, ProgramUse, FileUse, StackUse, ModuleUse, MemtrackUse, ReservedUse}
}

// A MemoryRow is the part of the address space that has one use.
type MemoryRow struct {
	Use           MemoryUse `json:"use"`
	MappedBytes   uint64    `json:"mapped_bytes"`
	ResidentBytes *uint64   `json:"resident_bytes"`
}

// A WastefulSite is the live blocks of one stack that cost memory beyond their own.
type WastefulSite struct {
	// WastedBytes is their slop, or the free and resident memory that they pin.
	WastedBytes uint64 `json:"wasted_bytes"`
	// Bytes are requested bytes. For a pinning site, Bytes and Blocks count only the blocks that pin free memory.
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
	// Inherited is set on the one entry, with no stack, for the blocks that were allocated before a fork.
	Inherited bool    `json:"inherited,omitempty"`
	StackCut  bool    `json:"stack_cut,omitempty"`
	Stack     []Frame `json:"stack"`
}
