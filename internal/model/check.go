package model

import "slices"

// A Check stands for some kinds of defect. Most are words for --fail-on and --show.
type Check string

// The checks.
const (
	CheckFrees       Check = "bad-free"
	CheckAccesses    Check = "bad-access"
	CheckDescriptors Check = "descriptor"
	CheckMappings    Check = "mapping"
	CheckThreads     Check = "thread"
	CheckCrashes     Check = "crash"
	CheckHangs       Check = "hang"
)

// AllChecks returns the checks in the order in which reports show their defects.
func AllChecks() []Check {
	return []Check{CheckFrees, CheckAccesses, CheckCrashes, CheckHangs, CheckDescriptors, CheckMappings, CheckThreads}
}

// Checks returns those that --fail-on and --show take.
func Checks() []Check { return slices.DeleteFunc(AllChecks(), Check.IsFatal) }

// CompareChecks orders checks as [AllChecks] does.
func CompareChecks(a, b Check) int {
	return slices.Index(AllChecks(), a) - slices.Index(AllChecks(), b)
}

// IsFatal reports whether the check finds a program that did not survive a failed allocation. That always fails a run.
func (c Check) IsFatal() bool { return c == CheckCrashes || c == CheckHangs }

// IsMisuse reports whether the check finds something that the program did, such as a bad free or a crash. The others
// find a resource that was never released.
func (c Check) IsMisuse() bool { return c == CheckFrees || c == CheckAccesses || c.IsFatal() }

// Class returns the class of the check's defects.
func (c Check) Class() *Class { return defectClasses[slices.Index(AllChecks(), c)] }

// defectClasses is in the order of [AllChecks].
var defectClasses = []*Class{
	defectClass(CheckFrees, "Bad free", "A block was freed twice or by the wrong function, or what was freed is no block.",
		"Free each block once, with the function that matches its allocation."),
	defectClass(CheckAccesses, "Bad access", "Memory was read or written beside a heap block, or in a freed one.",
		"Check the index or the length, and the block's lifetime."),
	defectClass(CheckCrashes, "Crash", "The program crashed here after an allocation had failed.",
		"Check the result of the allocation, and pass the failure on."),
	defectClass(CheckHangs, "Hang", "The program did not end after an allocation had failed.",
		"On the error path, release each lock, wake whoever waits, and leave each loop."),
	defectClass(CheckDescriptors, "Open descriptor", "A descriptor or a stream was opened here, and never closed.",
		"Close it on every path."),
	defectClass(CheckMappings, "Lost mapping", "Nothing pointed into memory that was mapped here.",
		"Unmap it before the last pointer to it goes away."),
	defectClass(CheckThreads, "Unjoined thread", "A thread that was created here ended, and was not joined or detached.",
		"Join it, or detach it."),
}

func defectClass(check Check, name, explanation, help string) *Class {
	class := &Class{Name: name, Rule: Rule{string(check), name, explanation, help + acceptLeak}}
	if !check.IsFatal() {
		class.FailOn = string(check)
	}
	return class
}
