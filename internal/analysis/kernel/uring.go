package kernel

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/proc"
)

// An io_uring has a queue of submissions and a queue of completions, in memory that the kernel owns. Both keep their
// old entries until they wrap around, and the kernel shows a request in flight nowhere else.
const (
	// These are the offsets at which a program maps the queues' counters with the completions, and the submissions.
	// Before Linux 5.4 the completions had a mapping of their own.
	countersOffset    = 0
	submissionsOffset = 0x10000000

	submissionWords = 8
	// userDataWord is the word of a submission that comes back as the first word of its completion.
	userDataWord    = 4
	completionWords = 2
	// moreToCome is set in the second word of a completion whose request goes on.
	moreToCome = 2 << 32
	// skipsSuccess is set in the first word of a submission that has no completion unless it fails.
	skipsSuccess = 1 << 6 << 8
)

// A layout has the byte offsets of the counters. Each head is followed by a tail, and the two masks by the two lengths.
type layout struct{ submitted, completionHead, completionTail, masks, completions int }

// Newer kernels no longer give each counter a cache line.
var layouts = []layout{{0, 8, 12, 16, 64}, {0, 128, 192, 256, 320}}

type ring struct {
	// address is where the submissions are mapped.
	address               uint64
	counters, submissions []uint64

	// The rest is set if the layout is known. The counters only grow, and wrap around at 2^32.
	completions                  []uint64
	slots                        uint32
	submitted, reaped, completed uint32
	// prepared counts the submissions after the submitted ones that liburing has handed out.
	prepared uint32
}

// readRings copies the rings that a process has mapped, by inode. One that cannot be read is empty.
func readRings(p *Process) map[uint64]*ring {
	rings := map[uint64]*ring{}
	for _, m := range p.Mappings {
		if m.Path != ringName || !m.Readable || m.Offset != countersOffset && m.Offset != submissionsOffset {
			continue
		}
		// Before Linux 5.12 all rings have one inode, so a second mapping at an offset begins another ring.
		number := m.Inode
		for r := rings[number]; r != nil && r.has(m.Offset); r = rings[number] {
			number += 1 << 32
		}
		if rings[number] == nil {
			rings[number] = new(ring)
		}
		words := proc.Words(p.Memory, m.Start, int(span.Len(m.Range)/8))
		// Before Linux 6.10, only the process itself can read these mappings.
		if words == nil && p.Viewer.AskForMemory != nil {
			words = proc.Words(readerFunc(p.Viewer.AskForMemory), m.Start, int(span.Len(m.Range)/8))
		}
		if r := rings[number]; m.Offset == submissionsOffset {
			r.address, r.submissions = m.Start, words
		} else {
			r.counters = words
		}
	}
	for _, r := range rings {
		r.parse()
	}
	return rings
}

type readerFunc func(buffer []byte, address uint64) error

func (f readerFunc) Read(buffer []byte, address uint64) error { return f(buffer, address) }

func (r *ring) has(offset uint64) bool {
	return offset == countersOffset && r.counters != nil || offset == submissionsOffset && r.submissions != nil
}

// parse recognises the layout by its masks and lengths.
func (r *ring) parse() {
	if r.counters == nil {
		return
	}
	head, _ := binary.Append(nil, binary.LittleEndian, r.counters[:64])
	at := func(offset int) uint32 { return binary.LittleEndian.Uint32(head[offset:]) }
	for _, l := range layouts {
		slots, length := at(l.masks+8), at(l.masks+12)
		if slots == 0 || length < slots || at(l.masks) != slots-1 || at(l.masks+4) != length-1 ||
			l.completions/8+int(length)*completionWords > len(r.counters) ||
			int(slots)*submissionWords > len(r.submissions) {
			continue
		}
		r.completions = r.counters[l.completions/8:][:length*completionWords]
		r.slots, r.submitted, r.reaped, r.completed = slots, at(l.submitted), at(l.completionHead), at(l.completionTail)
		return
	}
}

// findPrepared asks liburing how many submissions it has handed out since the last were submitted. Once a queue has
// wrapped around, nothing in it tells those from old ones. struct io_uring_sq has the address of the submissions, and
// then a head and a tail of its own.
func findPrepared(p *Process, rings map[uint64]*ring) {
	byAddress, addresses := map[uint64]*ring{}, []uint64(nil)
	for _, r := range rings {
		if r.slots > 0 && r.submitted > 0 {
			byAddress[r.address], addresses = r, append(addresses, r.address)
		}
	}
	if len(addresses) == 0 {
		return
	}
	for _, at := range p.Search(addresses) {
		words := proc.Words(p.Memory, at, 2)
		if words == nil || byAddress[words[0]] == nil {
			continue
		}
		r, head, tail := byAddress[words[0]], uint32(words[1]), uint32(words[1]>>32)
		if tail-head <= r.slots && tail-r.submitted <= r.slots {
			r.prepared = max(r.prepared, tail-r.submitted)
		}
	}
}

// values returns the values of the requests that are unsubmitted, in flight or unreaped, and counts the requests in
// flight whose submissions have been overwritten. polls is how many requests the kernel lists as waiting for a file.
func (r *ring) values(polls int, isInBlock func(uint64) bool) (values []uint64, unseen int) {
	if r.slots == 0 {
		return slices.Concat(r.counters, r.submissions), 0
	}
	finished, goesOn := map[uint64]bool{}, false
	length := uint32(len(r.completions) / completionWords)
	for age := range min(r.completed, length) {
		entry := r.completions[(r.completed-1-age)%length*completionWords:]
		if age < r.completed-r.reaped {
			values = append(values, entry[0])
		}
		if entry[1]&moreToCome == 0 {
			finished[entry[0]] = true
		} else {
			goesOn = true
		}
	}

	// A submission whose value has come back is old, unless the program has used that value again.
	var repeated []uint64
	visible, skips := 0, false
	repeatedBlocks := map[uint64]bool{}
	for slot := range uint32(len(r.submissions) / submissionWords) {
		entry := r.submissions[slot*submissionWords:][:submissionWords]
		skips = skips || entry[0]&skipsSuccess != 0
		switch data := entry[userDataWord]; {
		case slot >= min(r.slots, r.submitted) || (slot-r.submitted)%r.slots < r.prepared:
			values = append(values, entry[1:]...)
		case !finished[data]:
			values, visible = append(values, entry[1:]...), visible+1
		default:
			repeated = append(repeated, entry[1:]...)
			if isInBlock(data) {
				repeatedBlocks[data] = true
			}
		}
	}
	// Each request has one completion, unless it skips that or has several.
	inFlight := polls
	if !skips {
		inFlight = max(polls, int(int32(r.submitted-r.completed)))
	}
	if inFlight > visible || skips || goesOn && polls > 0 {
		values = append(values, repeated...)
	}
	return values, max(inFlight-visible-len(repeatedBlocks), 0)
}
