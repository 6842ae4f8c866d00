package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model/diff"
)

// CheckComparison is [CheckAll] for the formats of a comparison.
func CheckComparison(targets []Target) error {
	for _, target := range targets {
		if !slices.Contains([]Format{Text, JSON, Folded, HTML}, target.Format) {
			return fmt.Errorf("a diff has no %s format; use text, json, folded or html", target.Format)
		}
	}
	return CheckAll(targets)
}

// WriteComparison is [WriteAll] for a comparison. The caller renders html.
func WriteComparison(targets []Target, c *diff.Comparison, html func(io.Writer, Options) error, o Options) error {
	targets = distinct(targets)
	if !slices.ContainsFunc(targets, func(t Target) bool { return t.Format == Text }) {
		targets = append(targets, Target{Format: Text})
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(a.stream(), b.stream()) })
	var failures []error
	for _, target := range targets {
		failures = append(failures, target.blame(target.writeComparison(c, html, o)))
	}
	return errors.Join(failures...)
}

func (t Target) writeComparison(c *diff.Comparison, html func(io.Writer, Options) error, o Options) (err error) {
	stream := map[stream]io.Writer{toStdout: orFile(o.Stdout, os.Stdout), toStderr: orFile(o.Stderr, os.Stderr)}[t.stream()]
	o.colour = wantsColour(stream)
	var out bytes.Buffer
	switch t.Format {
	case JSON:
		err = encodeJSON(&out, c)
	case Folded:
		foldComparison(&out, c)
	case HTML:
		err = html(&out, o)
	default:
		(&comparisonText{textReport{out: &out, options: o, repo: findRepository(o)}, c}).render()
	}
	if err != nil {
		return err
	}
	if stream != nil {
		_, err = out.WriteTo(stream)
		return err
	}
	path, err := t.file(rootOf(c.New.Run).PID)
	if err != nil {
		return err
	}
	return safefile.Write(path, out.Bytes())
}

// foldComparison writes the two columns that flamegraph.pl draws as a differential graph.
func foldComparison(out *bytes.Buffer, c *diff.Comparison) {
	byProgram := hasSeveralPrograms(c.Old.Run) || hasSeveralPrograms(c.New.Run)
	before, after := fold(c.Old.Run, !c.LeaksOnly, byProgram), fold(c.New.Run, !c.LeaksOnly, byProgram)
	stacks := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(stacks)
	for _, stack := range slices.Compact(stacks) {
		fmt.Fprintf(out, "%s %d %d\n", stack, before[stack], after[stack])
	}
}
