// Package view holds what the formats for people have in common: the options, the headline, the grouping of leaks into
// entries, the layout of a stack, and the paths of source files.
package view

import (
	"io"
	"slices"

	"memtrack/internal/model"
)

// Options say what a report lists and where it goes. The zero value gives the defaults.
type Options struct {
	// Show holds the kinds of leak to list. Nil is each format's default; empty lists none.
	Show []model.Kind
	// ShowChecks holds the checks whose defects are all listed.
	ShowChecks []model.Check
	// ShowAbandoned lists the leaks that are [model.AbandonedByTest].
	ShowAbandoned bool
	// MaxEntries caps each list in the text report and the step summary. Zero is the default; negative is no cap.
	MaxEntries int
	// Full turns off the folding of frames and the shortening of names.
	Full bool
	// GenSuppressions, if set, returns the entry that the text report prints under a listed leak or defect.
	GenSuppressions func(model.Finding) string
	// SourceRoot is the directory that paths are relative to. If it is empty, the repository is searched for.
	SourceRoot string
	// QuietWhenClean is set under a bare LD_PRELOAD. The default text report is then left out if it has no news.
	QuietWhenClean bool
	// NoRerun is set if memtrack did not start the command, or it has not ended. --explain is then not offered.
	NoRerun bool
	// RootPID replaces %p in a path. If it is zero, the pid of the run's first process does.
	RootPID int
	// Stdout and Stderr default to this process's.
	Stdout, Stderr io.Writer
	// HTML writes the html format. It is nil in the library, because every program would otherwise map the page.
	HTML func(io.Writer, *model.Run, Options) error
	// Colour is set for each destination by package report.
	Colour bool
}

// Limit returns how many of count entries a list may show.
func (o Options) Limit(count int) int { return o.LimitOr(count, 20) }

// LimitOr is Limit for a list that has a default cap of its own.
func (o Options) LimitOr(count, byDefault int) int {
	switch {
	case o.MaxEntries < 0:
		return count
	case o.MaxEntries == 0:
		return min(count, byDefault)
	}
	return min(count, o.MaxEntries)
}

// Shows reports whether a leak is of a kind to list. Without --show, failing leaks and the default kinds are.
func (o Options) Shows(leak *model.Leak, defaults ...model.Kind) bool {
	if o.Show != nil {
		return slices.Contains(o.Show, leak.Kind)
	}
	return leak.Gating || slices.Contains(defaults, leak.Kind)
}

// ListsInText reports whether the text report lists such a leak. [Summary.Lists] also asks whose it is.
func (o Options) ListsInText(leak *model.Leak) bool {
	if leak.IsAbandoned() {
		return o.ShowAbandoned
	}
	return model.IsOpen(leak) && o.Shows(leak, model.Definite, model.Indirect, model.Unfreed)
}

// ListsInCI reports whether the CI formats list a leak. They list every failing leak, whatever --show says, because a
// report that lacks one could read as a pass.
func (o Options) ListsInCI(leak *model.Leak) bool {
	return leak.Gating || model.IsOpen(leak) && o.Shows(leak, model.Definite, model.Indirect)
}
