package model

import (
	"cmp"

	"memtrack/internal/base/units"
)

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
)

// A Check is a word for --fail-on and --show that stands for some kinds of defect.
type Check string

// The checks.
const (
	CheckFrees       Check = "bad-free"
	CheckAccesses    Check = "bad-access"
	CheckDescriptors Check = "descriptor"
	CheckMappings    Check = "mapping"
	CheckThreads     Check = "thread"
)

// Checks returns all the checks.
func Checks() []Check {
	return []Check{CheckFrees, CheckAccesses, CheckDescriptors, CheckMappings, CheckThreads}
}

// A Notice says when a bad access was noticed, if that was not as it happened.
type Notice string

// The notices.
const (
	AtFree  Notice = "free"  // As its block was freed or resized.
	AtReuse Notice = "reuse" // As its freed block left the quarantine.
	AtExit  Notice = "exit"
)

// A Defect is a misuse of the heap, or a resource other than a heap block that was never released. It stands for all
// of its kind with the same stack in one process, and its details are those of the first. The stack is that of the bad
// call or access, or of the call that made the resource.
type Defect struct {
	Kind  DefectKind `json:"kind"`
	Count uint64     `json:"count"`
	// Bytes is the size of the block, or of all the mappings.
	Bytes uint64 `json:"bytes,omitempty"`
	// Address is the one that was freed or accessed. Offset is its distance from the start of the block, if there is one.
	Address Address `json:"address,omitempty"`
	Offset  int64   `json:"offset,omitempty"`
	// Access is "read" or "write". AccessBytes is its size, or the size that a sized free gave, or 0 if that is unknown.
	Access      string `json:"access,omitempty"`
	AccessBytes uint64 `json:"access_bytes,omitempty"`
	Noticed     Notice `json:"noticed,omitempty"`
	// Descriptors are some of those that are open, in the order of their numbers.
	Descriptors []Descriptor `json:"descriptors,omitempty"`
	Thread      int          `json:"thread,omitempty"`
	Test        string       `json:"test,omitempty"`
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

func defectClass(check Check, name, noun, explanation, help string) *Class {
	return &Class{
		FailOn: string(check), Tag: string(check), Name: name, Section: name + "s", Noun: noun,
		Rule: Rule{string(check), name, explanation, help},
	}
}

var (
	badFreeClass = defectClass(CheckFrees, "Bad free", "bad free",
		"A block was freed twice or by the wrong function, or what was freed is no block.",
		"Free each block once, with the function that matches its allocation.")
	badAccessClass = defectClass(CheckAccesses, "Bad access", "bad access",
		"Memory was read or written beside a heap block, or in one that had been freed.",
		"Check the index or the length, and the block's lifetime.")
	descriptorClass = defectClass(CheckDescriptors, "Open descriptor", "open descriptor",
		"A file descriptor was opened and never closed.", "Close it on every path.")
	mappingClass = defectClass(CheckMappings, "Lost mapping", "lost mapping",
		"Nothing points into memory that mmap returned.", "Unmap it before the last pointer goes.")
	threadClass = defectClass(CheckThreads, "Unjoined thread", "unjoined thread",
		"A thread ended, and was neither joined nor detached.", "Join it, or detach it.")

	defectClasses = []*Class{badFreeClass, badAccessClass, descriptorClass, mappingClass, threadClass}
)

// Class implements [Finding].
func (d *Defect) Class() *Class {
	switch d.Kind {
	case DoubleFree, InvalidFree, MismatchedFree:
		return badFreeClass
	case OpenDescriptor:
		return descriptorClass
	case LostMapping:
		return mappingClass
	case UnjoinedThread:
		return threadClass
	}
	return badAccessClass
}

// Describe implements [Finding].
func (d *Defect) Describe(Wording) Description {
	description := Description{Title: string(d.Kind) + ", " + units.Plural(d.Count, "time")}
	for _, part := range []Part{{Title: "freed by", Stack: d.FreedStack}, {Title: "allocated by", Stack: d.AllocatedStack}} {
		if len(part.Stack) > 0 {
			description.Parts = append(description.Parts, part)
		}
	}
	return description
}

func compareDefects(a, b *Defect) int { return cmp.Compare(a.Process, b.Process) }
