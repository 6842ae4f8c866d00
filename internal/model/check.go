package model

import "slices"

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

// Checks returns all the checks, in the order in which reports show their defects.
func Checks() []Check {
	return []Check{CheckFrees, CheckAccesses, CheckDescriptors, CheckMappings, CheckThreads}
}

// CompareChecks orders checks as [Checks] does.
func CompareChecks(a, b Check) int { return slices.Index(Checks(), a) - slices.Index(Checks(), b) }

// IsMisuse reports whether the check finds a misuse of the heap. The others find a resource that was never released.
func (c Check) IsMisuse() bool { return c == CheckFrees || c == CheckAccesses }

// Class returns the class of the check's defects.
func (c Check) Class() *Class { return defectClasses[slices.Index(Checks(), c)] }

// defectClasses is in the order of [Checks].
var defectClasses = []*Class{
	defectClass(CheckFrees, "Bad free", "A block was freed twice or by the wrong function, or what was freed is no block.",
		"Free each block once, with the function that matches its allocation."),
	defectClass(CheckAccesses, "Bad access", "Memory was read or written beside a heap block, or in a freed one.",
		"Check the index or the length, and the block's lifetime."),
	defectClass(CheckDescriptors, "Open descriptor", "A descriptor or a stream was opened here, and never closed.",
		"Close it on every path."),
	defectClass(CheckMappings, "Lost mapping", "Nothing pointed into memory that was mapped here.",
		"Unmap it before the last pointer to it goes away."),
	defectClass(CheckThreads, "Unjoined thread", "A thread that was created here ended, and was not joined or detached.",
		"Join it, or detach it."),
}

func defectClass(check Check, name, explanation, help string) *Class {
	return &Class{FailOn: string(check), Name: name, Rule: Rule{string(check), name, explanation, help + acceptLeak}}
}
