// Package report sends a [model.Run] to the user's targets, in the formats that its subpackages render.
//
// A name, a path or an argument in a run may hold any bytes, and must stay harmless text in every format. The package
// is linked into the preloaded library, so its imports must stay small.
package report

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/pprof"
	"memtrack/internal/report/text"
	"memtrack/internal/report/valgrind"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Options say what a report lists and where it goes.
type Options = view.Options

// A Format is the name of a report format, as --report takes it.
type Format string

// The formats.
const (
	Text        Format = "text"
	JSON        Format = "json"
	SARIF       Format = "sarif"
	JUnit       Format = "junit"
	GitHub      Format = "github"
	GitLab      Format = "gitlab"
	ValgrindXML Format = "valgrind-xml"
	Pprof       Format = "pprof"
	Folded      Format = "folded"
	HTML        Format = "html"
)

// A renderer writes to memory, so that no part of a report is seen before all of it exists.
type renderer func(out *bytes.Buffer, run *model.Run, o Options) error

// renderers has every format, in the order in which help lists them.
var renderers = []struct {
	format Format
	render renderer
}{
	{Text, text.Run},
	{JSON, renderJSON},
	{SARIF, ci.SARIF},
	{JUnit, ci.JUnit},
	{GitHub, ci.GitHub},
	{GitLab, ci.GitLab},
	{ValgrindXML, valgrind.Report},
	{Pprof, pprof.Render},
	{Folded, pprof.Folded},
	{HTML, renderHTML},
}

// Formats lists every format.
func Formats() (formats []Format) {
	for _, entry := range renderers {
		formats = append(formats, entry.format)
	}
	return formats
}

// NeedsProfile reports whether the format shows the whole heap, and not only its leaks.
func (f Format) NeedsProfile() bool { return f == Pprof || f == Folded || f == HTML }

func (f Format) check() error {
	if slices.Contains(Formats(), f) {
		return nil
	}
	names := lists.Strings(Formats())
	return fmt.Errorf("unknown report format %q; use one of %s", string(f), strings.Join(names, ", "))
}

// render is the format's renderer.
func (f Format) render(out *bytes.Buffer, run *model.Run, o Options) error {
	if at := slices.Index(Formats(), f); at >= 0 {
		return renderers[at].render(out, run, o)
	}
	return f.check()
}

// wrap adds the format's name to an error, unless that is nil.
func (f Format) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s report: %w", f, err)
}

var errNoHTML = errors.New("the library alone cannot write html; " +
	"keep a recording with MEMTRACK_RECORD=FILE (--record), and then run `collect report FILE --report html=PAGE`")

func renderHTML(out *bytes.Buffer, run *model.Run, o Options) error {
	if o.HTML == nil {
		return errNoHTML
	}
	return o.HTML(out, run, o)
}

func renderJSON(out *bytes.Buffer, run *model.Run, o Options) error {
	// Lists are never null, so that a script can loop over them without a test.
	saved := *run
	saved.Version = model.Version
	saved.Processes = append([]model.Process{}, run.Processes...)
	for i := range saved.Processes {
		saved.Processes[i].Argv = lists.NotNil(saved.Processes[i].Argv)
	}
	saved.Leaks = make([]model.Leak, 0, len(run.Leaks))
	for _, leak := range run.Leaks {
		if o.Shows(&leak, model.Definite, model.Indirect, model.Possible, model.Unfreed) {
			leak.Stack = lists.NotNil(leak.Stack)
			saved.Leaks = append(saved.Leaks, leak)
		}
	}
	saved.UnmetBaseline = slices.Clone(run.UnmetBaseline)
	for i := range saved.UnmetBaseline {
		saved.UnmetBaseline[i].Functions = lists.NotNil(saved.UnmetBaseline[i].Functions)
	}
	return words.EncodeJSON(out, saved)
}
