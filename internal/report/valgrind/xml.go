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
	var contexts []*context
	for _, each := range processes {
		for _, reason := range whyUnchecked(run, each) {
			if problem := "leaks not checked: " + reason; !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
		records = append(records, o.records(leaksOf(run, each.ID))...)
		contexts = append(contexts, o.contextsOf(run, each.ID)...)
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
	for _, c := range contexts {
		if !c.isSuppressed() {
			document.addCounted(o.errorElement(c.first, c.kind, c.remarks, filepath.Clean), c.title, c.count)
		}
	}
	for _, each := range processes {
		document.addHistory(o.historyOf(each), o)
	}
	document.finish(p)
	shown := slices.DeleteFunc(slices.Clone(records), func(r lossRecord) bool { return !o.shows(r) })
	document.addLeaks(shown, func(record lossRecord) *xmlError { return o.leakElement(record, filepath.Clean) })
	document.countSuppressions(usedSuppressions(records, contexts))
	return words.EncodeXML(out, document)
}

// Report renders the valgrind-xml format: one document for a whole tree, with the findings that the CI formats list.
func Report(out io.Writer, run *model.Run, o view.Options) error {
	repo := view.FindRepository(o.SourceRoot)
	document := newDocument(run.Root(), nil, ci.Problems(run))
	others := otherFindings(run, func(f model.Finding) bool { return isError(f) && model.IsOpen(f) })
	// Valgrind has no kind for some findings, but a run that only those have failed must not read as clean.
	gating := slices.DeleteFunc(run.Findings(), func(f model.Finding) bool { return !model.IsGating(f) })
	if !slices.ContainsFunc(gating, isError) {
		others = append(others, gating...)
	}
	for _, c := range lists.Map(withoutRepeats(run, others), newContext) {
		document.addCounted(Options{}.errorElement(c.first, c.kind, c.remarks, repo.Display), c.title, c.count)
	}
	document.finish(run.Root())
	document.addLeaks(Options{}.number(view.Entries(run, o.ListsInCI)), func(record lossRecord) *xmlError {
		leak := Options{}.leakElement(record, repo.Display)
		if run.Sampled() {
			leak.Leak.Text += " (estimated from samples)"
		}
		return leak
	})
	suppressed := view.Leaks(run, func(leak *model.Leak) bool { return leak.Own && leak.SuppressedBy != "" })
	hushed := otherFindings(run, func(f model.Finding) bool {
		return isError(f) && f.Common().Own && f.Common().SuppressedBy != ""
	})
	document.countSuppressions(usedSuppressions(Options{}.records(suppressed), lists.Map(hushed, newContext)))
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
		document.addCounted(&xmlError{Thread: 1, Kind: anyError, Stack: programStack(process)}, problem, 1)
	}
	return document
}

// finish records the end of the process. Valgrind lists leaks after that, and other errors before.
func (d *xmlDocument) finish(process *model.Process) {
	if process.End == model.Signaled && process.Signal != 0 {
		name := model.SignalName(process.Signal)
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
	e.Unique = fmt.Sprintf("0x%x", position)
	return e
}

// addCounted adds an error that is not a leak. Those are also listed in <errorcounts>.
func (d *xmlDocument) addCounted(added *xmlError, what string, count uint64) {
	added.What = words.Printable(what)
	d.Events = append(d.Events, added.identify(len(d.Events)))
	d.Errors.Pairs = append(d.Errors.Pairs, xmlPair{Count: count, Unique: added.Unique})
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

func (o Options) leakElement(record lossRecord, path func(string) string) *xmlError {
	leak := o.errorElement(&record.Leak, record.Class().ValgrindKind, record.remarks(), path)
	leak.Leak = &xmlLeak{Text: record.title(), Bytes: record.Bytes + record.IndirectBytes, Blocks: record.Blocks}
	return leak
}

// errorElement has what leaks and other errors have in common.
func (o Options) errorElement(f model.Finding, kind string, remarks []remark, path func(string) string) *xmlError {
	element := &xmlError{Thread: threadOf(f), Kind: kind, Stack: xmlStackOf(o.printedStack(stackOf(f)), path)}
	for _, remark := range remarks {
		element.Aux = append(element.Aux, newAux(words.Printable(remark.text)))
		if remark.stack != nil {
			element.Aux = append(element.Aux, xmlAuxStack{Frames: xmlStackOf(o.printedStack(remark.stack), path).Frames})
		}
	}
	if entry := o.suppression(f); entry != "" {
		element.Suppression = suppressionElement(entry)
	}
	return element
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

func (d *xmlDocument) countSuppressions(uses []suppressionUse) {
	for _, use := range uses {
		d.Used.Pairs = append(d.Used.Pairs, xmlPair{Count: use.count, Name: words.Printable(use.name)})
	}
}

// suppressionElement takes apart a generated entry: a brace, the name, the kind, the other lines, a brace.
func suppressionElement(entry string) *xmlSuppression {
	lines := words.PrintableLines(entry)
	element := &xmlSuppression{}
	element.Raw.Text = "\n" + strings.Join(lines, "\n") + "\n"
	for i, line := range lines {
		line = strings.TrimSpace(line)
		switch prefix, pattern, _ := strings.Cut(line, ":"); {
		case i == 1:
			element.Name = strings.Trim(line, "<>")
		case i == 2:
			element.Kind = line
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
