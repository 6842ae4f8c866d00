package report

import (
	"bytes"
	"io"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// maxIndentedLeaks is more than anyone reads. Beyond it each leak is one line, which halves the size of the file.
const maxIndentedLeaks = 1000

// renderJSON encodes the leaks one at a time, into the gap that an empty list leaves in the rest of the report.
func renderJSON(out io.Writer, run *model.Run, o Options) error {
	// A string cannot hold a line break, so only the top-level field matches.
	const opening = "\n" + words.Indent + `"leaks": [`
	rest, err := words.AppendJSON(nil, withoutLeaks(run), "", words.Indent)
	if err != nil {
		return err
	}
	gap := bytes.Index(rest, []byte(opening)) + len(opening)
	if _, err := out.Write(rest[:gap]); err != nil {
		return err
	}
	isShown := func(leak *model.Leak) bool {
		return o.Shows(leak, model.Definite, model.Indirect, model.Possible, model.Unfreed)
	}
	if err := writeLeaks(out, view.Leaks(run, isShown)); err != nil {
		return err
	}
	_, err = out.Write(append(rest[gap:], '\n'))
	return err
}

// withoutLeaks makes no list null, so that a script can loop over one without a test.
func withoutLeaks(run *model.Run) model.Run {
	saved := *run
	saved.Version, saved.Leaks = model.Version, []model.Leak{}
	saved.Processes = append([]model.Process{}, run.Processes...)
	for i := range saved.Processes {
		saved.Processes[i].Argv = lists.NotNil(saved.Processes[i].Argv)
	}
	saved.UnmetBaseline = slices.Clone(run.UnmetBaseline)
	for i := range saved.UnmetBaseline {
		saved.UnmetBaseline[i].Functions = lists.NotNil(saved.UnmetBaseline[i].Functions)
	}
	return saved
}

// writeLeaks writes what lies between the brackets of the list.
func writeLeaks(out io.Writer, leaks []*model.Leak) (err error) {
	const margin = words.Indent + words.Indent
	prefix, indent := margin, words.Indent
	if len(leaks) > maxIndentedLeaks {
		prefix, indent = "", ""
	}
	var data []byte
	for i, original := range leaks {
		leak := *original
		leak.Stack = lists.NotNil(leak.Stack)
		data, err = words.AppendJSON(append(data[:0], "\n"+margin...), &leak, prefix, indent)
		if err != nil {
			return err
		}
		end := ","
		if i == len(leaks)-1 {
			end = "\n" + words.Indent
		}
		if _, err := out.Write(append(data, end...)); err != nil {
			return err
		}
	}
	return nil
}
