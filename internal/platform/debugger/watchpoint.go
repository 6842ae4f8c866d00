package debugger

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
)

// ErrNoWatchpoint means that all [arch.Watchpoints] are in use.
var ErrNoWatchpoint = errors.New("every watchpoint is in use")

// A Watchpoint stops any thread that stores to some memory, even the value that was there. It does not see what the
// kernel writes, as in a call of read, nor an munmap.
type Watchpoint struct{ arch.Watch }

// Watch watches 1, 2, 4 or 8 bytes at an address that is a multiple of their number. It stops all threads.
func (s *Session) Watch(address, size uint64) (*Watchpoint, error) {
	return s.watch(arch.Watch{Address: address, Size: size})
}

// WatchAccess is like [Session.Watch], but a load also causes a [Stored] event.
func (s *Session) WatchAccess(address, size uint64) (*Watchpoint, error) {
	return s.watch(arch.Watch{Address: address, Size: size, Loads: true})
}

func (s *Session) watch(wanted arch.Watch) (*Watchpoint, error) {
	address, size := wanted.Address, wanted.Size
	if !slices.Contains([]uint64{1, 2, 4, 8}, size) || address%size != 0 {
		return nil, fmt.Errorf("cannot watch %d bytes at %#x", size, address)
	}
	slot := slices.Index(s.watchpoints[:], nil)
	if slot < 0 {
		return nil, ErrNoWatchpoint
	}
	if err := s.StopAll(); err != nil {
		return nil, err
	}
	t, err := s.anyStopped()
	if err != nil {
		return nil, err
	}
	w := &Watchpoint{wanted}
	s.watchpoints[slot] = w
	// One thread shows whether it is allowed. The others catch up as they go on.
	if err := t.setWatches(s.wantedWatches(t)); err != nil {
		s.watchpoints[slot] = nil
		if errors.Is(err, unix.ESRCH) {
			return nil, ErrEnded
		}
		return nil, &RefusedError{"a hardware watchpoint", err}
	}
	return w, nil
}

// Unwatch ends a watchpoint. It has no events from then on.
func (s *Session) Unwatch(w *Watchpoint) {
	if slot := slices.Index(s.watchpoints[:], w); slot >= 0 {
		s.watchpoints[slot] = nil
	}
}

func (s *Session) watches(w *Watchpoint) bool { return slices.Contains(s.watchpoints[:], w) }

func (s *Session) wantedWatches(t *Thread) (watches arch.Watches) {
	for slot, w := range s.watchpoints {
		if w != nil && !t.guest {
			watches[slot] = w.Watch
		}
	}
	return watches
}

func (t *Thread) setWatches(wanted arch.Watches) error {
	if wanted == t.watches {
		return nil
	}
	err := arch.SetWatches(t.ID, t.watches, wanted)
	if err == nil {
		t.watches = wanted
	}
	return err
}

// hitWatchpoints leaves out a slot that has been given to another watchpoint since the thread went on.
func (s *Session) hitWatchpoints(t *Thread) (hit []*Watchpoint) {
	if t.watches == (arch.Watches{}) {
		return nil
	}
	slots, _ := arch.HitWatches(t.ID)
	for slot, w := range s.watchpoints {
		if slots[slot] && w != nil && w.Watch == t.watches[slot] {
			hit = append(hit, w)
		}
	}
	return hit
}
