package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
)

const howToSave = "write one with --report json=FILE"

// startSize is how much of a file is read before it must have shown itself to be a report.
const startSize = 1 << 20

var errForeign = errors.New("JSON, but not a memtrack report; " + howToSave)

// verdicts are in order of precedence.
var verdicts = []Verdict{Leaks, Error, Incomplete, Clean}

// Read reads a saved JSON report. Its errors do not name the file.
func Read(r io.Reader) (*Run, error) {
	var leaks leakList
	document, err := readDocument(r, &leaks)
	if err != nil {
		return nil, err
	}
	// Read the version first, because a later version may give the other fields new types.
	var head struct {
		Version int             `json:"version"`
		Verdict json.RawMessage `json:"verdict"`
	}
	if json.Unmarshal(document, &head) != nil || head.Version < 1 || head.Verdict == nil {
		return nil, errForeign
	}
	if head.Version > Version {
		return nil, fmt.Errorf("the report has version %d, and this memtrack reads up to %d; upgrade memtrack",
			head.Version, Version)
	}
	var run Run
	err = cmp.Or(json.Unmarshal(document, &run), leaks.damage)
	run.Leaks = leaks.list
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q cannot be a JSON %s", mistyped.Field, mistyped.Value)
	} else if err == nil {
		err = Validate(&run)
	}
	if err != nil {
		return nil, fmt.Errorf("the report is damaged: %w; write it again", err)
	}
	return &run, nil
}

// readDocument returns the one JSON value in r, less its leaks. It judges the start by itself, so a huge file of
// another kind fails quickly.
func readDocument(r io.Reader, leaks *leakList) (json.RawMessage, error) {
	const byteOrderMark = "\xef\xbb\xbf"
	start, err := io.ReadAll(io.LimitReader(r, int64(len(byteOrderMark))))
	if err != nil {
		return nil, err
	}
	r = io.MultiReader(bytes.NewReader(bytes.TrimPrefix(start, []byte(byteOrderMark))), r)
	var seen bytes.Buffer
	if isForeign(io.TeeReader(io.LimitReader(r, startSize), &seen)) && seen.Len() == startSize {
		return nil, errForeign
	}
	isObject := bytes.HasPrefix(bytes.TrimSpace(seen.Bytes()), []byte("{"))
	next := io.TeeReader(io.LimitReader(r, startSize), &seen)
	decoder := json.NewDecoder(io.MultiReader(bytes.NewReader(seen.Bytes()), next, r))
	var document json.RawMessage
	if isObject {
		document, err = leaks.takeFrom(decoder)
	} else {
		err = decoder.Decode(&document)
	}
	var syntax *json.SyntaxError
	switch {
	case errors.Is(err, io.EOF) && !isObject:
		return nil, errors.New("empty, so not a memtrack report; " + howToSave)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the report is cut short; copy or write it again")
	case errors.As(err, &syntax):
		// A decoder that reads by tokens says less, and miscounts the bytes, so we parse the start again.
		offset := decoder.InputOffset()
		if errors.As(json.NewDecoder(&seen).Decode(&document), &syntax) {
			offset = syntax.Offset
		}
		return nil, fmt.Errorf("not a memtrack JSON report (byte %d: %w); %s", offset, syntax, howToSave)
	case err != nil:
		return nil, err
	}
	// Reading the first of several reports would hide the leaks in the others.
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the first JSON value; " +
			"keep each report in a file of its own, and join them with collect merge")
	}
	return document, nil
}

// isForeign reads until it meets a field of a report, and reports whether it met none. A tool may have reordered the
// fields, so any will do but the version, which many formats have.
func isForeign(start io.Reader) bool {
	decoder := json.NewDecoder(start)
	if opening, err := decoder.Token(); opening != json.Delim('{') {
		// An array is read to the limit here. What is not JSON at all gets a better message later.
		_, _ = io.Copy(io.Discard, start)
		return !errors.As(err, new(*json.SyntaxError))
	}
	for {
		name, _ := decoder.Token()
		for field := range reflect.TypeFor[Run]().Fields() {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name && tag != "version" && tag != "-" {
				return false
			}
		}
		if decoder.Decode(new(json.RawMessage)) != nil {
			return true
		}
	}
}

// Validate checks everything in a run that the report formats rely on.
func Validate(run *Run) error {
	switch {
	case !slices.Contains(verdicts, run.Verdict):
		return fmt.Errorf("unknown verdict %q", run.Verdict)
	case run.SampleInterval == 0:
		return errors.New(`"sample_interval" is missing or 0`)
	case run.Processes == nil:
		return errors.New(`"processes" is missing`)
	case run.Leaks == nil:
		return errors.New(`"leaks" is missing`)
	}
	if err := checkProcessIDs(run); err != nil {
		return err
	}
	for _, process := range run.Processes {
		if !slices.Contains([]End{Exited, Signaled, Execed, Running}, process.End) {
			return fmt.Errorf("process %d has the unknown end %q", process.ID, process.End)
		}
	}
	for i, leak := range run.Leaks {
		if !slices.Contains(Kinds(), leak.Kind) {
			return fmt.Errorf("leak %d has the unknown kind %q", i+1, leak.Kind)
		}
		if leak.Gating && run.Verdict != Leaks {
			return fmt.Errorf("leak %d fails the run, but the verdict is %q", i+1, run.Verdict)
		}
	}
	for i, defect := range run.Defects {
		if !slices.Contains(DefectKinds(), defect.Kind) {
			return fmt.Errorf("finding %d has the unknown kind %q", i+1, defect.Kind)
		}
		if defect.Gating && run.Verdict != Leaks {
			return fmt.Errorf("finding %d fails the run, but the verdict is %q", i+1, run.Verdict)
		}
	}
	return nil
}

func checkProcessIDs(run *Run) error {
	known := make(map[int]bool, len(run.Processes))
	for _, process := range run.Processes {
		if known[process.ID] {
			return fmt.Errorf("two processes have the id %d", process.ID)
		}
		known[process.ID] = true
	}
	for _, process := range run.Processes {
		if process.Parent != nil && !known[*process.Parent] {
			return fmt.Errorf("the parent of process %d is process %d, which is not listed", process.ID, *process.Parent)
		}
	}
	for i, leak := range run.Leaks {
		if !known[leak.Process] {
			return fmt.Errorf("leak %d is in process %d, which is not listed", i+1, leak.Process)
		}
	}
	for i, defect := range run.Defects {
		if !known[defect.Process] {
			return fmt.Errorf("finding %d is in process %d, which is not listed", i+1, defect.Process)
		}
	}
	return nil
}
