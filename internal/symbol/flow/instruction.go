package flow

// A control says where execution goes after an instruction.
type control uint8

const (
	fallsThrough control = iota
	pads                 // A no-op, which may fill the space between blocks of code.
	branches             // A conditional jump.
	jumps
	calls
	returns
	traps
)

// A target is the destination of a branch, a jump or a call. The zero target is one that is computed at run time.
type target struct {
	// address is the destination itself if direct is set. If viaSlot is set, it is a word that holds the destination.
	address         uint64
	direct, viaSlot bool
}

// An instruction has what the analysis needs on any processor. Only the processor's own files look inside native.
type instruction struct {
	address, end uint64
	target       target
	control      control
	native       nativeInstruction
}
