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
