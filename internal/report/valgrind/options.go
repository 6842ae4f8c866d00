// Package valgrind renders a run as Valgrind's Memcheck would, for the tools that parse its log or its XML.
package valgrind

import "memtrack/internal/model"

// A LeakCheck is a value of Valgrind's --leak-check.
type LeakCheck int

// The levels of --leak-check. Only LeakCheckFull prints loss records and counts them as errors.
const (
	LeakCheckSummary LeakCheck = iota
	LeakCheckNo
	LeakCheckFull
)

// A LeakResolution is a value of --leak-resolution: how many frames two leaks must share to be one record.
type LeakResolution int

// The values of --leak-resolution.
const (
	ResolutionHigh LeakResolution = 0 // All of them.
	ResolutionLow  LeakResolution = 2
	ResolutionMed  LeakResolution = 4
)

// A TrackFDs is a value of --track-fds.
type TrackFDs int

// The values of --track-fds.
const (
	TrackNone   TrackFDs = iota
	TrackOthers          // All but the standard streams.
	TrackAll
)

// Options are the flags of Valgrind's that shape its output. Start from [DefaultOptions].
type Options struct {
	// LeakCheck should be LeakCheckFull for XML, as --xml=yes makes it.
	LeakCheck LeakCheck
	// ShowKinds is --show-leak-kinds, and ErrorKinds --errors-for-leak-kinds. Empty is none.
	ShowKinds, ErrorKinds []model.Kind
	// Quiet is -q: no banner and no summaries.
	Quiet bool
	// NumCallers is --num-callers. Zero keeps every frame.
	NumCallers int
	Resolution LeakResolution
	// GenSuppressions, if set, returns the entry for a shown record or error, in Valgrind's grammar.
	GenSuppressions func(model.Finding) string
	// ListErrors is -s: the text ends with each error's count, and the suppressions that were used.
	ListErrors bool
	TrackFDs   TrackFDs
	// DescriptorErrors makes open descriptors errors, as they are from Valgrind 3.23.
	DescriptorErrors bool
	// Histories has what client requests have logged, by [model.Process.Image].
	Histories map[uint64]*History
	// ToolArgv is the stand-in's own path and flags, for the XML.
	ToolArgv []string
	// UserComment is --xml-user-comment.
	UserComment string
	// Mangled is --demangle=no.
	Mangled bool
	// FullPathAfter holds the values of --fullpath-after. With none, the text has no directories.
	FullPathAfter []string
	// BeginMarker and EndMarker are --error-markers.
	BeginMarker, EndMarker string
}

// DefaultOptions returns what Valgrind does when given no flags.
func DefaultOptions() Options {
	return Options{
		ShowKinds:  []model.Kind{model.Definite, model.Possible},
		ErrorKinds: []model.Kind{model.Definite, model.Possible},
		NumCallers: 12,
	}
}
