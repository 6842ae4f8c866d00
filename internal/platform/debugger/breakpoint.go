package debugger

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

type instruction = [len(arch.BreakInstruction)]byte

// A breakpoint is remembered after its last user has gone, since a thread may have reached it just before.
type breakpoint struct {
	original instruction
	users    int
}

// plant writes the break instruction, if the breakpoint is in use.
func (b *breakpoint) plant(tid int, address uint64) error {
	if b.users == 0 {
		return nil
	}
	_, err := unix.PtracePokeText(tid, uintptr(address), arch.BreakInstruction[:])
	return err
}

// restore puts the original code back, unless other code has been loaded at that address.
func (b *breakpoint) restore(tid int, address uint64) {
	var current instruction
	if _, err := unix.PtracePeekText(tid, uintptr(address), current[:]); err == nil && current == arch.BreakInstruction {
		_, _ = unix.PtracePokeText(tid, uintptr(address), b.original[:])
	}
}

// Break makes every thread stop before the instruction at an address. Each call needs an [Session.Unbreak] of its own.
// A thread that stands at that address has a [Reached] event when it goes on, unless that is why it stands there.
func (s *Session) Break(address uint64) error {
	if s.breaksAt(address) {
		s.breakpoints[address].users++
		return nil
	}
	t, err := s.anyStopped()
	if err != nil {
		return err
	}
	code := s.code(t, address)
	if code == nil || arch.IsSyscallInstruction(code) || instruction(code) == arch.BreakInstruction {
		return fmt.Errorf("cannot break at %#x", address)
	}
	b := &breakpoint{original: instruction(code), users: 1}
	if err := b.plant(t.ID, address); err != nil {
		return fmt.Errorf("cannot break at %#x: %w", address, err)
	}
	s.breakpoints[address] = b
	return nil
}

// Unbreak undoes one [Session.Break].
func (s *Session) Unbreak(address uint64) {
	if !s.breaksAt(address) {
		return
	}
	b := s.breakpoints[address]
	b.users--
	if b.users > 0 {
		return
	}
	if t, err := s.anyStopped(); err == nil {
		b.restore(t.ID, address)
	}
}

func (s *Session) breaksAt(address uint64) bool {
	b := s.breakpoints[address]
	return b != nil && b.users > 0
}

// code returns the start of the program's own instruction at an address, or nil.
func (s *Session) code(t *Thread, address uint64) []byte {
	code := make([]byte, 4)
	if _, err := unix.PtracePeekText(t.ID, uintptr(address), code); err != nil {
		return nil
	}
	if s.breaksAt(address) {
		copy(code, s.breakpoints[address].original[:])
	}
	return code
}

// anyStopped returns a thread through which the code can be changed.
func (s *Session) anyStopped() (*Thread, error) {
	for range 2 {
		for _, t := range s.threads {
			if t.stopped && !t.guest {
				return t, nil
			}
		}
		if err := s.StopAll(); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("no thread can be stopped")
}

// stepOverBreakpoints moves the threads past the breakpoints that they have reached. The code is the original during
// such a step, so all other threads must stand still, or they could pass unnoticed. It gives way to any new event.
func (s *Session) stepOverBreakpoints() {
	for _, t := range s.threads {
		if !t.atBreakpoint || !t.stopped {
			continue
		}
		if !t.guest && !s.breaksAt(t.Registers().PC) {
			t.atBreakpoint = false
			continue
		}
		if s.StopAll() != nil || len(s.events) > 0 {
			return
		}
		// If a signal comes first, the thread reaches the breakpoint again after the handler.
		_ = t.step()
		t.atBreakpoint = false
	}
}
