package tracee

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// viewer returns the view of a stopped process through one of its threads. The channel may be nil.
func (c *channel) viewer(tid int) proc.Viewer {
	if c == nil {
		return proc.Viewer{TID: tid}
	}
	return proc.Viewer{TID: tid, AskForFile: c.readFile, AskForMemory: c.read, AskForDescriptor: c.describe}
}

// describe has the program look at one of its descriptors. The status is nil if that is not open.
func (c *channel) describe(number int, path string) (status *unix.Stat_t, link string) {
	const statusBytes = uint64(unsafe.Sizeof(*status))
	window := c.process.slot.Window()
	copy(window, path+"\x00")
	copied, err := c.call(wire.CommandDescribe, uint64(number), 0, func() {})
	if err != nil || copied < statusBytes {
		return nil, ""
	}
	return new(*(*unix.Stat_t)(unsafe.Pointer(&window[0]))), string(window[statusBytes:min(copied, wire.WindowBytes)])
}

// readFile has the program read a file, and returns as much of it as could be read.
func (c *channel) readFile(path string) (text []byte) {
	const maxBytes = 64 << 20
	window := c.process.slot.Window()
	for len(text) < maxBytes {
		copy(window, path+"\x00")
		copied, err := c.call(wire.CommandReadFile, uint64(len(text)), 0, func() {})
		text = append(text, window[:min(copied, wire.WindowBytes)]...)
		if err != nil || copied != wire.WindowBytes {
			break
		}
	}
	return text
}
