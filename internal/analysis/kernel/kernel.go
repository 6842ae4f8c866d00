// Package kernel finds the values that the kernel keeps for a process and will hand back to it, such as the data of an
// epoll event. A program may keep its only pointer to a block there.
package kernel

import (
	"regexp"
	"strconv"
	"sync"

	"memtrack/internal/platform/proc"
)

// A Process is what is known of a stopped process.
type Process struct {
	Viewer   proc.Viewer
	Memory   proc.Reader
	Mappings []proc.Mapping
	// IsInBlock reports whether a value points into a live block.
	IsInBlock func(value uint64) bool
	// Search returns the addresses of the words in the roots and in the blocks that have one of the values.
	Search func(values []uint64) []uint64
}

const (
	epollName = "anon_inode:[eventpoll]"
	ringName  = "anon_inode:[io_uring]"
)

// A field is a number that a file in /proc shows.
type field struct {
	// pattern is compiled when there is first a text to search, since most processes have none.
	pattern func() *regexp.Regexp
	base    int
}

func (f field) in(text string) (values []uint64) {
	if text == "" {
		return nil
	}
	for _, match := range f.pattern().FindAllStringSubmatch(text, -1) {
		if value, err := strconv.ParseUint(match[1], f.base, 64); err == nil {
			values = append(values, value)
		}
	}
	return values
}

func newField(pattern string, base int) field {
	return field{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }), base}
}

var (
	held = []field{
		newField(`(?m)^tfd:.* data: *([0-9a-f]+)`, 16),
		// An io_uring lists its queued and overflowed entries, and its registered buffers.
		newField(`user_data[:=](\d+)`, 10),
		newField(`(?m)^ *\d+: 0x([0-9a-f]+)/`, 16),
	}
	inode      = newField(`(?m)^ino:\s*(\d+)`, 10)
	poll       = newField(`op=(\d+), task_works`, 10)
	timerValue = newField(`(?m)^signal: -?\d+/([0-9a-f]+)`, 16)
)

// Values returns what the kernel holds. unseen counts the io_uring requests in flight whose values it does not show.
func Values(p *Process) (values []uint64, unseen int) {
	polls := map[uint64]int{}
	for _, info := range p.Viewer.Descriptors(epollName, ringName) {
		for _, f := range held {
			values = append(values, f.in(info)...)
		}
		for _, number := range inode.in(info) {
			polls[number] = max(polls[number], len(poll.in(info)))
		}
	}
	values = append(values, timerValue.in(p.Viewer.Timers())...)

	rings := readRings(p)
	findPrepared(p, rings)
	for number, r := range rings {
		more, hidden := r.values(polls[number], p.IsInBlock)
		values, unseen = append(values, more...), unseen+hidden
	}
	return values, unseen
}
