package saved

import (
	"errors"
	"fmt"
	"io"
	"os"

	"memtrack/internal/report"
)

// PrintEvents writes a recording's events to stdout as JSON Lines. It reads the file twice, because an event is
// recorded before the function names of its stack.
func PrintEvents(name string) error {
	_, err := withFile(name, func(in *input, file *os.File) error {
		var first io.Reader = file
		again := file
		start, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			again, err = newSpool()
			if err != nil {
				return err
			}
			defer func() { _ = again.Close() }()
			first, start = io.TeeReader(file, again), 0
		}
		if err := in.decode(first); err != nil {
			return err
		}
		if _, err := again.Seek(start, io.SeekStart); err != nil {
			return err
		}
		return in.printEvents(again)
	})
	return err
}

// newSpool returns an unlinked temporary file. It holds a copy of a pipe's contents, which can be read only once.
func newSpool() (*os.File, error) {
	spool, err := os.CreateTemp("", "memtrack-")
	if err != nil {
		return nil, fmt.Errorf("cannot keep a copy in %q: %w; name a file, or set TMPDIR",
			os.TempDir(), errors.Unwrap(err))
	}
	_ = os.Remove(spool.Name()) // If this fails, the file is only left behind.
	return spool, nil
}

func (in *input) printEvents(file io.Reader) error {
	switch {
	case in.recording == nil:
		return errors.New("a JSON report has no events; run with --record FILE --record-events")
	case !in.recording.HasEvents:
		return errors.New("the recording has no events; make it again with --record-events")
	}
	if err := in.recording.Events(file, report.NewEventPrinter(os.Stdout).Print); err != nil {
		return err
	}
	warn := func(text string) { fmt.Fprintln(os.Stderr, "memtrack: warning:", in.name, text) }
	if in.isCut() {
		warn("is cut short, so the last events are missing or lack their stacks")
	}
	if in.run.Sampled() {
		warn("is of a sampled run, so it has the events of the sampled blocks only")
	}
	return nil
}
