package report

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/safefile"
	"memtrack/internal/report/ci"
)

// A Target is one --report flag.
type Target struct {
	Format Format
	// Path is "-" for stdout, and empty for the format's default: stderr for text, stdout for the others.
	// In a file's path, %p is the root's pid and %% a percent sign.
	Path string
}

// ParseTarget reads FORMAT[=PATH].
func ParseTarget(spec string) (Target, error) {
	name, path, hasPath := strings.Cut(spec, "=")
	target := Target{Format: Format(name), Path: path}
	if err := target.Format.check(); err != nil {
		return Target{}, err
	}
	if hasPath && path == "" {
		return Target{}, fmt.Errorf("report %q has no path; put a file after the =, or - for stdout", spec)
	}
	if _, err := target.file(0); err != nil {
		return Target{}, err
	}
	return target, nil
}

// In returns the target with a relative path resolved against dir, whose percent signs it escapes.
func (t Target) In(dir string) Target {
	if t.stream() == toFile && !filepath.IsAbs(t.Path) {
		t.Path = strings.TrimSuffix(strings.ReplaceAll(dir, "%", "%%"), "/") + "/" + t.Path
	}
	return t
}

// A stream is where a target goes. The constants are in the order of writing: a closed pipe can end this
// process, so files come first, and the text on stderr is the last thing that a user sees.
type stream int

const (
	toFile stream = iota
	toStdout
	toStderr
)

func (t Target) stream() stream {
	switch {
	case t.Path == "/dev/stderr", t.Path == "" && t.Format == Text:
		return toStderr
	case t.Path == "/dev/stdout", t.Path == "-", t.Path == "":
		return toStdout
	}
	return toFile
}

// IsStandardStream reports whether the target goes to stdout or stderr, under any of their names.
func (t Target) IsStandardStream() bool {
	return t.stream() != toFile ||
		slices.Contains([]string{"/dev/fd/1", "/dev/fd/2", "/proc/self/fd/1", "/proc/self/fd/2"}, t.Path)
}

// FixedFile returns the path of the target's file if that is the same in every run, and otherwise "".
func (t Target) FixedFile() string {
	path, _ := t.file(0)
	if other, _ := t.file(1); t.IsStandardStream() || path != other {
		return ""
	}
	return path
}

// file returns the path with its % codes replaced.
func (t Target) file(pid int) (string, error) {
	if strings.Contains(strings.NewReplacer("%%", "", "%p", "").Replace(t.Path), "%") {
		const advice = "use %p for the pid or %% for a percent sign"
		return "", fmt.Errorf("report path %q has an unknown %% code; %s", t.Path, advice)
	}
	return strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid)).Replace(t.Path), nil
}

// Check reports whether every target can be written, and that no report would replace another. It returns the first
// failure. It creates and truncates nothing.
func Check(targets []Target, o Options) error { return checkTargets(targets, o.HTML != nil) }

func checkTargets(targets []Target, canWriteHTML bool) error {
	for i, target := range targets {
		if err := cmp.Or(target.check(canWriteHTML), target.clash(targets[:i])); err != nil {
			return err
		}
	}
	return nil
}

func (t Target) check(canWriteHTML bool) error {
	if err := t.Format.check(); err != nil {
		return err
	}
	if t.Format == HTML && !canWriteHTML {
		return HTML.wrap(errNoHTML)
	}
	if t.Format == GitHub {
		if err := ci.CheckStepSummary(); err != nil {
			return GitHub.wrap(err)
		}
	}
	if t.stream() != toFile {
		return nil
	}
	path, err := t.file(os.Getpid())
	if err != nil {
		return err
	}
	return t.Format.wrap(safefile.Check(path))
}

// clash returns an error if the target would replace the regular file of an earlier one.
func (t Target) clash(earlier []Target) error {
	if info, err := os.Stat(t.Path); t.stream() != toFile || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	for _, other := range earlier {
		if other.stream() == toFile && other.Format != t.Format && samePath(other.Path, t.Path) {
			const format = "the %s and %s reports both go to %q; give each a file of its own"
			return fmt.Errorf(format, other.Format, t.Format, t.Path)
		}
	}
	return nil
}

func samePath(a, b string) bool {
	absoluteA, errA := filepath.Abs(a)
	absoluteB, errB := filepath.Abs(b)
	return a == b || errA == nil && errB == nil && absoluteA == absoluteB
}
