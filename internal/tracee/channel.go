package tracee

import (
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// A channel sends commands to the thread that has made a request, and that waits for them in the library.
type channel struct {
	process *process
	rings   *drainer
	// held are values that the thread still needs, and that its context does not show.
	held []uint64
	// reading lets one goroutine of a scan at a time use the window.
	reading sync.Mutex
}

// isClosed reports whether the program has stopped listening, as it does when it turns its tracking off.
func (c *channel) isClosed() bool {
	const gaveUp = wire.FlagGaveUp | wire.FlagOutOfSlots | wire.FlagOutOfMemory | wire.FlagScanTimedOut
	return c.process.ended() || c.process.hasFlag(gaveUp) || c.process.interruptedBy() != 0
}

func (c *channel) send(command uint32, argument, length uint64) {
	control := c.process.control
	control.Command, control.Argument, control.Length = command, argument, length
	atomic.StoreUint32(&control.Turn, wire.TurnProgram)
	shm.Wake(&control.Turn)
}

// call has the program carry out a command, and calls whileWaiting until it has. One call runs at a time.
func (c *channel) call(command uint32, argument, length uint64, whileWaiting func()) (uint64, error) {
	// A process that has been stopped must not keep the run from ending, or a signal from being passed on.
	const urgentTimeout = 2 * time.Second
	p := c.process
	c.send(command, argument, length)
	sent := time.Now()
	for bell := p.doorbell(); atomic.LoadUint32(&p.control.Turn) != wire.TurnCollector; bell = p.doorbell() {
		urgent := p.dismissed.Load() || p.signalPending.Load()
		if c.isClosed() || urgent && time.Since(sent) > urgentTimeout {
			return 0, errEnded
		}
		whileWaiting()
		p.wait(bell, busySleep)
	}
	return p.control.Result, nil
}

// callDraining is for a command in which the program may allocate. Only the tracee's goroutine may use it.
func (c *channel) callDraining(command uint32, argument uint64) (uint64, error) {
	return c.call(command, argument, 0, func() { c.rings.drain() })
}

// finish lets the program go on, with the answer to its request.
func (c *channel) finish(answer int) { c.send(wire.CommandFinish, uint64(answer), 0) }

// read has the program copy its own memory through the window. It is safe for concurrent use.
func (c *channel) read(buffer []byte, address uint64) error {
	c.reading.Lock()
	defer c.reading.Unlock()
	for len(buffer) > 0 {
		length := min(uint64(len(buffer)), wire.WindowBytes)
		copied, err := c.call(wire.CommandRead, address, length, func() {})
		if err != nil {
			return err
		}
		copy(buffer, c.process.slot.Window()[:min(copied, length)])
		if copied != length {
			return proc.UnreadableError(address + min(copied, length))
		}
		buffer, address = buffer[length:], address+length
	}
	return nil
}

// mappings has the program read its own memory map, for where the kernel does not show that to the collector.
func (c *channel) mappings() ([]proc.Mapping, error) {
	const maxBytes = 64 << 20
	var text []byte
	for len(text) < maxBytes {
		copied, err := c.call(wire.CommandReadMaps, uint64(len(text)), 0, func() {})
		if err != nil {
			return nil, err
		}
		text = append(text, c.process.slot.Window()[:min(copied, wire.WindowBytes)]...)
		if copied != wire.WindowBytes {
			break
		}
	}
	return proc.ParseMaps(text)
}
