// Package unixsock provides Unix stream sockets that carry descriptors. Package net would do, but it is too large for a
// library that every program has to load.
package unixsock

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/sleep"
)

// MaxPath is the length of the longest path that a socket can have.
const MaxPath = 107

// A Listener accepts connections until this process ends.
type Listener struct {
	fd   int
	name string
	// accepting counts the calls of Accept that are under way.
	accepting atomic.Int32
}

// Listen binds a path, or an abstract name if it starts with "@". Anyone may connect: the caller checks its peers.
func Listen(name string) (*Listener, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = unix.Bind(fd, &unix.SockaddrUnix{Name: name})
	if err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err == nil && !strings.HasPrefix(name, "@") {
		err = unix.Chmod(name, 0o666)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return &Listener{fd: fd, name: name}, nil
}

// Answers reports whether something listens on a path.
func Answers(path string) bool {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	return !errors.Is(unix.Connect(fd, &unix.SockaddrUnix{Name: path}), unix.ECONNREFUSED)
}

// Accept waits for a connection. After Close it returns [os.ErrClosed].
func (l *Listener) Accept() (*Conn, error) {
	l.accepting.Add(1)
	defer l.accepting.Add(-1)
	for {
		fd, errno := sleep.Syscall(unix.SYS_ACCEPT4, uintptr(l.fd), 0, 0, unix.SOCK_CLOEXEC, 0)
		switch errno {
		case 0:
			return FromDescriptor(int(fd)), nil
		case unix.EINTR, unix.ECONNABORTED:
		case unix.EINVAL, unix.EAGAIN:
			return nil, os.ErrClosed
		default:
			return nil, fmt.Errorf("accept a connection: %w", errno)
		}
	}
}

// Close refuses further connections, and removes the socket's file. Accept still returns those that are waiting.
func (l *Listener) Close() {
	// gVisor cannot shut a listening socket down. There a connection wakes each Accept, which then waits no more.
	if unix.Shutdown(l.fd, unix.SHUT_RD) != nil {
		_ = unix.SetNonblock(l.fd, true)
		for tries := 0; l.accepting.Load() > 0 && tries < 1000; tries++ {
			Answers(l.name)
			time.Sleep(time.Millisecond)
		}
	}
	if !strings.HasPrefix(l.name, "@") {
		_ = unix.Unlink(l.name)
	}
}

// Release gives up the descriptor of a closed listener. No call of Accept may be under way, or follow.
func (l *Listener) Release() { _ = unix.Close(l.fd) }

// A Conn is one connection. It is not safe for concurrent use.
type Conn struct {
	fd int
	// file is set once a peer has been slow. It lets Go's poller do the waiting, so that a silent peer blocks no
	// thread.
	file *os.File
}

// FromDescriptor takes over a connected socket.
func FromDescriptor(fd int) *Conn { return &Conn{fd: fd} }

// Dial connects to a path or an abstract name.
func Dial(name string) (*Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Connect(fd, &unix.SockaddrUnix{Name: name}); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return FromDescriptor(fd), nil
}

// File returns the connection as a stream with deadlines. Closing that closes the connection.
func (c *Conn) File() *os.File {
	if c.file == nil {
		_ = unix.SetNonblock(c.fd, true)
		c.file = os.NewFile(uintptr(c.fd), "socket")
	}
	return c.file
}

// Peer returns the other end's user, and its pid, which is 0 if it lies outside this PID namespace.
func (c *Conn) Peer() (uid uint32, pid int, err error) {
	peer, err := unix.GetsockoptUcred(c.fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return peer.Uid, int(peer.Pid), nil
}

// Send writes a message that fits the socket's buffer, with descriptors.
func (c *Conn) Send(message []byte, descriptors ...int) error {
	var rights []byte
	if len(descriptors) > 0 {
		rights = unix.UnixRights(descriptors...)
	}
	for len(message) > 0 {
		n, err := unix.SendmsgN(c.fd, message, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if n > 0 {
			message, rights = message[n:], nil
		}
	}
	return nil
}

// Receive fills the buffer by the deadline. With a zero deadline it waits only briefly. It returns the number of bytes
// received and up to maxDescriptors descriptors, which the caller must close even after an error.
func (c *Conn) Receive(buffer []byte, maxDescriptors int, deadline time.Time) (filled int, fds []int, err error) {
	for filled < len(buffer) {
		var control []byte
		if len(fds) == 0 && maxDescriptors > 0 {
			control = make([]byte, unix.CmsgLen(4*maxDescriptors))
		}
		n, controlBytes, _, _, err := unix.Recvmsg(c.fd, buffer[filled:], control, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
		switch {
		case errors.Is(err, unix.EAGAIN):
			err = c.awaitInput(deadline)
		case errors.Is(err, unix.EINTR):
			continue
		case err == nil && n == 0:
			err = io.ErrUnexpectedEOF
		case err == nil:
			filled += n
			fds = append(fds, parseRights(control[:controlBytes])...)
		}
		if err != nil {
			return filled, fds, err
		}
	}
	return filled, fds, nil
}

func parseRights(control []byte) []int {
	if len(control) == 0 {
		return nil
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(control)
	if err != nil {
		return nil
	}
	descriptors, _ := unix.ParseUnixRights(&unix.SocketControlMessage{Header: header, Data: data})
	return descriptors
}

func (c *Conn) readable(milliseconds int) bool {
	wanted := unix.PollFd{Fd: int32(c.fd), Events: unix.POLLIN}
	timeout := unix.NsecToTimespec(int64(milliseconds) * 1e6)
	n, _ := sleep.Syscall(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&wanted)), 1, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	return n != 0
}

func (c *Conn) awaitInput(deadline time.Time) error {
	const promptMilliseconds = 2
	if c.file == nil {
		if c.readable(promptMilliseconds) {
			return nil
		}
		if deadline.IsZero() {
			return os.ErrDeadlineExceeded
		}
	}
	raw, err := c.File().SyscallConn()
	if err == nil {
		err = c.file.SetReadDeadline(deadline)
	}
	if err == nil {
		err = raw.Read(func(uintptr) bool { return c.readable(0) })
	}
	// The deadline may have passed while this process was stopped, with the input already waiting.
	if err != nil && c.readable(0) {
		return nil
	}
	return err
}

// Close closes the connection.
func (c *Conn) Close() {
	if c.file != nil {
		_ = c.file.Close()
	} else {
		_ = unix.Close(c.fd)
	}
}
