package model

// An Actor is a thread, or something that the program has named with memtrack_set_actor. A block belongs to the actor
// that allocated it, whoever frees it.
type Actor struct {
	Name      string `json:"name"`
	Thread    bool   `json:"thread,omitempty"`
	LiveBytes uint64 `json:"live_bytes"`
	PeakBytes uint64 `json:"peak_bytes"`
}

// A Space is a pool or an arena whose objects the program reports with memtrack_track_alloc.
type Space struct {
	Name           string `json:"name"`
	Allocations    uint64 `json:"allocations"`
	Frees          uint64 `json:"frees"`
	AllocatedBytes uint64 `json:"allocated_bytes"`
	PeakBytes      uint64 `json:"peak_bytes"`
	LiveBytes      uint64 `json:"live_bytes"`
	LiveBlocks     uint64 `json:"live_blocks"`
}

// A Loop is what the program has marked with memtrack_iteration_begin and memtrack_iteration_end.
type Loop struct {
	Name       string `json:"name"`
	Iterations uint64 `json:"iterations"`
	// Live has the heap's size at the end of each iteration, or of evenly spaced ones if there were many.
	Live []IterationEnd `json:"live"`
}

// An IterationEnd is the heap's size after an iteration, counted from 1.
type IterationEnd struct {
	Iteration uint64 `json:"iteration"`
	Bytes     uint64 `json:"bytes"`
}

// A Growth is a site whose live bytes keep rising from iteration to iteration of a loop.
type Growth struct {
	Process           int     `json:"process"`
	PID               int     `json:"pid"`
	Loop              string  `json:"loop"`
	Iterations        uint64  `json:"iterations"`
	BytesPerIteration float64 `json:"bytes_per_iteration"`
	LiveBytes         uint64  `json:"live_bytes"`
	Space             string  `json:"space,omitempty"`
	Gating            bool    `json:"gating"`
	Own               bool    `json:"own"`
	Fingerprint       string  `json:"fingerprint"`
	SuppressedBy      string  `json:"suppressed_by,omitempty"`
	HeldBy            []Link  `json:"held_by,omitempty"`
	StackCut          bool    `json:"stack_cut,omitempty"`
	Stack             []Frame `json:"stack"`
}

// A Budget names a limit on a process.
type Budget string

// The budgets.
const (
	PeakBudget        Budget = "peak"        // In bytes.
	AllocationsBudget Budget = "allocations" // In blocks.
)

// An Overrun is a process that went over a budget. It fails the run.
type Overrun struct {
	Process int    `json:"process"`
	PID     int    `json:"pid"`
	Budget  Budget `json:"budget"`
	Limit   uint64 `json:"limit"`
	Actual  uint64 `json:"actual"`
	// Sites are those that used the most of the budget, largest first.
	Sites []Share `json:"sites"`
}

// A Share is the part of a total that the stacks with one fingerprint have.
type Share struct {
	Bytes       uint64 `json:"bytes"`
	Blocks      uint64 `json:"blocks"`
	Fingerprint string `json:"fingerprint"`
	// Stack is the one that has the most.
	Stack []Frame `json:"stack"`
}
