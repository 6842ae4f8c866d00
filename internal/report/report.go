// Package report sends a [model.Run] to the user's targets, in the formats that its subpackages render.
//
// A name, a path or an argument in a run may hold any bytes, and must stay harmless text in every format. The package
// is linked into the preloaded library, so its imports must stay small.
package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/pprof"
	"memtrack/internal/report/text"
	"memtrack/internal/report/valgrind"
	"memtrack/internal/report/view"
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

// A renderer returns a report's contents. All that can fail, other than writing, has been done by then.
type renderer func(run *model.Run, o Options) (safefile.Contents, error)

// buffered renders to memory, so that no part of a report is seen before all of it exists.
func buffered(render func(*bytes.Buffer, *model.Run, Options) error) renderer {
	return func(run *model.Run, o Options) (safefile.Contents, error) {
		return inMemory(func(out *bytes.Buffer) error { return render(out, run, o) })
	}
}

func inMemory(render func(*bytes.Buffer) error) (safefile.Contents, error) {
	var out bytes.Buffer
	err := render(&out)
	return safefile.Bytes(out.Bytes()), err
}

// streamed renders while it writes. It is for the formats that have no cap on their size.
func streamed(render func(io.Writer, *model.Run, Options) error) renderer {
	// A report that fits is a single write, so that it does not mix with the output of other processes.
	const bufferSize = 1 << 20
	return func(run *model.Run, o Options) (safefile.Contents, error) {
		return func(w io.Writer) error {
			out := bufio.NewWriterSize(w, bufferSize)
			if err := render(out, run, o); err != nil {
				return err
			}
			return out.Flush()
		}, nil
	}
}

// renderers has every format, in the order in which help lists them.
var renderers = []struct {
	format Format
	render renderer
}{
	{Text, buffered(text.Run)},
	{JSON, streamed(renderJSON)},
	{SARIF, buffered(ci.SARIF)},
	{JUnit, buffered(ci.JUnit)},
	{GitHub, buffered(ci.GitHub)},
	{GitLab, buffered(ci.GitLab)},
	{ValgrindXML, streamed(valgrind.Report)},
	{Pprof, buffered(pprof.Render)},
	{Folded, buffered(pprof.Folded)},
	{HTML, buffered(renderHTML)},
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
func (f Format) render(run *model.Run, o Options) (safefile.Contents, error) {
	if at := slices.Index(Formats(), f); at >= 0 {
		return renderers[at].render(run, o)
	}
	return nil, f.check()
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
