package report

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/text"
)

// Write renders run to w, with a single call of w's Write method unless it is a large JSON or XML report. For the
// github format it writes only the annotations; [WriteAll] adds the step summary.
func Write(w io.Writer, f Format, run *model.Run, o Options) error {
	return writeStream(w, o, func(o Options) (safefile.Contents, error) { return f.render(run, o) })
}

// WriteAll writes every target, and the text report to stderr unless a target sends it elsewhere.
// A file appears whole or not at all. One failure does not stop the other targets; the error has a line for each.
func WriteAll(targets []Target, run *model.Run, o Options) error {
	targets = lists.Distinct(targets)
	if !o.QuietWhenClean || text.HasNews(run, o) {
		targets = withText(targets)
	}
	targets = inWritingOrder(targets)

	var failures []error
	// The reports that are written after a failure must not say that all went well.
	note := func(err error) {
		if err == nil {
			return
		}
		failures = append(failures, err)
		if run.Verdict != model.Leaks && len(failures) == 1 {
			failed := *run
			failed.Verdict = model.Error
			failed.Errors = append(slices.Clip(run.Errors), "a report could not be written")
			run = &failed
		}
	}
	if hasFormat(targets, GitHub) {
		note(GitHub.wrap(ci.AppendStepSummary(run, o)))
	}
	for i, target := range targets {
		if err := target.clash(targets[:i]); err != nil {
			note(err)
			continue
		}
		note(target.writeRun(run, o, target.Format.render))
	}
	return errors.Join(failures...)
}

func hasFormat(targets []Target, f Format) bool {
	return slices.ContainsFunc(targets, func(t Target) bool { return t.Format == f })
}

// withText adds the default text report, unless there is a text target already.
func withText(targets []Target) []Target {
	if hasFormat(targets, Text) {
		return targets
	}
	return append(slices.Clip(targets), Target{Format: Text})
}

func inWritingOrder(targets []Target) []Target {
	byStream := func(a, b Target) int { return cmp.Compare(a.stream(), b.stream()) }
	return slices.SortedStableFunc(slices.Values(targets), byStream)
}

func (t Target) writeRun(run *model.Run, o Options, render renderer) error {
	pid := cmp.Or(o.RootPID, run.Root().PID)
	return t.send(pid, o, func(o Options) (safefile.Contents, error) { return render(run, o) })
}

// write is send for a report that is rendered to memory.
func (t Target) write(pid int, o Options, render func(*bytes.Buffer, Options) error) error {
	return t.send(pid, o, func(o Options) (safefile.Contents, error) {
		return inMemory(func(out *bytes.Buffer) error { return render(out, o) })
	})
}

// send writes what render produces to the target's stream or file. pid replaces %p in the file's path.
func (t Target) send(pid int, o Options, render func(Options) (safefile.Contents, error)) error {
	switch t.stream() {
	case toStdout:
		return t.Format.wrap(writeStream(cmp.Or[io.Writer](o.Stdout, os.Stdout), o, render))
	case toStderr:
		return t.Format.wrap(writeStream(cmp.Or[io.Writer](o.Stderr, os.Stderr), o, render))
	}
	path, err := t.file(pid)
	var contents safefile.Contents
	if err == nil {
		contents, err = render(o)
	}
	if err == nil {
		err = safefile.WriteFrom(path, contents)
	}
	return t.Format.wrap(err)
}

func writeStream(w io.Writer, o Options, render func(Options) (safefile.Contents, error)) error {
	o.Colour = text.WantsColour(w)
	contents, err := render(o)
	if err != nil {
		return err
	}
	return contents(w)
}
