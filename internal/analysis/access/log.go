package access

import (
	"errors"
	"fmt"
	"sync"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

const logBufferBytes = 64 << 10

// A Log is the file of --access-log. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex // Guards the fields below.
	file   *safefile.Stream
	source model.AccessSource
	buffer []byte
	// failure is the first error, after which nothing more is written.
	failure error
	closed  bool
}

// OpenLog opens the log. An existing file keeps its contents until there is something to write.
func OpenLog(path string, source model.AccessSource) (*Log, error) {
	file, err := safefile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--access-log: %w", err)
	}
	return &Log{file: file, source: source}, nil
}

func (l *Log) write(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buffer = append(l.buffer, line...)
	if len(l.buffer) >= logBufferBytes {
		l.flush()
	}
}

func (l *Log) flush() {
	if l.failure == nil && !l.closed {
		l.failure = l.file.Append(l.buffer)
	}
	l.buffer = l.buffer[:0]
}

// Close flushes and closes the log, and returns the first error in writing it.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.closed = true
	if err := errors.Join(l.failure, l.file.Close()); err != nil {
		return fmt.Errorf("--access-log: %w", err)
	}
	return nil
}
