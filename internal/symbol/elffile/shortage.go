package elffile

import (
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// shortage is shared by all files, because the limits belong to the whole process.
var shortage atomic.Pointer[error]

// noteShortage remembers a failure that is the fault of a limit, and not of the file.
func noteShortage(path string, cause error) {
	var limit string
	switch {
	case errors.Is(cause, unix.EMFILE), errors.Is(cause, unix.ENFILE):
		limit = "ulimit -n"
	case errors.Is(cause, unix.ENOMEM):
		limit = "ulimit -v"
	default:
		return
	}
	err := fmt.Errorf("cannot read the symbols of %q (%w), so names and fingerprints may be wrong; "+
		"raise the collector's %s", path, cause, limit)
	shortage.CompareAndSwap(nil, &err)
}

// TakeShortage returns an error if a limit has kept a file from being read since the last call.
func TakeShortage() error {
	if err := shortage.Swap(nil); err != nil {
		return *err
	}
	return nil
}
