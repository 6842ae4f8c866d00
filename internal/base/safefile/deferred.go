package safefile

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
)

// A Deferred is a [Stream] that may turn out to be unwanted. Its data goes to a nameless file until Commit, and the
// file at its path is neither opened nor locked before that. It is safe for concurrent use.
type Deferred struct {
	path string

	mu sync.Mutex // Guards the fields below.
	// spool is nil after Commit or Close.
	spool  *os.File
	stream *Stream
	err    error
}

// Defer checks that path can be written, and changes nothing there.
func Defer(path string) (*Deferred, error) {
	to, err := locate(path)
	if err != nil {
		return nil, explain(path, err)
	}
	// The temporary directory comes second, because it is often in memory.
	spool, err := to.createSibling()
	if err != nil {
		spool, err = os.CreateTemp("", "memtrack-")
	}
	if err != nil {
		return nil, explain(path, err)
	}
	_ = os.Remove(spool.Name())
	return &Deferred{path: path, spool: spool}, nil
}

// Append adds data to the stream.
func (d *Deferred) Append(data []byte) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.err != nil:
	case d.stream != nil:
		d.err = d.stream.Append(data)
	default:
		_, err := d.spool.Write(data)
		d.err = explain(d.path, err)
	}
	return d.err
}

// Commit replaces the file with the data so far. Later data goes straight there. Append and Close report a failure.
func (d *Deferred) Commit() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.spool == nil || d.err != nil {
		return
	}
	d.stream, d.err = Open(d.path)
	piece := make([]byte, 1<<20)
	for offset := int64(0); d.err == nil; {
		n, err := d.spool.ReadAt(piece, offset)
		if n == 0 && errors.Is(err, io.EOF) {
			break
		} else if n == 0 {
			d.err = explain(d.path, err)
		} else {
			offset, d.err = offset+int64(n), d.stream.Append(piece[:n])
		}
	}
	d.dropSpool()
}

// IsCommitted reports whether Commit has opened the file.
func (d *Deferred) IsCommitted() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stream != nil
}

func (d *Deferred) dropSpool() {
	if d.spool != nil {
		_ = d.spool.Close()
		d.spool = nil
	}
}

// Close ends the stream. Without a Commit, the data is dropped.
func (d *Deferred) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dropSpool()
	if d.stream != nil {
		return cmp.Or(d.err, d.stream.Close())
	}
	return d.err
}
