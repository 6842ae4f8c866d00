package model

import "time"

// A Profile says where the heap of one process went. It is too large for the JSON report; a recording keeps it.
// In a sampled run its counts and bytes are estimates.
//
// Frames, Calls, Sites and Actors only ever grow, so an index means the same in each later profile of a process.
// Those profiles may share Frames and Calls, which nobody may change.
type Profile struct {
	Frames  []Frame
	Calls   []Call
	Sites   []Site
	Modules []Module
	// Actors holds the names of the threads and actors that sites refer to.
	Actors []Owner
	// Sizes counts the allocations by size: Sizes[i] has those of up to 1<<i bytes that Sizes[i-1] does not.
	Sizes []Amount

	// Start is when the image began. Elapsed, PeakTime and the times of Timeline count from there.
	Start             time.Time
	Elapsed, PeakTime time.Duration
	// Timeline is in the order of time. It is thinned out as a process ages, and so stays short.
	Timeline []Moment
}

// A Call is a frame together with all the frames outside it. Equal stacks have the same call.
type Call struct {
	// Caller is the index of an earlier call, or one of Outermost and CutOff.
	Caller int32
	Frame  int32
}

// What a stack can hang from.
const (
	Outermost int32 = -1
	CutOff    int32 = -2 // The outer frames could not be recorded.
)

// A Site is the allocations that share a stack, a thread or actor, and a space.
type Site struct {
	// Call is the innermost, whose frame is the allocation function.
	Call int32
	// Actor is an index in Profile.Actors.
	Actor int32
	// Space names a pool of the program's, and is empty for the heap. A pool's objects lie inside memory that is counted
	// already, so they are no part of the process's totals.
	Space       string
	Fingerprint string

	Allocated Amount
	// Peak is what was live when the whole heap was largest, and Live what was live when the profile was taken.
	Peak, Live Amount
	// Temporary blocks were freed by their thread before its next allocation.
	Temporary Amount
	// Leaked is what a scan found lost, directly or not.
	Leaked Amount
	// Growth is the bytes per second by which Live has been rising steadily since the warm-up, or 0.
	Growth uint64
}

// An Amount is some blocks and their requested bytes.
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
	// Heap is the live requested bytes, and Highest the most that they have been since the moment before.
	Heap, Highest uint64
	// Resident is the process's resident size, or 0 where that could not be read.
	Resident uint64
}

// Stack returns the frames from a call outward, and whether outer ones are missing.
func (p *Profile) Stack(call int32) (stack []Frame, cut bool) {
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
	// Ordinal is the block's among the allocations of the thread that made it, from 1.
	Ordinal       uint64
	Address, Size uint64
	// Site is the index in Profile.Sites of the block's allocation.
	Site uint32
}
