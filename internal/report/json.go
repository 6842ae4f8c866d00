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
	// What a library or a system program has opened, mapped or started for itself is no finding.
	saved.Defects = slices.DeleteFunc(slices.Clone(run.Defects), func(d model.Defect) bool {
		return !d.Own && !d.Check().IsMisuse()
	})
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
	encoder := newLeakEncoder(margin, words.Indent)
	if len(leaks) > maxIndentedLeaks {
		encoder = newLeakEncoder("", "")
	}
	var data []byte
	for i, leak := range leaks {
		data, err = encoder.append(append(data[:0], "\n"+margin...), leak)
		if err != nil {
			return err
		}
		end := ","
		if i == len(leaks)-1 {
			end = "\n" + words.Indent
		}
		data = append(data, end...)
		if _, err := out.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// A leakEncoder gives what [words.AppendJSON] would. Frames are most of a report, so it encodes each only once.
type leakEncoder struct {
	ofLeaks, ofFrames *words.JSONAppender
	// emptyStack is the field that the frames go into. opening comes before each frame, and closing after the last.
	emptyStack       []byte
	opening, closing string
	frames           map[model.Frame][]byte
	rest             []byte
}

func newLeakEncoder(prefix, indent string) *leakEncoder {
	e := &leakEncoder{
		ofLeaks: words.NewJSONAppender(prefix, indent), ofFrames: words.NewJSONAppender(prefix+indent+indent, indent),
		emptyStack: []byte(`"stack":[]`), frames: map[model.Frame][]byte{},
	}
	if indent != "" {
		e.emptyStack, e.opening, e.closing = []byte(`"stack": []`), "\n"+prefix+indent+indent, "\n"+prefix+indent
	}
	return e
}

func (e *leakEncoder) append(data []byte, leak *model.Leak) (_ []byte, err error) {
	e.rest, err = e.ofLeaks.Append(e.rest[:0], leak.JSONWith([]model.Frame{}))
	if err != nil || len(leak.Stack) == 0 {
		return append(data, e.rest...), err
	}
	// A string cannot hold a bare quote, and no earlier field has a stack in it.
	gap := bytes.Index(e.rest, e.emptyStack) + len(e.emptyStack) - 1
	data = append(data, e.rest[:gap]...)
	for i := range leak.Stack {
		element, err := e.element(&leak.Stack[i])
		if err != nil {
			return nil, err
		}
		data = append(append(data, element...), ',')
	}
	return append(append(data[:len(data)-1], e.closing...), e.rest[gap:]...), nil
}

// element returns a frame as an element of a stack, with the space before it.
func (e *leakEncoder) element(frame *model.Frame) (element []byte, err error) {
	element = e.frames[*frame]
	if element == nil {
		element, err = e.ofFrames.Append([]byte(e.opening), frame)
		e.frames[*frame] = element
	}
	return element, err
}
