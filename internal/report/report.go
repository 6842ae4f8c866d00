// Package report renders a [model.Run] in each output format, and reads and merges saved JSON reports.
//
// Every string in a run is a stranger's: a name, a path or an argument may hold any bytes, and stays text in
// every format. The package is linked into the preloaded library, so its imports stay small.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"memtrack/internal/model"
)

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

// A renderer writes to memory, so that nothing of a report is seen before all of it exists.
type renderer func(out *bytes.Buffer, run *model.Run, o Options) error

var renderers = []struct {
	format Format
	render renderer
}{
	{Text, renderText},
	{JSON, renderJSON},
	{SARIF, renderSARIF},
	{JUnit, renderJUnit},
	{GitHub, renderGitHub},
	{GitLab, renderGitLab},
	{ValgrindXML, renderValgrindXML},
	{Pprof, renderPprof},
	{Folded, renderFolded},
	{HTML, renderHTML},
}

// Formats lists every format.
func Formats() []Format {
	formats := make([]Format, len(renderers))
	for i, entry := range renderers {
		formats[i] = entry.format
	}
	return formats
}

// NeedsProfile reports whether the format shows the whole heap, and not only its leaks.
func (f Format) NeedsProfile() bool { return f == Pprof || f == Folded || f == HTML }

func (f Format) renderer() (renderer, error) {
	var names []string
	for _, entry := range renderers {
		if entry.format == f {
			return entry.render, nil
		}
		names = append(names, string(entry.format))
	}
	return nil, fmt.Errorf("unknown report format %q; use one of %s", string(f), strings.Join(names, ", "))
}

// Options say what a report lists and where it goes. The zero value gives the defaults.
type Options struct {
	// Show holds the kinds to list. Nil is each format's default; empty lists none.
	Show []model.Kind
	// MaxEntries caps each list in the text report and the step summary. Zero is the default; negative is no cap.
	MaxEntries int
	// Full folds no frames and shortens no names.
	Full bool
	// GenSuppressions, if set, returns the entry that the text report prints under a listed leak.
	GenSuppressions func(model.Leak) string
	// SourceRoot is the directory that paths are relative to. If it is empty, the repository is looked for.
	SourceRoot string
	// QuietWhenClean is for the library alone: the text that nobody asked for is left out if it has no news.
	QuietWhenClean bool
	// RootPID replaces %p in a path. If it is zero, the pid of the run's first process does.
	RootPID int
	// Stdout and Stderr default to this process's.
	Stdout, Stderr io.Writer

	colour bool
}

// Write renders run to w, with a single call of its Write method. Of the github format it writes the annotations;
// [WriteAll] adds the step summary.
func Write(w io.Writer, f Format, run *model.Run, o Options) error {
	o.colour = wantsColour(w)
	data, err := render(f, run, o)
	if err != nil || len(data) == 0 {
		return err
	}
	_, err = w.Write(data)
	return err
}

func render(f Format, run *model.Run, o Options) ([]byte, error) {
	renderTo, err := f.renderer()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = renderTo(&out, run, o)
	return out.Bytes(), err
}

const defaultMaxEntries = 20

// limit returns how many of count entries a list for people may hold.
func (o Options) limit(count int) int {
	switch {
	case o.MaxEntries < 0:
		return count
	case o.MaxEntries == 0:
		return min(count, defaultMaxEntries)
	}
	return min(count, o.MaxEntries)
}
