package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/text"
	"memtrack/internal/report/words"
)

// WriteWhy writes the answer of `collect why`.
func WriteWhy(targets []Target, run *model.Run, o Options) error {
	o.Show = model.Kinds()
	return writeAnswer(targets, run, o, buffered(text.Why))
}

// WriteInventory writes the answer of `collect inventory`.
func WriteInventory(targets []Target, run *model.Run, o Options) error {
	return writeAnswer(targets, run, o, buffered(text.Inventory))
}

// writeAnswer writes the answer to a question about a running process, with renderText in place of the text report.
func writeAnswer(targets []Target, run *model.Run, o Options, renderText renderer) error {
	var failures []error
	for _, target := range answerTargets(targets) {
		failures = append(failures, target.writeRun(run, o, target.rendererOr(renderText)))
	}
	return errors.Join(failures...)
}

// answerTargets applies the defaults for an answer: text if no format is asked for, and stdout if there is no path.
func answerTargets(asked []Target) []Target {
	if len(asked) == 0 {
		asked = []Target{{Format: Text}}
	}
	return lists.Map(asked, func(t Target) Target { return Target{t.Format, cmp.Or(t.Path, "-")} })
}

// rendererOr returns the renderer of the target's format, or renderText if that format is text.
func (t Target) rendererOr(renderText renderer) renderer {
	if t.Format == Text {
		return renderText
	}
	return t.Format.render
}

// WriteSnapshot writes the answer of `collect snapshot`. There is always a text report. By default it goes to stdout,
// unless another report does.
func WriteSnapshot(targets []Target, run *model.Run, o Options) error {
	o.ShowChecks = append(slices.Clip(o.ShowChecks), model.CheckDescriptors)
	stdoutIsTaken := slices.ContainsFunc(targets, func(t Target) bool { return t.stream() == toStdout })
	var failures []error
	for _, target := range inWritingOrder(withText(targets)) {
		if target == (Target{Format: Text}) && !stdoutIsTaken {
			target.Path = "-"
		}
		if target.Format == GitHub {
			failures = append(failures, GitHub.wrap(ci.AppendStepSummary(run, o)))
		}
		failures = append(failures, target.writeRun(run, o, target.rendererOr(buffered(text.Snapshot))))
	}
	return errors.Join(failures...)
}

// CheckPlaceTargets is [Check] for the answer of `collect whatis`.
func CheckPlaceTargets(targets []Target) error {
	for _, target := range targets {
		if target.Format != Text && target.Format != JSON {
			return fmt.Errorf("whatis has no %s report; ask for text or json", target.Format)
		}
	}
	return Check(targets, Options{})
}

// WritePlace writes the answer of `collect whatis`.
func WritePlace(targets []Target, place *model.Place, o Options) error {
	var failures []error
	for _, target := range answerTargets(targets) {
		failures = append(failures, target.write(place.PID, o, func(out *bytes.Buffer, o Options) error {
			if target.Format == Text {
				text.Place(out, place, o)
				return nil
			}
			return words.EncodeJSON(out, struct {
				Version int `json:"version"`
				*model.Place
			}{model.Version, place})
		}))
	}
	return errors.Join(failures...)
}
