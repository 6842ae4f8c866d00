package tracee

import (
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// viewer returns the view of a stopped process through one of its threads. The channel may be nil.
func (c *channel) viewer(tid int) proc.Viewer {
	if c == nil {
		return proc.Viewer{TID: tid}
	}
	return proc.Viewer{TID: tid, AskForFile: c.readFile, AskForMemory: c.read}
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
