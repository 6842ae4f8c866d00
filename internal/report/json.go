package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"memtrack/internal/model"
)

func renderJSON(out *bytes.Buffer, run *model.Run, o Options) error {
	// Lists are never null, so that a script can loop over them without a test.
	saved := *run
	saved.Version = model.Version
	saved.Processes = append([]model.Process{}, run.Processes...)
	for i := range saved.Processes {
		saved.Processes[i].Argv = notNil(saved.Processes[i].Argv)
	}
	saved.Leaks = make([]model.Leak, 0, len(run.Leaks))
	for _, leak := range run.Leaks {
		if o.shows(&leak, model.Definite, model.Indirect, model.Possible, model.Unfreed) {
			leak.Stack = notNil(leak.Stack)
			saved.Leaks = append(saved.Leaks, leak)
		}
	}
	saved.UnmetBaseline = slices.Clone(run.UnmetBaseline)
	for i := range saved.UnmetBaseline {
		saved.UnmetBaseline[i].Functions = notNil(saved.UnmetBaseline[i].Functions)
	}
	return encodeJSON(out, saved)
}

func notNil[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// encodeJSON writes value, indented. It also escapes the control characters that JSON allows but terminals obey,
// and the marker of a command to GitHub's runner, since stdout is often one or the other.
func encodeJSON(out *bytes.Buffer, value any) error {
	var plain bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	rest := bytes.ReplaceAll(plain.Bytes(), []byte(runnerMarker), []byte(`##\u005b`))
	for {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r != '\n' && isControl(r) })
		if at < 0 {
			out.Write(rest)
			return nil
		}
		r, size := utf8.DecodeRune(rest[at:])
		out.Write(rest[:at])
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(out, `\u%04x`, unit)
		}
		rest = rest[at+size:]
	}
}
