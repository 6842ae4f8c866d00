package saved

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"memtrack/internal/model"
	"memtrack/internal/report"
	"memtrack/internal/report/recording"
)

const standardInput = "-"

// An input is a recording or a JSON report.
type input struct {
	// name is quoted, for messages.
	name string
	file fs.FileInfo
	run  *model.Run
	// recording is nil for a JSON report.
	recording *recording.Recording
}

func (in *input) isCut() bool { return in.recording != nil && in.recording.Cut }

// withFile opens the named file, or takes standard input for "-", and calls use. It adds the name to any error.
func withFile(name string, use func(*input, *os.File) error) (*input, error) {
	in := &input{name: fmt.Sprintf("%q", name)}
	err := in.open(name, use)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Op != "write" {
		return nil, fmt.Errorf("cannot read %s: %w; name a file that --record FILE or --report json=FILE wrote",
			in.name, failure.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", in.name, err)
	}
	return in, nil
}

func (in *input) open(name string, use func(*input, *os.File) error) (err error) {
	file := os.Stdin
	if name == standardInput {
		in.name = "standard input"
	} else {
		file, err = os.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	in.file, err = file.Stat()
	if err != nil {
		return err
	}
	return use(in, file)
}

func read(name string) (*input, error) {
	return withFile(name, func(in *input, file *os.File) error { return in.decode(file) })
}

// decode reads a recording or a JSON report, and tells which it is from the first bytes.
func (in *input) decode(r io.Reader) (err error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(len(recording.Magic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
	case recording.Recognise(start):
		in.recording, err = recording.Read(buffered)
		if err == nil {
			in.run = in.recording.Run
		}
	default:
		text := strings.TrimLeft(string(start), "\xef\xbb\xbf \t\r\n")
		in.run, err = model.Read(buffered)
		if err != nil && !strings.HasPrefix(text, "{") {
			err = fmt.Errorf("%w, or a recording with --record FILE", err)
		}
	}
	return err
}

func (in *input) checkNotAmong(earlier []*input) error {
	for _, other := range earlier {
		if os.SameFile(in.file, other.file) {
			return fmt.Errorf("%s and %s are one file, whose leaks would count twice; name it once", other.name, in.name)
		}
	}
	return nil
}

// checkNotReplacedBy refuses to write a report over the input. That also keeps a second `collect merge *.json --report
// json=all.json` from counting all.json. A %p in a target's path is the pid of run.
func (in *input) checkNotReplacedBy(targets []report.Target, run *model.Run) error {
	if !in.file.Mode().IsRegular() {
		return nil
	}
	for _, target := range targets {
		path := strings.NewReplacer("%%", "%", "%p", fmt.Sprint(run.Root().PID)).Replace(target.Path)
		if file, err := os.Stat(path); err == nil && target.Path != "-" && os.SameFile(in.file, file) {
			return fmt.Errorf("the %s report would replace %s, which is an input; send it to another file",
				target.Format, in.name)
		}
	}
	return nil
}
