package collector

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
	"memtrack/internal/platform/unixsock"
	"memtrack/wire"
)

const handshakeTimeout = 10 * time.Second

// A client is the other end of a connection, during the handshake.
type client struct {
	conn *unixsock.Conn
	uid  uint32
	// pid is 0 if the client is outside the collector's PID namespace.
	pid int
	// received counts the bytes of hello that have arrived.
	hello    wire.Hello
	received int
	timedOut bool
}

// readHello reads more of the hello. It reads the prefix by itself, because another version's hello may be shorter.
func (c *client) readHello(deadline time.Time) error {
	// gVisor names the collector itself as the peer of every connection.
	if c.received == 0 && c.pid == os.Getpid() {
		uid, pid, err := c.conn.Sender(deadline)
		if err != nil {
			return err
		}
		c.uid, c.pid = uid, pid
	}
	hello := wire.Bytes(&c.hello)
	for _, end := range []int{wire.HelloPrefix, len(hello)} {
		if c.received < end && (end == wire.HelloPrefix || c.hasSameVersion()) {
			n, _, err := c.conn.Receive(hello[c.received:end], 0, deadline)
			c.received += n
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *client) hasMagic(magic uint64) bool {
	return c.received >= wire.HelloPrefix && c.hello.Magic == magic
}

func (c *client) hasSameVersion() bool {
	return c.hello.Magic == wire.Magic && c.hello.Protocol == wire.Protocol && c.hello.Layout == wire.LayoutHash
}

// hasClaim reports whether the client knows the token. It takes the same time whichever bits are wrong.
func (c *client) hasClaim(token [4]uint64) bool {
	return (c.hello.Claim[0]^token[0])<<rootShift|(c.hello.Claim[1]^token[1]) == 0
}

// readFiles reads the last message of the handshake, which brings the program's own /proc files. gaveUp is set if the
// program runs on untracked. A program that was killed meanwhile gives an error instead.
func (c *client) readFiles() (files proc.Files, gaveUp bool, err error) {
	var sent [1]byte
	_, descriptors, err := c.conn.Receive(sent[:], 3, time.Now().Add(handshakeTimeout))
	files = proc.NoFiles()
	for bit, file := range []*int{&files.Mem, &files.Maps, &files.Pagemap} {
		if sent[0]>>bit&1 == 0 || len(descriptors) == 0 {
			continue
		}
		// Any other kind of file, such as a pipe, could block a read for ever.
		var system unix.Statfs_t
		if unix.Fstatfs(descriptors[0], &system) != nil || system.Type != unix.PROC_SUPER_MAGIC {
			break
		}
		*file, descriptors = descriptors[0], descriptors[1:]
	}
	for _, fd := range descriptors {
		_ = unix.Close(fd)
	}
	if err != nil {
		// A program that is killed while it starts has lost its memory by the time that its socket closes.
		return files, os.IsTimeout(err) || c.pid != 0 && proc.HasMemory(c.pid), err
	}
	return files, sent[0] == wire.SendsNothingMore, nil
}

func newWelcome(refusal uint32, gate uint16) *wire.Welcome {
	return &wire.Welcome{Magic: wire.Magic, Protocol: wire.Protocol, Layout: wire.LayoutHash, Refusal: refusal, Gate: gate}
}

// Refuse tells a program why it will not be tracked and what its [Gate] is, and hangs up.
func Refuse(conn *unixsock.Conn, reason uint32, gate uint16) {
	_ = conn.Send(wire.Bytes(newWelcome(reason, gate)))
	conn.Close()
}
