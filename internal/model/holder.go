package model

// A LinkKind says what a step of a chain is.
type LinkKind string

// The kinds of link. A chain begins with one of any kind but BlockLink, and goes on with BlockLinks.
const (
	GlobalLink     LinkKind = "global"     // A global or static variable.
	TLSLink        LinkKind = "tls"        // A thread's local storage.
	StackLink      LinkKind = "stack"      // A thread's stack.
	RegisterLink   LinkKind = "register"   // A thread's registers.
	MappingLink    LinkKind = "mapping"    // Memory that the program has mapped.
	RegisteredLink LinkKind = "registered" // A region that the program has registered as a root.
	UntrackedLink  LinkKind = "untracked"  // Heap memory whose blocks are unknown, such as what a raw fork inherits.
	PoolLink       LinkKind = "pool"       // What lies around a pool's objects, in the blocks that they are cut from.
	IgnoredLink    LinkKind = "ignored"    // The program asked that the block not be reported.
	RuntimeLink    LinkKind = "runtime"    // The loader or the allocator, which keeps blocks for itself.
	KernelLink     LinkKind = "kernel"     // A value that the kernel will hand back, such as the data of an epoll event.
	// LostLink is the definitely lost blocks that hold an indirect leak.
	LostLink LinkKind = "lost"
	// CycleLink begins the chain of a definite leak that is part of a cycle. The links after it are the sites on the
	// cycle: first the leak's own, and then the others by their distance from it.
	CycleLink LinkKind = "cycle"
	// BlockLink is the blocks that one line allocated.
	BlockLink LinkKind = "block"
	// OthersLink never appears in a chain. It is the kind of the last Retainer, if there are too many roots to list.
	OthersLink LinkKind = "others"
)

// A Root is where a chain of pointers begins.
type Root struct {
	Kind LinkKind `json:"kind"`
	// Symbol is the variable's demangled name, with no offset or member. It is empty in a stripped module.
	Symbol string `json:"symbol,omitempty"`
	// Function is the one that a static variable is local to, where that is known.
	Function string `json:"function,omitempty"`
	// Module is the file that has the variable, or that is mapped.
	Module string `json:"module,omitempty"`
	// Address is where a global starts in its module, or where a mapping, a region or a block that was asked about
	// starts in the process.
	Address Address `json:"address,omitempty"`
	// Thread is the kernel's id for the thread whose stack, registers or local storage this is, where that is known.
	Thread int `json:"thread,omitempty"`
	// Frame is the call that allocated the blocks, in a BlockLink, a LostLink or a PoolLink. Inherited blocks have none.
	Frame *Frame `json:"frame,omitempty"`
}

// A Link is one step of the chain of pointers that keeps blocks alive.
type Link struct {
	Root
	// Count is how many blocks the step stands for, since a whole list or tree is one step. In the last step it counts
	// the leak's blocks that are held this way. In a CycleLink it counts the cycles.
	Count uint64 `json:"count,omitempty"`
	// Offset is where the pointer to the next step lies in this one, or one of them if there are several.
	Offset uint64 `json:"offset,omitempty"`
	// Member names that place, as in ".slots[3]", if the debug information has it.
	Member string `json:"member,omitempty"`
	// Interior is how many bytes into a block the pointer to this step points, or 0 for the block's start.
	Interior uint64 `json:"interior,omitempty"`
	// Disguised is set if the pointer to this step is tagged or unaligned.
	Disguised bool `json:"disguised,omitempty"`
	// AfterGap is set if steps before this one are left out, because the chain is too long.
	AfterGap bool `json:"after_gap,omitempty"`
	// Inherited is set on blocks from before a fork.
	Inherited bool `json:"inherited,omitempty"`
	// InCycle is set on a LostLink whose blocks are part of a cycle.
	InCycle bool `json:"in_cycle,omitempty"`
}

// A Retainer is a root, with the bytes that it keeps alive. Every block that is not lost counts under one retainer.
type Retainer struct {
	Root
	// Bytes and Blocks are what no other root leads to. A stack or a register is credited only with the blocks that
	// no longer-lived root, such as a global, holds.
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
	// SharedBytes are those that several roots lead to, and whose chain begins at this one.
	SharedBytes uint64 `json:"shared_bytes,omitempty"`
}
