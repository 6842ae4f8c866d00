package replay

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"memtrack/internal/base/units"
	"memtrack/internal/platform/proc"
)

const ownStdin = "/proc/self/fd/0"

// An input is the standard input of collect, as far as reruns can be given it again.
type input struct {
	// stdin is what the first run got, and where it stood then.
	stdin proc.Descriptor
	// relay is nil unless that is a pipe.
	relay *relay
}

func keepInput() *input {
	in := &input{}
	if proc.FileAt(ownStdin).Type == unix.S_IFIFO {
		in.relay = startRelay()
	}
	in.stdin.File, in.stdin.Readable = proc.FileAt(ownStdin), true
	in.stdin.Offset, _ = unix.Seek(0, 0, io.SeekCurrent)
	return in
}

// stop is called when the first run is over.
func (in *input) stop() {
	if in.relay != nil {
		in.relay.stop()
	}
}

// canRepeat reports whether a program that is started by itself can be given the input that it had, or at least the
// same as the whole command can.
func (in *input) canRepeat(v *proc.Invocation) bool {
	switch stdin := v.Stdin(); {
	case stdin.Is(in.stdin.File):
		// Nothing says which process has read which part of a pipe.
		return in.relay == nil || in.relay.total == 0
	case stdin.Type == unix.S_IFREG:
		return stdin.Remains()
	default:
		return stdin.Type == 0 || stdin.Type == unix.S_IFCHR
	}
}

// open returns the standard input for a rerun. The invocation is nil for the whole command.
func (in *input) open(v *proc.Invocation) (*os.File, error) {
	stdin := in.stdin
	if v != nil {
		stdin = v.Stdin()
	}
	if stdin.Is(in.stdin.File) {
		stdin.Path = ownStdin
	}
	if stdin.Type == unix.S_IFIFO && in.relay != nil {
		return in.relay.replay()
	}
	return reopen(stdin)
}

func (in *input) caveat() string {
	if term.IsTerminal(0) || in.stdin.Type == unix.S_IFSOCK {
		return "; if it reads its standard input, give it that from a file or a pipe"
	}
	return ""
}

var errLongInput = errors.New("it read more than " + units.Size(maxKeptBytes) + " from a pipe; give it a file instead")
