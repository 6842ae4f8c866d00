package replay

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxKeptBytes is the most of a pipe that is kept for reruns.
const maxKeptBytes = 64 << 20

// A relay stands between the pipe on standard input and the first run, and keeps what that run reads.
//
// It must not read ahead, because what the run leaves belongs to the next reader, as in a shell's `while read` loop. So
// it shows the run a copy of the pipe's contents with tee(2), and takes out of the pipe only what the run has taken of
// that copy.
type relay struct {
	// source is the original pipe, and copy the end to write of the one that has taken its place.
	source, copy int
	// Closing wake ends the relay's goroutine, which polls woken and then closes done.
	wake, woken int
	done        chan struct{}

	// These may be read once the relay has stopped. kept is incomplete if total is more than maxKeptBytes.
	kept  []byte
	total int
}

// startRelay returns nil, and leaves standard input alone, if the system cannot relay it.
func startRelay() *relay {
	var copied, waking [2]int
	source, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if errors.Join(err, unix.Pipe2(copied[:], unix.O_CLOEXEC), unix.Pipe2(waking[:], unix.O_CLOEXEC)) != nil {
		return nil
	}
	defer func() { _ = unix.Close(copied[0]) }()
	// The first copy is made at once, so that a run which only looks for input finds what was waiting.
	shown, err := unix.Tee(source, copied[1], maxKeptBytes, unix.SPLICE_F_NONBLOCK)
	if err != nil && !errors.Is(err, unix.EAGAIN) || unix.Dup2(copied[0], 0) != nil {
		return nil
	}
	r := &relay{source: source, copy: copied[1], wake: waking[1], woken: waking[0], done: make(chan struct{})}
	go r.run(max(int(shown), 0))
	return r
}

// run starts with some bytes shown already.
func (r *relay) run(shown int) {
	defer close(r.done)
	defer func() { _ = unix.Close(r.copy) }()
	for r.awaitTaken(shown) && r.await(r.source, nil) {
		copied, err := unix.Tee(r.source, r.copy, maxKeptBytes, unix.SPLICE_F_NONBLOCK)
		if copied <= 0 && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return
		}
		shown = max(int(copied), 0)
	}
}

// awaitTaken waits until the run has read all that it was shown, and keeps that. No event tells that a pipe is empty,
// so it polls, ever more rarely. It returns false once the relay is to stop.
func (r *relay) awaitTaken(shown int) bool {
	const shortest, longest = 20 * time.Microsecond, 20 * time.Millisecond
	start, goesOn := time.Now(), true
	unread, _ := unix.IoctlGetInt(r.copy, unix.TIOCINQ)
	for unread > 0 && goesOn {
		goesOn = r.await(-1, new(unix.NsecToTimespec(min(shortest+time.Since(start)/4, longest).Nanoseconds())))
		unread, _ = unix.IoctlGetInt(r.copy, unix.TIOCINQ)
	}
	r.take(shown - unread)
	return goesOn
}

// take moves bytes out of the source. They are missing only if another process reads that pipe too.
func (r *relay) take(count int) {
	waiting, _ := unix.IoctlGetInt(r.source, unix.TIOCINQ)
	count = min(count, waiting)
	if count <= 0 {
		return
	}
	buffer := make([]byte, count)
	read, _ := unix.Read(r.source, buffer)
	r.total += max(read, 0)
	if r.total <= maxKeptBytes {
		r.kept = append(r.kept, buffer[:max(read, 0)]...)
	}
}

// await sleeps until a descriptor is readable or the time is up. It returns false if the relay is to stop.
func (r *relay) await(descriptor int, timeout *unix.Timespec) bool {
	polled := []unix.PollFd{{Fd: int32(r.woken), Events: unix.POLLIN}, {Fd: int32(descriptor), Events: unix.POLLIN}}
	_, _ = unix.Ppoll(polled, timeout, nil)
	return polled[0].Revents == 0
}

func (r *relay) stop() {
	_ = unix.Close(r.wake)
	<-r.done
}

// replay returns a pipe that gives what the first run has read.
func (r *relay) replay() (*os.File, error) {
	if r.total > maxKeptBytes {
		return nil, errLongInput
	}
	reader, writer, err := newPipe()
	if err != nil {
		return nil, err
	}
	go func() {
		// This fails if the rerun reads less, which is its own affair.
		_, _ = writer.Write(r.kept)
		_ = writer.Close()
	}()
	return reader, nil
}
