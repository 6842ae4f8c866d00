package unixsock

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// Sender returns the user and the pid that come with the next unread byte. It serves gVisor, where [Conn.Peer]
// describes the caller itself. It waits as [Conn.Receive] does. If the byte comes without credentials, it
// returns what Peer does.
func (c *Conn) Sender(deadline time.Time) (uid uint32, pid int, err error) {
	_ = unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	defer func() { _ = unix.SetsockoptInt(c.fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 0) }()
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	length := 0
	for err = unix.EAGAIN; errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR); {
		if err := c.awaitInput(deadline); err != nil {
			return 0, 0, err
		}
		_, length, _, _, err = unix.Recvmsg(c.fd, make([]byte, 1), control, unix.MSG_PEEK|unix.MSG_DONTWAIT)
	}
	if err != nil || length == 0 {
		return c.Peer()
	}
	header, data, _, err := unix.ParseOneSocketControlMessage(control[:length])
	if err != nil {
		return c.Peer()
	}
	sender, err := unix.ParseUnixCredentials(&unix.SocketControlMessage{Header: header, Data: data})
	if err != nil || sender.Pid == 0 {
		return c.Peer()
	}
	return sender.Uid, int(sender.Pid), nil
}
