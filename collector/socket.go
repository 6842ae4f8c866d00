package collector

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/exhaustion"
	"memtrack/internal/platform/unixsock"
	"memtrack/wire"
)

// RunValue returns the value of MEMTRACK_RUN, by which a process finds this collector.
func (c *Collector) RunValue() string { return c.runValue(0) }

func (c *Collector) runValue(rootPID uint32) string {
	return fmt.Sprintf("%08x%08x%016x%016x%016x:%s", rootPID, c.token[0], c.token[1], c.token[2], c.token[3], c.socketPath)
}

// openPrivateSocket listens on a socket that only the processes of one tree are told of. It has both a path and an
// abstract name, because a new mount namespace may hide the path and a new network namespace hides the name.
func (c *Collector) openPrivateSocket() error {
	var pathErr error
	ending := ".sock"
	if c.config.Tracee.ClientRequests {
		ending = wire.ClientSocketEnding
	}
	for _, directory := range []string{"/tmp", os.TempDir(), "/dev/shm"} {
		c.socketPath = filepath.Join(directory, fmt.Sprintf("memtrack-%016x%s", c.id, ending))
		if !filepath.IsAbs(directory) || len(c.socketPath) > unixsock.MaxPath {
			continue
		}
		pathErr = c.serve(c.socketPath)
		if pathErr == nil {
			break
		}
	}
	if err := c.serve("@" + c.socketPath); err != nil && pathErr != nil {
		return fmt.Errorf("cannot listen for the program's processes: %w", pathErr)
	}
	if name := QuerySocket(c.id); name != "@"+c.socketPath {
		_ = c.serve(name)
	}
	return nil
}

// openPublicSocket listens on a path that the user has chosen, or on the default one if that is empty.
func (c *Collector) openPublicSocket(path string) error {
	if path == "" {
		path = defaultSocket()
		if err := makePrivateDirectory(filepath.Dir(path)); err != nil {
			return err
		}
	}
	if len(path) > unixsock.MaxPath {
		return fmt.Errorf("the socket's path %s is longer than the %d bytes that the kernel allows; "+
			"choose a shorter --socket", path, unixsock.MaxPath)
	}
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return fmt.Errorf("%s exists and is not a socket; remove it, or choose another --socket", path)
		}
		if unixsock.Answers(path) {
			return fmt.Errorf("another collector already listens on %s; stop it, or choose another --socket", path)
		}
		_ = os.Remove(path)
	}
	c.socketPath = path
	if err := c.serve(path); err != nil {
		return fmt.Errorf("cannot listen on %s: %w; choose another --socket", path, err)
	}
	// The abstract name is for descendants that can no longer reach the path, as after dropping privileges.
	_ = c.serve("@" + path)
	_ = c.serve(QuerySocket(c.id))
	return nil
}

// defaultSocket returns the path at which the library looks for a listener. The library builds the same path.
func defaultSocket() string {
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); runtime != "" {
		return runtime + "/memtrack/collect.sock"
	}
	return fmt.Sprintf("/tmp/memtrack-%d/collect.sock", os.Geteuid())
}

func makePrivateDirectory(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot make the socket's directory: %w; choose a path with --socket", err)
	}
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR || int(stat.Uid) != os.Geteuid() || stat.Mode&0o077 != 0 {
		return fmt.Errorf("%s is not a directory of yours with mode 0700; remove it, or choose a path with --socket", path)
	}
	return nil
}

func (c *Collector) serve(name string) error {
	socket, err := unixsock.Listen(name)
	if err != nil {
		return err
	}
	if filepath.IsAbs(name) {
		exhaustion.NoteSocket(name)
	}
	c.sockets = append(c.sockets, socket)
	(&acceptors{collector: c, socket: socket}).start()
	return nil
}

// closeSockets returns once the connections that were already waiting have been answered.
func (c *Collector) closeSockets() {
	c.acceptMu.Lock()
	wasClosing := c.closing.Swap(true)
	c.acceptMu.Unlock()
	if wasClosing {
		return
	}
	for _, socket := range c.sockets {
		socket.Close()
	}
	c.accepting.Wait()
	for _, socket := range c.sockets {
		socket.Release()
	}
}
