package memcheck

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
	"memtrack/internal/report/valgrind"
)

// nowhere is the descriptor that turns a log off.
const nowhere = -1

// A destination is a file name with % codes, or else a descriptor.
type destination struct {
	pattern    string
	descriptor int
}

// expand replaces the % codes of a file name.
func expand(pattern string, pid int, getenv func(string) string) (string, error) {
	if pattern == "" {
		return "", errors.New("give a path")
	}
	var path strings.Builder
	for sequence := 1; ; {
		before, code, found := strings.Cut(pattern, "%")
		path.WriteString(before)
		if !found {
			return path.String(), nil
		}
		pattern = code[min(1, len(code)):]
		switch {
		case strings.HasPrefix(code, "%"):
			path.WriteByte('%')
		case strings.HasPrefix(code, "p"):
			path.WriteString(strconv.Itoa(pid))
		case strings.HasPrefix(code, "n"):
			path.WriteString(strconv.Itoa(sequence))
			sequence++
		case strings.HasPrefix(code, "q{") && strings.Contains(code, "}"):
			name, rest, _ := strings.Cut(code[len("q{"):], "}")
			if getenv(name) == "" {
				return "", fmt.Errorf("the variable %q is unset or empty; set it", name)
			}
			path.WriteString(getenv(name))
			pattern = rest
		default:
			return "", errors.New("after a %, write p, n, q{VARIABLE} or another %")
		}
	}
}

// A log is an open destination.
type log struct {
	// shared is the file of all processes. It is nil if each has its own, or if the log is off.
	shared *os.File
	// pathOf is set if each process has a file.
	pathOf func(pid int) string
}

// Logs are where the text and the XML go.
type Logs struct{ text, xml log }

// OpenLogs creates and empties the files, so that a test runner never reads those of an earlier run. For a file
// that is named after a pid, it can only check the directory.
func OpenLogs(s *Settings) (logs *Logs, err error) {
	logs = &Logs{}
	logs.text, err = s.log.open(s.getenv)
	if err == nil {
		logs.xml, err = s.xmlLog.open(s.getenv)
	}
	return logs, err
}

func (d destination) open(getenv func(string) string) (l log, err error) {
	pathOf := func(pid int) string {
		path, _ := expand(d.pattern, pid, getenv) // The option's setter has checked the pattern.
		return path
	}
	switch {
	case d.pattern == "" && d.descriptor == nowhere:
	case d.pattern == "":
		l.shared, err = openInherited(d.descriptor)
	case pathOf(1) == pathOf(2):
		l.shared, err = create(pathOf(1))
	default:
		l.pathOf = pathOf
		err = cannotWrite(d.pattern, unix.Access(filepath.Dir(pathOf(1))+"/.", unix.W_OK))
	}
	return l, err
}

func openInherited(descriptor int) (*os.File, error) {
	if !safefile.IsInheritedOutput(descriptor) {
		return nil, fmt.Errorf("descriptor %d is not open for writing; open it, as in `%[1]d>leaks.log`", descriptor)
	}
	name := "descriptor " + strconv.Itoa(descriptor)
	file, err := safefile.Duplicate(descriptor, name)
	return file, cannotWrite(name, err)
}

// create opens for appending, because the program or a parallel run may write to the same file, such as /dev/stderr.
func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	return file, cannotWrite(path, err)
}

func cannotWrite(name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write the log %q: %w; choose another place", name, err)
}

// write calls render once for each file, with the processes that share it, and closes the file.
func (l log) write(processes []*model.Process, render func(*bufio.Writer, []*model.Process) error) error {
	fill := func(file *os.File, processes []*model.Process) error {
		// A log that fits is a single write, so that it does not mix with that of a parallel run.
		const bufferSize = 1 << 20
		out := bufio.NewWriterSize(file, bufferSize)
		err := render(out, processes)
		if err == nil {
			err = out.Flush()
		}
		return cannotWrite(file.Name(), cmp.Or(err, file.Close()))
	}
	if l.shared != nil {
		return fill(l.shared, processes)
	}
	if l.pathOf == nil {
		return nil
	}
	// In a long run, several processes can have the same pid.
	byPID := make(map[int][]*model.Process)
	for _, process := range processes {
		byPID[process.PID] = append(byPID[process.PID], process)
	}
	var first error
	for pid, sharing := range byPID {
		file, err := create(l.pathOf(pid))
		if err == nil {
			err = fill(file, sharing)
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Write writes and closes the logs. With XML, the text has only the notes and the open descriptors.
func (l *Logs) Write(r *Result) error {
	s := r.settings
	text := l.text.write(r.shown, func(out *bufio.Writer, processes []*model.Process) error {
		for _, process := range processes {
			if process == r.shown[0] {
				_, _ = out.WriteString(valgrind.Notes(process.PID, r.notes))
			}
			if s.xml {
				_, _ = out.WriteString(valgrind.Problems(r.run, process) + valgrind.Descriptors(r.run, process, s.output))
			} else {
				_, _ = out.WriteString(valgrind.Text(r.run, process, s.output))
			}
		}
		return nil
	})
	if !s.xml {
		return text
	}
	return errors.Join(text, l.xml.write(r.shown, func(out *bufio.Writer, processes []*model.Process) error {
		return valgrind.WriteXML(out, r.run, processes, s.output)
	}))
}
