package model

import "cmp"

// A DefectKind says what a [Defect] is.
type DefectKind string

// The kinds of defect.
const (
	DoubleFree     DefectKind = "double-free"
	InvalidFree    DefectKind = "invalid-free"
	MismatchedFree DefectKind = "mismatched-free"
	Overflow       DefectKind = "overflow"
	Underflow      DefectKind = "underflow"
	UseAfterFree   DefectKind = "use-after-free"
	WildAccess     DefectKind = "wild-access" // A fault that killed the process, at an address near no block.
	OpenDescriptor DefectKind = "descriptor"
	LostMapping    DefectKind = "mapping"
	UnjoinedThread DefectKind = "thread"
	Crash          DefectKind = "crash" // A fault that killed the process after an allocation was made to fail.
	Hang           DefectKind = "hang"  // A process that passed its time limit after that.
)

// DefectKinds returns all the kinds.
func DefectKinds() []DefectKind {
	return []DefectKind{
		DoubleFree, InvalidFree, MismatchedFree, Overflow, Underflow, UseAfterFree, WildAccess, Crash, Hang,
		OpenDescriptor, LostMapping, UnjoinedThread,
	}
}

// Check returns the check that finds defects of this kind.
func (k DefectKind) Check() Check {
	switch k {
	case DoubleFree, InvalidFree, MismatchedFree:
		return CheckFrees
	case OpenDescriptor, LostMapping, UnjoinedThread, Crash, Hang:
		return Check(k)
	}
	return CheckAccesses
}

// InDeathTest is the SuppressedBy of a defect in a child that a test expected to die.
const InDeathTest = "(in a death test)"

// A Notice says when a bad access was noticed, if that was not as it happened.
type Notice string

// The notices.
const (
	AtFree  Notice = "free"  // As its block was freed or resized.
	AtReuse Notice = "reuse" // As its freed block left the quarantine.
	AtExit  Notice = "exit"
)

// A Defect is a misuse of the heap, a crash, a hang, or a resource other than a heap block that was never released. It
// stands for all of its kind with the same stack in one process, and its details are those of the first. The stack is
// that of the bad call or access, of the thread that crashed or hung, or of the call that made the resource.
type Defect struct {
	Kind  DefectKind `json:"kind"`
	Count uint64     `json:"count"`
	// Bytes is the size of the block, or of all the mappings.
	Bytes uint64 `json:"bytes,omitempty"`
	// Address is the one that was freed or accessed. Offset is its distance from the start of the block, if there is one.
	Address Address `json:"address,omitempty"`
	Offset  int64   `json:"offset,omitempty"`
	// OnStack is set if what was freed lies on the thread's stack. Variable names the static one that it lies in.
	OnStack  bool   `json:"on_stack,omitempty"`
	Variable string `json:"variable,omitempty"`
	// Access is "read" or "write". AccessBytes is its size, or the size that a sized free gave, or 0 if that is unknown.
	Access      string `json:"access,omitempty"`
	AccessBytes uint64 `json:"access_bytes,omitempty"`
	Noticed     Notice `json:"noticed,omitempty"`
	// Signal is that of a crash. Seconds is how long a run with a hang had taken when it was stopped.
	Signal  int     `json:"signal,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	// Descriptors are some of those that are open, in the order of their numbers.
	Descriptors []Descriptor `json:"descriptors,omitempty"`
	Thread      int          `json:"thread,omitempty"`
	Test        string       `json:"test,omitempty"`
	// InUse is set by the policy on the descriptors and threads of a process that did not reach its exit. It might yet
	// have released them, so they fail nothing.
	InUse bool `json:"in_use,omitempty"`
	CommonFields
	// AllocatedStack and FreedStack are the block's, where they are known.
	AllocatedStack []Frame `json:"allocated_stack,omitempty"`
	FreedStack     []Frame `json:"freed_stack,omitempty"`
}

// A Descriptor is an open file descriptor.
type Descriptor struct {
	Number int `json:"number"`
	// Type is a word such as "file", "directory", "socket" or "pipe".
	Type string `json:"type"`
	// Target is the path or the address, where there is one.
	Target string `json:"target,omitempty"`
}

// GuardCounts says how a process's blocks were guarded.
type GuardCounts struct {
	PageBlocks   uint64 `json:"page_blocks"`
	CanaryBlocks uint64 `json:"canary_blocks"`
}

// Check returns the check that found the defect.
func (d *Defect) Check() Check { return d.Kind.Check() }

// Class implements [Finding].
func (d *Defect) Class() *Class { return d.Check().Class() }

// Stacks returns pointers to the defect's three stacks.
func (d *Defect) Stacks() []*[]Frame { return []*[]Frame{&d.Stack, &d.AllocatedStack, &d.FreedStack} }

// Site returns the stack that identifies the defect. For an access that was noticed later, that is the block's
// allocation, since the call that noticed it may have had nothing to do with it. For a crash or a hang that has no
// stack, it is the allocation that failed.
func (d *Defect) Site() []Frame {
	switch {
	case d.isAtAllocation():
		return d.AllocatedStack
	case d.IsAtInjection():
		return d.Injected.Stack
	}
	return d.Stack
}

// IsAtInjection reports whether [Defect.Site] is the allocation that failed.
func (d *Defect) IsAtInjection() bool {
	return len(d.Stack) == 0 && d.Injected != nil && d.Check().IsFatal()
}

func (d *Defect) isAtAllocation() bool { return d.Noticed != "" && len(d.AllocatedStack) > 0 }

// Blamed returns the index in [Defect.Site] of the frame that reports mark, or -1 if that stack is empty.
// inRepository is as in [Blame], and may be nil.
func (d *Defect) Blamed(inRepository func(file string) bool) int {
	if d.isAtAllocation() || d.IsAtInjection() {
		return Blame{InRepository: inRepository}.Frame(d.Site())
	}
	return Blame{InRepository: inRepository}.Call(d.Stack)
}

// compareDefects keeps the order in which one process's defects of a check were found.
func compareDefects(a, b *Defect) int {
	return cmp.Or(CompareChecks(a.Check(), b.Check()), cmp.Compare(a.Process, b.Process))
}
