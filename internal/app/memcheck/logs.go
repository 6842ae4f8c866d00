package memcheck

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/report"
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
		if path.WriteString(before); !found {
			return path.String(), nil
		}
		switch pattern = code[min(1, len(code)):]; {
		case strings.HasPrefix(code, "%"):
			path.WriteByte('%')
		case strings.HasPrefix(code, "p"):
			path.WriteString(strconv.Itoa(pid))
		case strings.HasPrefix(code, "n"):
			path.WriteString(strconv.Itoa(sequence))
			sequence++
		case strings.HasPrefix(code, "q{") && strings.Contains(code, "}"):
			var name string
			if name, pattern, _ = strings.Cut(code[len("q{"):], "}"); getenv(name) == "" {
				return "", fmt.Errorf("the variable %q is unset or empty; set it", name)
			}
			path.WriteString(getenv(name))
		default:
			return "", errors.New("after a %, write p, n, q{VARIABLE} or another %")
		}
	}
}

// A log is an open destination.
type log struct {
	// shared is the file of all processes. It is nil if there is one for each, or none at all.
	shared *os.File
	// pathOf is set if each process has a file.
	pathOf func(pid int) string
}

// Logs are where the text and the XML go.
type Logs struct{ text, xml log }

// OpenLogs creates and empties the files, so that a runner never reads an earlier run's. Of a file that is named
// after a pid, it can only check the directory.
func OpenLogs(s *Settings) (logs *Logs, err error) {
	logs = &Logs{}
	if logs.text, err = s.log.open(s.getenv); err == nil {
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
		l.shared, err = inherited(d.descriptor)
	case pathOf(1) == pathOf(2):
		l.shared, err = create(pathOf(1))
	default:
		l.pathOf = pathOf
		if err = unix.Access(filepath.Dir(pathOf(1))+"/.", unix.W_OK); err != nil {
			err = cannotWrite(d.pattern, err)
		}
	}
	return l, err
}

// inherited copies a descriptor. One that closes on exec is this process's own, so the user cannot have meant it.
func inherited(descriptor int) (*os.File, error) {
	flags, errFlags := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0)
	mode, errMode := unix.FcntlInt(uintptr(descriptor), unix.F_GETFL, 0)
	if errFlags != nil || errMode != nil || flags&unix.FD_CLOEXEC != 0 || mode&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, fmt.Errorf("descriptor %d is not open for writing; open it, as in `%[1]d>leaks.log`", descriptor)
	}
	name := "descriptor " + strconv.Itoa(descriptor)
	duplicate, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, cannotWrite(name, err)
	}
	return os.NewFile(uintptr(duplicate), name), nil
}

// create appends, because the program or a parallel run may write to the same file, as to /dev/stderr.
func create(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	return file, cannotWrite(path, err)
}

func cannotWrite(name string, err error) error {
	if err == nil {
		return nil
	}
	if inner := (*fs.PathError)(nil); errors.As(err, &inner) {
		err = inner.Err
	}
	return fmt.Errorf("cannot write the log %q: %w; choose another place", name, err)
}

// write gives render the processes that share each file.
func (l log) write(processes []*model.Process, render func(*bytes.Buffer, []*model.Process) error) error {
	fill := func(file *os.File, processes []*model.Process) error {
		var out bytes.Buffer
		err := render(&out, processes)
		if err == nil {
			_, err = out.WriteTo(file)
		}
		return cannotWrite(file.Name(), cmp.Or(err, file.Close()))
	}
	if l.shared != nil {
		return fill(l.shared, processes)
	}
	if l.pathOf == nil {
		return nil
	}
	// A long run can see a pid twice.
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

// Write writes and closes the logs. With XML, the text has only the notes.
func (l *Logs) Write(r *Result) error {
	s := r.settings
	text := l.text.write(r.shown, func(out *bytes.Buffer, processes []*model.Process) error {
		for _, process := range processes {
			if process == r.shown[0] {
				out.WriteString(report.ValgrindNotes(process.PID, r.notes))
			}
			if s.xml {
				out.WriteString(report.ValgrindProblems(r.run, process))
			} else if err := report.WriteValgrindText(out, r.run, process.ID, s.output); err != nil {
				return err
			}
		}
		return nil
	})
	if !s.xml {
		return text
	}
	return errors.Join(text, l.xml.write(r.shown, func(out *bytes.Buffer, processes []*model.Process) error {
		last := len(processes) - 1
		return report.WriteValgrindXML(out, r.run, processes[last].ID, s.output, processes[:last]...)
	}))
}
