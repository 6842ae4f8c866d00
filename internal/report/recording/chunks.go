package recording

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
)

// errCut says that the file ends before its last chunk does.
var errCut = errors.New("the recording is cut short")

// A chunkReader splits a file into chunks, and verifies their checksums.
type chunkReader struct {
	in *bufio.Reader
	// start is where the latest chunk begins, and end where the last whole one ends.
	start, end       int64
	kind             kind
	size             int64
	stored, inflated bytes.Buffer
	inflater         io.ReadCloser
}

// Recognise reports whether a file that starts with these bytes is a recording, even a truncated or damaged one.
func Recognise(start []byte) bool {
	const letters = len("\x89MTRK")
	count := min(len(start), letters)
	return count > 0 && string(start[:count]) == Magic[:count]
}

func openChunks(r io.Reader) (*chunkReader, error) {
	c := &chunkReader{in: bufio.NewReaderSize(r, 64<<10), end: int64(prefaceSize), inflater: flate.NewReader(nil)}
	preface, err := c.in.Peek(prefaceSize)
	magic := min(len(preface), len(Magic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !Recognise(preface):
		return nil, errors.New("not a memtrack recording; make one with --record FILE")
	case string(preface[:magic]) != Magic[:magic]:
		return nil, errors.New("the recording is damaged, as by a transfer that took it for text; copy it again")
	case len(preface) < prefaceSize:
		return nil, errCut
	}
	if version := binary.LittleEndian.Uint32(preface[len(Magic):]); version > Version {
		return nil, fmt.Errorf("the recording has version %d, and this memtrack reads up to %d; upgrade memtrack",
			version, Version)
	} else if version == 0 {
		return nil, c.damaged(errors.New("it has no version"))
	}
	_, err = c.in.Discard(prefaceSize)
	return c, err
}

func (c *chunkReader) damaged(cause error) error {
	if errors.Is(cause, errTooLarge) {
		return fmt.Errorf("the recording is damaged or too large to open (at byte %d): %w; "+
			"record a shorter run, or use --sample", c.start, cause)
	}
	return fmt.Errorf("the recording is damaged (at byte %d): %w; copy or record it again", c.start, cause)
}

// next reads a chunk. It keeps the stored bytes for contents only if wanted accepts the chunk's kind.
func (c *chunkReader) next(wanted func(kind) bool) error {
	c.start = c.end
	var header [headerSize]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return orCut(err)
	}
	if crc32.ChecksumIEEE(header[:13]) != binary.LittleEndian.Uint32(header[13:]) {
		return c.damaged(errors.New("a chunk's header fails its checksum"))
	}
	stored := int64(binary.LittleEndian.Uint32(header[1:]))
	c.kind, c.size = kind(header[0]), int64(inflatedSize(header[:]))
	if max(stored, c.size) > maxChunk {
		return c.damaged(errTooLarge)
	}
	sum := crc32.NewIEEE()
	var to io.Writer = sum
	c.stored.Reset()
	if wanted(c.kind) {
		to = io.MultiWriter(sum, &c.stored)
	}
	for left := stored; left > 0; {
		piece, err := c.in.Peek(int(min(left, int64(c.in.Size()))))
		if err != nil {
			return orCut(err)
		}
		_, _ = to.Write(piece) // Neither writer fails, and what was peeked at can be discarded.
		_, _ = c.in.Discard(len(piece))
		left -= int64(len(piece))
	}
	if sum.Sum32() != binary.LittleEndian.Uint32(header[9:]) {
		return c.damaged(errors.New("a chunk fails its checksum"))
	}
	c.end += headerSize + stored
	return nil
}

func orCut(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCut
	}
	return err
}

// contents inflates the latest chunk, or fails if the result would exceed limit. It is valid until the next call.
func (c *chunkReader) contents(limit int64) ([]byte, error) {
	if c.size > limit {
		return nil, errTooLarge
	}
	c.inflated.Reset()
	err := c.inflater.(flate.Resetter).Reset(&c.stored, nil)
	if err == nil {
		_, err = c.inflated.ReadFrom(io.LimitReader(c.inflater, c.size+1))
	}
	if err != nil || int64(c.inflated.Len()) != c.size {
		return nil, errors.New("a chunk does not inflate to the size that it states")
	}
	return c.inflated.Bytes(), nil
}
