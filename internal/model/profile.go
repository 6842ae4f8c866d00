package model

import (
	"slices"
	"time"
)

// A Profile says which stacks allocated the heap of one process. It is too large for the JSON report, but a recording
// keeps it. In a sampled run its counts and bytes are estimates.
//
// Frames, Calls, Sites and Actors only ever grow, so an index means the same in each later profile of a process. Those
// profiles may share Frames and Calls, so nobody may change their elements.
type Profile struct {
	Frames  []Frame
	Calls   []Call
	Sites   []Site
	Modules []Module
	// Actors holds the names of the threads and actors that sites refer to.
	Actors []Owner
	// Sizes is a histogram of the allocations. Sizes[i] counts those of more than 1<<(i-1) and at most 1<<i bytes.
	Sizes []Amount

	// Start is when the process began, by fork or exec. Elapsed, PeakTime and the times in Timeline count from then.
	Start             time.Time
	Elapsed, PeakTime time.Duration
	// Timeline is in the order of time. Points are dropped as a process ages, so it stays short.
	Timeline []Moment
}

// A Call is a frame together with all the frames outside it. Equal stacks have the same call.
type Call struct {
	// Caller is the index of an earlier call, or one of Outermost and CutOff.
	Caller int32
	Frame  int32
}

// The values of Caller for a stack's outermost recorded frame.
const (
	Outermost int32 = -1
	CutOff    int32 = -2 // The outer frames could not be recorded.
)

// A Site is the allocations that share a stack, a thread or actor, and a space.
type Site struct {
	// Call is the innermost call of the stack. Its frame is the allocation function.
	Call int32
	// Actor is an index in Profile.Actors.
	Actor int32
	// Space names one of the program's pools, and is empty for the heap. A pool's objects lie inside memory that is
	// counted already, so they are not part of the process's totals.
	Space       string
	Fingerprint string

	Allocated Amount
	// Peak is what was live when the whole heap was largest. Live is what was live when the profile was taken.
	Peak, Live Amount
	// OwnPeak is what was live when the site's pool, or else its thread or actor, had the most. It is zero for the heap
	// of a process with one thread and no actors, where Peak says the same, and in a recording that lacks it.
	OwnPeak Amount
	// Temporary blocks were freed by their thread before its next allocation.
	Temporary Amount
	// Leaked is what a scan found lost, directly or not.
	Leaked Amount
	// Growth is the rate, in bytes per second, at which Live has been rising steadily since the warm-up, or 0.
	Growth uint64
}

// An Amount is a number of blocks and the bytes that were requested for them.
type Amount struct {
	Bytes  uint64 `json:"bytes"`
	Blocks uint64 `json:"blocks"`
}

// Add adds another amount.
func (a *Amount) Add(other Amount) {
	a.Bytes += other.Bytes
	a.Blocks += other.Blocks
}

// An Owner is a thread, or an actor that the program has named.
type Owner struct {
	Name   string
	Thread bool
}

// A Module is an executable or a library that frames lie in.
type Module struct{ Path, BuildID string }

// A Moment is one point of a timeline.
type Moment struct {
	Time time.Duration
	// Heap is the requested bytes that are live. Highest is the maximum of Heap since the previous moment.
	Heap, Highest uint64
	// Resident is the process's resident size, or 0 where that could not be read.
	Resident uint64
}

// Stack returns the frames from a call outward, and whether outer ones are missing.
func (p *Profile) Stack(call int32) (stack []Frame, cut bool) {
	// A recording's leaks keep their stacks, so spare capacity would add up.
	depth := 0
	for at := call; at >= 0; at = p.Calls[at].Caller {
		depth++
	}
	stack = slices.Grow(stack, depth)
	for ; call >= 0; call = p.Calls[call].Caller {
		stack = append(stack, p.Frames[p.Calls[call].Frame])
	}
	return stack, call == CutOff
}

// An Event is one allocation or free.
type Event struct {
	Free bool
	// Thread numbers the process's threads from 1, in the order in which they first allocated or freed.
	Thread uint32
	// Ordinal numbers the block, from 1, among the allocations of the thread that allocated it.
	Ordinal       uint64
	Address, Size uint64
	// Site is the index in Profile.Sites of the block's allocation.
	Site uint32
}
