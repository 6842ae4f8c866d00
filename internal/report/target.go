package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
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
	if _, err := target.Format.renderer(); err != nil {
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

// String returns what ParseTarget reads.
func (t Target) String() string {
	if t.Path == "" {
		return string(t.Format)
	}
	return string(t.Format) + "=" + t.Path
}

// In returns the target with a relative path resolved against dir, whose own percent signs stay literal.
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

// file returns the path with its % codes replaced.
func (t Target) file(pid int) (string, error) {
	if strings.Contains(strings.NewReplacer("%%", "", "%p", "").Replace(t.Path), "%") {
		return "", fmt.Errorf("report path %q has an unknown %% code; use %%p for the pid or %%%% for a percent sign", t.Path)
	}
	return strings.NewReplacer("%%", "%", "%p", strconv.Itoa(pid)).Replace(t.Path), nil
}

// Check reports whether the target can be written. It leaves nothing behind and truncates nothing.
func (t Target) Check() error {
	if _, err := t.Format.renderer(); err != nil {
		return err
	}
	if t.Format == HTML {
		if err := checkHTML(); err != nil {
			return t.blame(err)
		}
	}
	if t.Format == GitHub {
		if err := checkStepSummary(); err != nil {
			return t.blame(err)
		}
	}
	if t.stream() != toFile {
		return nil
	}
	path, err := t.file(os.Getpid())
	if err != nil {
		return err
	}
	return t.blame(safefile.Check(path))
}

// CheckAll checks each target, and that no report would replace another. It returns the first fault.
func CheckAll(targets []Target) error {
	for i, target := range targets {
		if err := cmp.Or(target.Check(), target.clash(targets[:i])); err != nil {
			return err
		}
	}
	return nil
}

func (t Target) clash(earlier []Target) error {
	if info, err := os.Stat(t.Path); t.stream() != toFile || err == nil && !info.Mode().IsRegular() {
		return nil
	}
	for _, other := range earlier {
		if other.stream() == toFile && other.Format != t.Format && absolute(other.Path) == absolute(t.Path) {
			return fmt.Errorf("the %s and %s reports both go to %q; give each a file of its own", other.Format, t.Format, t.Path)
		}
	}
	return nil
}

func (t Target) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s report: %w", t.Format, err)
}

// WriteAll writes every target, and the text report to stderr unless a target sends it elsewhere.
// A file appears whole or not at all. One failure does not stop the other targets; the error has a line for each.
func WriteAll(targets []Target, run *model.Run, o Options) error {
	var ordered []Target
	for _, target := range targets {
		if !slices.Contains(ordered, target) {
			ordered = append(ordered, target)
		}
	}
	asked := slices.ContainsFunc(ordered, func(t Target) bool { return t.Format == Text })
	if !asked && (!o.QuietWhenClean || hasNews(run, o)) {
		ordered = append(ordered, Target{Format: Text})
	}
	slices.SortStableFunc(ordered, func(a, b Target) int { return cmp.Compare(a.stream(), b.stream()) })

	var failures []error
	// What is written after a failure must not say that all went well.
	note := func(err error) {
		if err == nil {
			return
		}
		failures = append(failures, err)
		if run.Verdict != model.Leaks && len(failures) == 1 {
			failed := *run
			failed.Verdict, failed.Errors = model.Error, append(slices.Clip(run.Errors), "a report could not be written")
			run = &failed
		}
	}
	if at := slices.IndexFunc(ordered, func(t Target) bool { return t.Format == GitHub }); at >= 0 {
		note(ordered[at].blame(appendStepSummary(run, o)))
	}
	for i, target := range ordered {
		if err := target.clash(ordered[:i]); err != nil {
			note(err)
			continue
		}
		note(target.blame(target.write(run, o)))
	}
	return errors.Join(failures...)
}

func (t Target) write(run *model.Run, o Options) error {
	switch t.stream() {
	case toStdout:
		return Write(orFile(o.Stdout, os.Stdout), t.Format, run, o)
	case toStderr:
		return Write(orFile(o.Stderr, os.Stderr), t.Format, run, o)
	}
	path, err := t.file(cmp.Or(o.RootPID, rootOf(run).PID))
	if err != nil {
		return err
	}
	data, err := render(t.Format, run, o)
	if err != nil {
		return err
	}
	return safefile.Write(path, data)
}

func orFile(w io.Writer, fallback *os.File) io.Writer {
	if w == nil {
		return fallback
	}
	return w
}
