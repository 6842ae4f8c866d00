package model

// CacheLine is the size of a cache line, in bytes.
const CacheLine = 64

// SmallerEntries is the Detail of an entry that sums the entries beyond the report's limit.
const SmallerEntries = "smaller entries"

// An AccessSource says how the samples were taken.
type AccessSource string

// The sources of samples.
const (
	SourcePEBS  AccessSource = "pebs"  // Intel's precise sampling.
	SourceIBS   AccessSource = "ibs"   // AMD's precise sampling.
	SourceTimer AccessSource = "timer" // A CPU-time clock, with the instruction decoded.
	SourceMixed AccessSource = "mixed" // Merged runs whose sources differ.
	SourceNone  AccessSource = "none"  // The kernel allowed none; a warning says why.
)

// An AccessShare says what an entry's share of the samples measures.
type AccessShare string

// The things that a share can measure.
const (
	OfAccesses AccessShare = "accesses" // Each access is equally likely to be sampled.
	OfTime     AccessShare = "time"     // A slow access is sampled more often than a fast one.
)

// An AccessLocation is the kind of memory that a sample touched.
type AccessLocation string

// The kinds of memory.
const (
	InHeap   AccessLocation = "heap"
	InStatic AccessLocation = "static"
	InStack  AccessLocation = "stack"
	InCode   AccessLocation = "code"
	InOther  AccessLocation = "other"
)

// Accesses says which data the sampled loads and stores of all of a run's processes touched.
type Accesses struct {
	Source AccessSource `json:"source"`
	// SharesOf is empty if there was no source, or if merged runs differ in it.
	SharesOf AccessShare `json:"shares_of,omitempty"`
	// Samples is the sum of the entries' loads and stores. An entry's share is its part of that.
	Samples uint64 `json:"samples"`
	// Unresolved counts, by reason, the samples that gave no address. They are not part of Samples.
	Unresolved map[string]uint64 `json:"unresolved,omitempty"`
	// Entries are largest first.
	Entries []Access `json:"entries"`
	// Structs has the layouts of the struct types with the most samples, hottest first.
	Structs []HotStruct `json:"structs,omitempty"`
	// Untouched lists the large sites in whose blocks no sample fell, largest first.
	Untouched []UntouchedSite `json:"untouched,omitempty"`
	// FirstTouches says where page faults fell, largest first. They are not part of Samples.
	FirstTouches []FirstTouch `json:"first_touches,omitempty"`
}

// Data names a variable, the blocks of an allocation stack, or some other memory.
type Data struct {
	Location AccessLocation `json:"location"`
	// Symbol is the bare name of a variable, or of the function for code.
	Symbol string `json:"symbol,omitempty"`
	// Function is the function whose frame holds a stack variable.
	Function string `json:"function,omitempty"`
	// Module is the file that holds static data or code.
	Module string `json:"module,omitempty"`
	// Detail says what memory without a name is, such as "allocator" or a mapping's path.
	Detail string `json:"detail,omitempty"`
	// Stack is the allocation stack of heap blocks, innermost first. It is empty for blocks that were not sampled.
	Stack []Frame `json:"stack,omitempty"`
}

// An Access is the samples that touched one member of some data. All elements of an array count as one.
type Access struct {
	Data
	// Type is that of the variable or block, or of its elements if it is an array. It is empty where unknown.
	Type string `json:"type,omitempty"`
	// Member is a path within Type, such as "next" or "key.bytes".
	Member string `json:"member,omitempty"`
	// Offset is where Member starts in Type. Without a type, it is the offset of what looks like a member, or 0.
	Offset uint64 `json:"offset"`
	// An instruction that both reads and writes its operand counts as a store.
	Loads  uint64 `json:"loads"`
	Stores uint64 `json:"stores"`
	// Inferred counts the samples whose own address was lost, and was taken from another sample of the instruction.
	Inferred uint64 `json:"inferred,omitempty"`
	// Levels counts the samples by the memory level that served them, where the hardware tells.
	Levels map[string]uint64 `json:"levels,omitempty"`
}

// Samples returns the loads and stores together.
func (a *Access) Samples() uint64 { return a.Loads + a.Stores }

// A HotStruct is the samples of one struct type, wherever its objects lie.
type HotStruct struct {
	Type string `json:"type"`
	Size uint64 `json:"size"`
	// Members are in the order of their offsets, and include those that no sample touched.
	Members []HotMember `json:"members"`
}

// Samples returns the loads and stores of all members.
func (s *HotStruct) Samples() (n uint64) {
	for _, m := range s.Members {
		n += m.Loads + m.Stores
	}
	return n
}

// A HotMember is one member of a HotStruct.
type HotMember struct {
	Name   string `json:"name"`
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size"`
	Loads  uint64 `json:"loads"`
	Stores uint64 `json:"stores"`
}

// An UntouchedSite is an allocation stack in whose blocks no sample fell.
type UntouchedSite struct {
	PeakBytes uint64 `json:"peak_bytes"`
	// LiveBytes were still allocated at the end.
	LiveBytes uint64 `json:"live_bytes"`
	// Faults counts the page faults in its blocks, which show that they were touched at least once.
	Faults uint64  `json:"faults"`
	Stack  []Frame `json:"stack"`
}

// A FirstTouch is the page faults in some data.
type FirstTouch struct {
	Data
	Faults uint64 `json:"faults"`
}
