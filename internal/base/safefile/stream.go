package safefile

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

var (
	errTaken   = errors.New("another memtrack is writing to it (%p in the name gives each a file of its own)")
	errStalled = errors.New("its reader has stopped reading")
)

// A Stream is a file that is written piece by piece, and is useful even if it is never finished.
// An earlier file at its path is left as it was until the first write.
type Stream struct {
	name string
	file *os.File
	// created is the file's path if Open made it. stale is set until the first write to a regular file.
	created string
	stale   bool
}

// Open opens path as a stream. A regular file stays locked until the stream is closed.
func Open(path string) (*Stream, error) {
	s := &Stream{name: path}
	to, err := locate(path)
	switch {
	case err != nil:
	case to.isStream():
		s.file, err = to.openStream()
	default:
		err = s.openRegular(to.path)
	}
	if err != nil {
		return nil, explain(path, err)
	}
	return s, nil
}

func (s *Stream) openRegular(path string) (err error) {
	s.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		s.created = path
	} else if errors.Is(err, fs.ErrExist) {
		s.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	}
	if err != nil {
		return err
	}
	// Any other failure means a file system without locks, where writing still works.
	if errors.Is(unix.Flock(int(s.file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		_ = s.file.Close()
		return errTaken
	}
	s.stale = true
	return nil
}

// Append adds data to the stream.
func (s *Stream) Append(data []byte) error {
	if s.stale {
		if err := s.file.Truncate(0); err != nil {
			return explain(s.name, err)
		}
		s.stale = false
	}
	for {
		_ = s.file.SetWriteDeadline(time.Now().Add(readerTimeout)) // Only a FIFO supports a deadline.
		written, err := s.file.Write(data)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return explain(s.name, err)
		}
		if written == 0 {
			return explain(s.name, errStalled)
		}
		data = data[written:]
	}
}

// Close ends the stream. If nothing was written, the path is left as Open found it.
func (s *Stream) Close() error {
	if s.stale && s.created != "" {
		_ = os.Remove(s.created)
	}
	return explain(s.name, s.file.Close())
}
