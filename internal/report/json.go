package report

import (
	"bytes"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/words"
)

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
