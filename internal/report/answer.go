package report

import (
	"errors"
	"os"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

// An answerText words the answer to one question about a running process, in place of the text report.
type answerText func(*model.Run, Options) []byte

// writeAnswer writes the targets and no more, or the text if there are none. Text with no path goes to stdout.
func writeAnswer(targets []Target, run *model.Run, o Options, text answerText) error {
	if len(targets) == 0 {
		targets = []Target{{Format: Text}}
	}
	var failures []error
	for _, target := range targets {
		if target.Format == Text {
			failures = append(failures, target.blame(target.writeAnswerText(run, o, text)))
		} else {
			failures = append(failures, target.blame(target.write(run, o)))
		}
	}
	return errors.Join(failures...)
}

func (t Target) writeAnswerText(run *model.Run, o Options, text answerText) error {
	if t.stream() == toFile {
		path, err := t.file(rootOf(run).PID)
		if err != nil {
			return err
		}
		return safefile.Write(path, text(run, o))
	}
	w := orFile(o.Stdout, os.Stdout)
	if t.Path != "" && t.stream() == toStderr {
		w = orFile(o.Stderr, os.Stderr)
	}
	o.colour = wantsColour(w)
	_, err := w.Write(text(run, o))
	return err
}
