package valgrind

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/ci"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// WriteXML writes what Valgrind's --xml=yes would for the last of the processes. The errors of the others go into the
// same document. Valgrind would interleave several documents in one file, which no parser reads.
func WriteXML(out io.Writer, run *model.Run, processes []*model.Process, o Options) error {
	p := processes[len(processes)-1]
	var problems []string
	var records []lossRecord
	var findings []model.Finding
	for _, each := range processes {
		for _, reason := range whyUnchecked(run, each) {
			if problem := "leaks not checked: " + reason; !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
		records = append(records, o.records(leaksOf(run, each.ID))...)
		findings = append(findings, otherErrors(run, inProcess(each.ID))...)
	}
	document := newDocument(p, o.ToolArgv, problems)
	document.Comment = words.Printable(o.UserComment)
	if run.Verdict == model.Incomplete && problems == nil {
		document.Preamble = append(document.Preamble, "INCOMPLETE: "+view.IncompleteHeadline(run))
	}
	if p.Parent != nil {
		at := slices.IndexFunc(run.Processes, func(parent model.Process) bool { return parent.ID == *p.Parent })
		if at >= 0 && run.Processes[at].PID != p.PID {
			document.PPID = run.Processes[at].PID
		}
	}
	for _, finding := range findings {
		document.addOther(finding, xmlStackOf(o.printedStack(finding.Common().Stack), filepath.Clean))
	}
	document.finish(p)
	shown := slices.DeleteFunc(slices.Clone(records), func(r lossRecord) bool { return !o.shows(r) })
	document.addLeaks(shown, func(record lossRecord) *xmlError {
		leak := leakElement(record, filepath.Clean)
		if o.GenSuppressions != nil {
			leak.Suppression = suppressionElement(o.GenSuppressions(record.Leak))
		}
		return leak
	})
	document.countSuppressions(records)
	return words.EncodeXML(out, document)
}

// Report renders the valgrind-xml format: one document for a whole tree, with the findings that the CI formats list.
func Report(out io.Writer, run *model.Run, o view.Options) error {
	repo := view.FindRepository(o.SourceRoot)
	document := newDocument(run.Root(), nil, ci.Problems(run))
	others := otherErrors(run, model.IsOpen)
	// Valgrind has no kind for some findings, but a run that only those have failed must not read as clean.
	gating := slices.DeleteFunc(run.Findings(), func(f model.Finding) bool { return !model.IsGating(f) })
	if !slices.ContainsFunc(gating, func(f model.Finding) bool { return f.Class().ValgrindKind != model.NotInValgrind }) {
		others = append(others, gating...)
	}
	for _, finding := range others {
		document.addOther(finding, xmlStackOf(finding.Common().Stack, repo.Display))
	}
	document.finish(run.Root())
	document.addLeaks(Options{}.number(view.Entries(run, o.ListsInCI)), func(record lossRecord) *xmlError {
		leak := leakElement(record, repo.Display)
		if run.Sampled() {
			leak.Leak.Text += " (estimated from samples)"
		}
		return leak
	})
	suppressed := view.Leaks(run, func(leak *model.Leak) bool { return leak.Own && leak.SuppressedBy != "" })
	document.countSuppressions(Options{}.records(suppressed))
	return words.EncodeXML(out, document)
}

const (
	noTime = "00:00:00:00.000 "
	// anyError is a kind of error that every parser of the protocol knows, and none takes for a leak.
	anyError = "ClientCheck"
)

// newDocument starts a document, with an error for each problem.
func newDocument(process *model.Process, toolArgv, problems []string) *xmlDocument {
	if len(toolArgv) == 0 {
		toolArgv = []string{"memtrack"}
	}
	document := &xmlDocument{
		Version:  4,
		Protocol: "memcheck",
		Preamble: []string{banner, words.Printable("Command: " + escapedCommand(process))},
		PID:      process.PID,
		Tool:     "memcheck",
		ToolArgv: argvElement(toolArgv),
		Argv:     argvElement(words.Argv(process)),
		Events:   []any{xmlStatus{State: "RUNNING", Time: noTime}},
	}
	for _, problem := range problems {
		document.addCounted(anyError, problem, programStack(process))
	}
	return document
}

// finish records the end of the process. Valgrind lists leaks after that, and other errors before.
func (d *xmlDocument) finish(process *model.Process) {
	if process.End == model.Signaled && process.Signal != 0 {
		name := words.Signal(process.Signal)
		d.Events = append(d.Events, xmlSignal{Thread: 1, Number: process.Signal, Name: name, Stack: programStack(process)})
	}
	d.Events = append(d.Events, xmlStatus{State: "FINISHED", Time: noTime})
}

// programStack stands in for the stack of an event that has none.
func programStack(process *model.Process) xmlStack {
	return xmlStack{[]xmlFrame{{Address: "0x0", Module: words.Printable(process.Exe)}}}
}

func argvElement(argv []string) xmlArgv {
	return xmlArgv{words.Printable(argv[0]), lists.Map(argv[1:], words.Printable)}
}

// identify makes an error the one at a position among the events.
func (e *xmlError) identify(position int) *xmlError {
	e.Unique, e.Thread = fmt.Sprintf("0x%x", position), 1
	return e
}

// addCounted adds an error that is not a leak. Those are also listed in <errorcounts>.
func (d *xmlDocument) addCounted(kind, what string, stack xmlStack) {
	added := &xmlError{Kind: kind, What: words.Printable(what), Stack: stack}
	d.Events = append(d.Events, added.identify(len(d.Events)))
	d.Errors.Pairs = append(d.Errors.Pairs, xmlPair{Count: 1, Unique: added.Unique})
}

func (d *xmlDocument) addOther(finding model.Finding, stack xmlStack) {
	kind := finding.Class().ValgrindKind
	if kind == "" || kind == model.NotInValgrind {
		kind = anyError
	}
	d.addCounted(kind, finding.Describe(model.Wording{}).Title, stack)
}

// addLeaks adds the last events. Each element is made only as it is written, because there may be very many.
func (d *xmlDocument) addLeaks(records []lossRecord, element func(lossRecord) *xmlError) {
	first := len(d.Events)
	d.Events = append(d.Events, xmlSequence(func(yield func(any) bool) {
		for i, record := range records {
			if !yield(element(record).identify(first + i)) {
				return
			}
		}
	}))
}

func leakElement(record lossRecord, path func(string) string) *xmlError {
	leak := &xmlError{
		Kind:  record.Class().ValgrindKind,
		Leak:  &xmlLeak{Text: record.title(), Bytes: record.Bytes + record.IndirectBytes, Blocks: record.Blocks},
		Stack: xmlStackOf(record.Stack, path),
	}
	for _, remark := range record.remarks() {
		leak.Aux = append(leak.Aux, xmlAux{Text: words.Printable(remark.text)})
		if remark.stack != nil {
			leak.Aux = append(leak.Aux, xmlAuxStack{Frames: xmlStackOf(remark.stack, path).Frames})
		}
	}
	return leak
}

func xmlStackOf(frames []model.Frame, path func(string) string) (stack xmlStack) {
	for _, frame := range frames {
		element := xmlFrame{
			Address:  fmt.Sprintf("0x%X", uint64(frame.Address)),
			Module:   words.Printable(frame.Module),
			Function: words.Printable(frame.Function),
		}
		if frame.HasLine() && !frame.IsHook() {
			file := path(frame.File)
			element.Dir, element.File = words.Printable(filepath.Dir(file)), words.Printable(filepath.Base(file))
			element.Line = frame.Line
		}
		stack.Frames = append(stack.Frames, element)
	}
	return stack
}

func (d *xmlDocument) countSuppressions(records []lossRecord) {
	for _, use := range usedSuppressions(records) {
		d.Used.Pairs = append(d.Used.Pairs, xmlPair{Count: use.records, Name: words.Printable(use.name)})
	}
}

// suppressionElement takes apart a generated entry: a brace, the name, the kind, the other lines, a brace.
func suppressionElement(entry string) *xmlSuppression {
	lines := words.PrintableLines(entry)
	element := &xmlSuppression{Kind: "Memcheck:Leak"}
	element.Raw.Text = "\n" + strings.Join(lines, "\n") + "\n"
	for i, line := range lines {
		line = strings.TrimSpace(line)
		switch prefix, pattern, _ := strings.Cut(line, ":"); {
		case i == 1:
			element.Name = strings.Trim(line, "<>")
		case prefix == "match-leak-kinds":
			element.Aux = line
		case prefix == "fun":
			element.Frames = append(element.Frames, xmlPattern{Function: pattern})
		case prefix == "obj":
			element.Frames = append(element.Frames, xmlPattern{Module: pattern})
		}
	}
	return element
}
