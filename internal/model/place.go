package model

// A Location is a sort of memory.
type Location string

// The sorts of memory.
const (
	CodeMemory    Location = "code"
	StaticMemory  Location = "static"  // A module's variables and constants.
	StackMemory   Location = "stack"   // A thread's stack.
	TLSMemory     Location = "tls"     // A thread's thread-local variables.
	HeapMemory    Location = "heap"    // A live block, or memory of the allocator's that may hold an untracked one.
	FreedMemory   Location = "freed"   // Memory of the allocator's that no live block holds.
	MappedMemory  Location = "mapping" // Any other mapped memory.
	UnknownMemory Location = "unknown" // Nothing is mapped there.
)

// A Place says what lies at an address. Whatever is not known is left out.
type Place struct {
	PID      int      `json:"pid"`
	Address  Address  `json:"address"`
	Location Location `json:"location"`
	// Symbol is the function or the variable.
	Symbol string `json:"symbol,omitempty"`
	// Function is the one that a local variable, static or not, belongs to.
	Function string `json:"function,omitempty"`
	// Offset is from the start of the block or the symbol, or else of the module or the mapping.
	// Size is the size of whichever that is.
	Offset uint64 `json:"offset"`
	Size   uint64 `json:"size,omitempty"`
	// Type is that of the block or the variable, or of its elements if it is an array of Count.
	Type  string  `json:"type,omitempty"`
	Count uint64  `json:"count,omitempty"`
	Index *uint64 `json:"index,omitempty"`
	// Member is the path from Type to the innermost member, such as "slots[3].key".
	Member     string `json:"member,omitempty"`
	MemberType string `json:"member_type,omitempty"`
	// MemberOffset is the address's offset in the innermost member or element.
	MemberOffset uint64 `json:"member_offset,omitempty"`
	// Ambiguous is set if Member names several members that overlap, as in a union or among bit-fields.
	Ambiguous bool `json:"ambiguous,omitempty"`
	Padding   bool `json:"padding,omitempty"`
	// Module is the executable or the library, for code, static data and TLS.
	Module string `json:"module,omitempty"`
	// Thread is the id of the thread whose stack or TLS it is.
	Thread int `json:"thread,omitempty"`
	// Mapping is the path or the kernel's name of the mapping, and Permissions are as in /proc/PID/maps.
	Mapping     string `json:"mapping,omitempty"`
	Permissions string `json:"permissions,omitempty"`
	// Untracked says why memory of the heap may hold a block that memtrack does not know.
	Untracked Untracked `json:"untracked,omitempty"`
	// Ordinal counts the allocating thread's allocations from 1.
	Ordinal uint64 `json:"ordinal,omitempty"`
	// Space names the pool that the block is an object of, and is empty for the heap.
	Space string `json:"space,omitempty"`
	// Inherited is set for a block that was allocated before the fork that made the process.
	Inherited bool `json:"inherited,omitempty"`
	// Stack is the block's allocation stack, or the functions at an address of code. It is innermost first.
	Stack    []Frame `json:"stack,omitempty"`
	StackCut bool    `json:"stack_cut,omitempty"`
}

// Untracked is a reason why some of a heap's blocks are not known.
type Untracked string

// The reasons.
const (
	NotSampled Untracked = "not sampled"
	NotTracked Untracked = "not tracked" // The process has blocks whose allocation was not seen.
	// UnknownLayout is given to a mapping that may be heap, in a process whose allocator is not recognised.
	UnknownLayout Untracked = "unknown layout"
)
