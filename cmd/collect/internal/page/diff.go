// Package page writes the html report: one file that holds its data, its style and its scripts, and works offline.
package page

import (
	"errors"
	"io"

	"memtrack/internal/model"
	"memtrack/internal/report"
)

// Diff writes the page that compares two runs.
func Diff(_ io.Writer, _, _ *model.Run, _ report.Options) error { return errors.ErrUnsupported }
