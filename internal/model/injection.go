package model

// An Injection is an allocation that memtrack made fail.
type Injection struct {
	// Thread and Allocation are the numbers that --fail-allocation takes.
	Thread     int    `json:"thread"`
	Allocation uint64 `json:"allocation"`
	// Stack is innermost first, as a leak's is.
	Stack []Frame `json:"stack"`
	// Command is the line for a shell that repeats the failure. Only a sweep sets it.
	Command string `json:"command,omitempty"`
	// Runs counts the runs of a sweep that showed the finding. This injection is that of the first.
	Runs int `json:"runs,omitempty"`
}

// A Sweep sums up the runs of `collect sweep` after the plain one.
type Sweep struct {
	// Stacks counts those that were to be failed. Tried counts those that got a run, and Unreached the ones among
	// them that their run did not allocate from.
	Stacks    int `json:"stacks"`
	Tried     int `json:"tried"`
	Unreached int `json:"unreached"`
	// Unchecked counts the runs in which a process of the user's ended in a way that allows no scan.
	Unchecked int `json:"unchecked"`
	// Stopped says why some stacks were not tried, as a clause such as "it was interrupted". It is empty if all were.
	Stopped string  `json:"stopped,omitempty"`
	Seconds float64 `json:"seconds"`
	// Abandoned is what tests left behind as they bailed out of a failed check.
	Abandoned Abandoned `json:"abandoned"`
}

// Abandoned sums blocks over some runs of a sweep.
type Abandoned struct {
	Runs   int    `json:"runs"`
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
}

// AbandonedByTest is the SuppressedBy of a leak that a test left behind as it bailed out of a failed check.
const AbandonedByTest = "(abandoned by a test)"
