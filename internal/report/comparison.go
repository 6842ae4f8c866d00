package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model/diff"
	"memtrack/internal/report/pprof"
	"memtrack/internal/report/text"
	"memtrack/internal/report/words"
)

// CheckComparison is [Check] for the formats of a comparison.
func CheckComparison(targets []Target) error {
	for _, target := range targets {
		if !slices.Contains([]Format{Text, JSON, Folded, HTML}, target.Format) {
			return fmt.Errorf("a diff has no %s format; use text, json, folded or html", target.Format)
		}
	}
	return checkTargets(targets, true)
}

// WriteComparison is [WriteAll] for a comparison. The caller renders html.
func WriteComparison(targets []Target, c *diff.Comparison, html func(io.Writer, Options) error, o Options) error {
	var failures []error
	for _, target := range inWritingOrder(withText(lists.Distinct(targets))) {
		failures = append(failures, target.write(c.New.Run.Root().PID, o, func(out *bytes.Buffer, o Options) error {
			switch target.Format {
			case JSON:
				return words.EncodeJSON(out, c)
			case HTML:
				return html(out, o)
			case Folded:
				pprof.FoldedComparison(out, c)
			default:
				text.Comparison(out, c, o)
			}
			return nil
		}))
	}
	return errors.Join(failures...)
}
