package collector

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"memtrack/internal/app/live"
	"memtrack/internal/platform/unixsock"
)

// acceptRetry is the pause after a failure to accept, as when descriptors have run out.
const acceptRetry = 50 * time.Millisecond

// servePrivately listens on a socket that only the processes of a tree are told of. It has a path and an abstract name,
// since a new network namespace loses the one and a new mount namespace may lose the other.
func (c *Collector) servePrivately() error {
	name := fmt.Sprintf("memtrack-%016x.sock", c.socketID)
	var failure error
	for _, directory := range []string{"/tmp", os.TempDir(), "/dev/shm"} {
		c.socketPath = filepath.Join(directory, name)
		if !filepath.IsAbs(directory) || len(c.socketPath) > unixsock.MaxPath {
			continue
		}
		if failure = c.serve(c.socketPath); failure == nil {
			break
		}
	}
	if err := c.serve("@" + c.socketPath); err != nil && failure != nil {
		return fmt.Errorf("cannot listen for the program's processes: %w", failure)
	}
	if name := live.SocketName(c.socketID); name != "@"+c.socketPath {
		_ = c.serve(name)
	}
	return nil
}

func (c *Collector) serve(name string) error {
	listener, err := unixsock.Listen(name)
	if err != nil {
		return err
	}
	c.listeners = append(c.listeners, listener)
	c.accepting.Go(func() { c.accept(listener) })
	return nil
}

func (c *Collector) accept(listener *unixsock.Listener) {
	for failures := 0; ; {
		conn, err := listener.Accept()
		switch {
		case errors.Is(err, os.ErrClosed):
			return
		case err != nil:
			// The program gives up in the end, and nothing else would show that it went unchecked.
			if failures++; failures == 1 {
				c.note(func(t *Tree) { t.fail(err.Error() + "; raise the collector's limits") })
			}
			if c.closing.Load() {
				return
			}
			time.Sleep(acceptRetry)
		default:
			failures = 0
			c.greet(conn)
		}
	}
}

// stopListening returns once the connections that were waiting have been answered.
func (c *Collector) stopListening() {
	if c.closing.Swap(true) {
		return
	}
	for _, listener := range c.listeners {
		listener.Close()
	}
	c.accepting.Wait()
}

// RunValue returns the value of MEMTRACK_RUN by which a process finds this collector.
func (c *Collector) RunValue() string {
	return fmt.Sprintf("%016x%016x%016x%016x:%s", c.token[0], c.token[1], c.token[2], c.token[3], c.socketPath)
}

// note records a problem that belongs to no process.
func (c *Collector) note(record func(*Tree)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listener != nil {
		c.listener.note(record)
	} else if c.only != nil {
		record(c.only)
	}
}
