package arch

// A Text is the machine code of a module, addressed by ELF virtual addresses.
type Text interface {
	// Code returns up to size bytes.
	Code(address uint64, size int) []byte
	// FunctionAt returns the extent of the function, or the separate part of one, that holds an address.
	FunctionAt(address uint64) (start, end uint64, ok bool)
}

// An AccessFinder works out from a module's [Text] which memory a sampled thread was accessing. It reports an address
// only if that address is certain. Each processor's instruction package has one.
type AccessFinder interface {
	// Recover finds the accesses around a timer sample. It overwrites r and reuses its memory.
	Recover(s Sample, r *Recovery)
	// Describe returns what the instruction at pc tells about its own access, for a precise sample.
	Describe(pc, bias uint64) Access
	// FromFrame returns the accesses that the sample's loop would make with the current values of its variables, which
	// it gets by calling read. It needs a frame pointer, and returns nothing once the thread has left the function.
	FromFrame(s Sample, read func(buffer []byte, address uint64) error) []Access
}

// A Sample is the state of a thread at a timer interrupt.
type Sample struct {
	*Registers
	// Stack is a copy of the memory from the stack pointer up.
	Stack []byte
	// Bias is what the loader added to the addresses of the module that holds PC.
	Bias uint64
}

// An Access is one load or store. Its addresses are those of the process.
type Access struct {
	// PC is the address of the instruction, or 0 if there is no access.
	PC uint64
	// Address is valid only if Known is set. The address of a thread-local variable is never known.
	Address uint64
	// Displacement is the constant that the instruction adds to its base register. It is 0 if there is an index too.
	Displacement int64
	// Frame has the registers from before the instruction, or 0 for one that is not known.
	Frame                     FrameRegisters
	Known, Store, ThreadLocal bool
}

// A Recovery is the accesses around a sample.
type Recovery struct {
	// Charged is the access that the sample's time belongs to.
	Charged Access
	// Seen are the accesses to data, at known addresses, that have just been made or are certain to come next.
	Seen []Access
	// Ahead is the index in Seen of the first access that is still to be made.
	Ahead int
	// Undecodable is set if the sample's own instruction is not understood.
	Undecodable bool
	// HasFramePointer is set if the sample's function keeps a frame pointer.
	HasFramePointer bool
}
