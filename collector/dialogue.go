package collector

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/shm"
	"memtrack/wire"
)

// gaveUp are the flags of a program that has turned its tracking off.
const gaveUp = wire.FlagGaveUp | wire.FlagOutOfSlots | wire.FlagOutOfMemory | wire.FlagScanTimedOut

// A dialogue commands the thread that has asked for a scan. It is safe for concurrent use.
type dialogue struct {
	*image
	turn sync.Mutex
}

// isOver reports whether the program has stopped listening.
func (d *dialogue) isOver() bool { return d.ended() || d.flags()&gaveUp != 0 }

func (d *dialogue) send(command uint32, argument, length uint64) {
	d.control.Command, d.control.Argument, d.control.Length = command, argument, length
	atomic.StoreUint32(&d.control.Turn, wire.TurnProgram)
	shm.Wake(&d.control.Turn)
}

// ask has the program carry out a command. The caller holds turn, or is the only one to speak.
func (d *dialogue) ask(command uint32, argument, length uint64, meanwhile func()) (uint64, error) {
	d.send(command, argument, length)
	// A process that has been stopped must not keep the run from ending, or a signal from being passed on.
	const pressedPatience = 2 * time.Second
	asked := time.Now()
	for bell := d.bell(); atomic.LoadUint32(&d.control.Turn) != wire.TurnCollector; bell = d.bell() {
		if d.isOver() || (d.dismissed.Load() || d.pressed.Load()) && time.Since(asked) > pressedPatience {
			return 0, errEnded
		}
		meanwhile()
		shm.Wait(&d.control.Doorbell, bell, doze)
	}
	return d.control.Result, nil
}

// order is for the image's own goroutine, which goes on draining: the program may allocate before it answers.
func (d *dialogue) order(command uint32, argument uint64) (uint64, error) {
	return d.ask(command, argument, 0, func() { d.drain() })
}

// finish lets the program go on, with the answer to its request.
func (d *dialogue) finish(answer int) { d.send(wire.CommandFinish, uint64(answer), 0) }

// read copies memory through the window.
func (d *dialogue) read(buffer []byte, address uint64) error {
	d.turn.Lock()
	defer d.turn.Unlock()
	for len(buffer) > 0 {
		length := min(uint64(len(buffer)), wire.WindowBytes)
		copied, err := d.ask(wire.CommandRead, address, length, func() {})
		if err != nil {
			return err
		}
		if copied != length {
			return fmt.Errorf("cannot read its memory at %#x", address+copied)
		}
		copy(buffer, d.slot.Window()[:length])
		buffer, address = buffer[length:], address+length
	}
	return nil
}

// mappings has the program read its own map, where the kernel does not show it to the collector.
func (d *dialogue) mappings() ([]proc.Mapping, error) {
	const most = 64 << 20
	var text []byte
	for copied := uint64(wire.WindowBytes); copied == wire.WindowBytes && len(text) < most; {
		var err error
		if copied, err = d.ask(wire.CommandReadMaps, uint64(len(text)), 0, func() {}); err != nil {
			return nil, err
		}
		text = append(text, d.slot.Window()[:min(copied, wire.WindowBytes)]...)
	}
	return proc.ParseMaps(text)
}
