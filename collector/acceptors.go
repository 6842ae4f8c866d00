package collector

import (
	"errors"
	"os"
	"time"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
	"memtrack/internal/tracee"
)

const (
	// acceptRetry is the pause after a failure to accept, as when descriptors have run out.
	acceptRetry = 50 * time.Millisecond
	// maxAcceptors bounds the goroutines that wait on one socket. Each has a thread, and reserves a descriptor.
	maxAcceptors = 16
)

// acceptors are the goroutines that take a socket's connections. One that has admitted a program stays with it, and
// comes back when that has ended. To hand the program to another goroutine would wake one more thread for each.
type acceptors struct {
	collector *Collector
	socket    *unixsock.Listener
	// count is guarded by the collector's acceptMu. It is not 0 until the socket is closed.
	count int
}

// start adds a goroutine. The caller holds acceptMu, or is the first.
func (a *acceptors) start() {
	a.count++
	a.collector.accepting.Add(1)
	go func() {
		for follow := a.next(); follow != nil; follow = a.next() {
			a.leave()
			follow()
			if !a.rejoin() {
				return
			}
		}
		a.collector.accepting.Done()
	}()
}

func (a *acceptors) leave() {
	a.collector.acceptMu.Lock()
	defer a.collector.acceptMu.Unlock()
	a.count--
	if a.count == 0 {
		a.start()
	}
	a.collector.accepting.Done()
}

// rejoin refuses in a listener, which is to keep nothing of the processes that have ended.
func (a *acceptors) rejoin() bool {
	c := a.collector
	c.acceptMu.Lock()
	defer c.acceptMu.Unlock()
	hasRoom := a.count < maxAcceptors && !proc.IsShortOfDescriptors(0, tracee.LeisureDescriptors)
	if c.closing.Load() || c.listener != nil || !hasRoom {
		return false
	}
	a.count++
	c.accepting.Add(1)
	return true
}

// next answers connections until one is a program to follow. It returns nil once the socket is closed.
func (a *acceptors) next() (follow func()) {
	for failing := false; follow == nil; {
		conn, err := a.socket.Accept()
		switch {
		case errors.Is(err, os.ErrClosed):
			return nil
		case err == nil:
			follow = a.collector.accept(conn)
		default:
			// The program will give up waiting, and nothing else would show that it ran unchecked.
			if !failing {
				a.collector.fail(err.Error() + "; raise the collector's limits")
			}
			if a.collector.closing.Load() {
				return nil
			}
			time.Sleep(acceptRetry)
		}
		failing = err != nil
	}
	return follow
}
