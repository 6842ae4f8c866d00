package report

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// A valgrindOutput is a document of Valgrind's XML protocol 4.
type valgrindOutput struct {
	XMLName  xml.Name       `xml:"valgrindoutput"`
	Version  int            `xml:"protocolversion"`
	Protocol string         `xml:"protocoltool"`
	Preamble []string       `xml:"preamble>line"`
	PID      int            `xml:"pid"`
	PPID     int            `xml:"ppid"`
	Tool     string         `xml:"tool"`
	Comment  string         `xml:"usercomment,omitempty"`
	ToolArgv valgrindArgv   `xml:"args>vargv"`
	Argv     valgrindArgv   `xml:"args>argv"`
	Events   []any          // Statuses, errors and a fatal signal, in the order in which they happened.
	Errors   valgrindCounts `xml:"errorcounts"`
	Used     valgrindCounts `xml:"suppcounts"`
}

type valgrindArgv struct {
	Exe  string   `xml:"exe"`
	Args []string `xml:"arg"`
}

type valgrindStatus struct {
	XMLName xml.Name `xml:"status"`
	State   string   `xml:"state"`
	Time    string   `xml:"time"`
}

type valgrindSignal struct {
	XMLName xml.Name      `xml:"fatal_signal"`
	Thread  int           `xml:"tid"`
	Number  int           `xml:"signo"`
	Name    string        `xml:"signame"`
	Stack   valgrindStack `xml:"stack"`
}

type valgrindError struct {
	XMLName     xml.Name             `xml:"error"`
	Unique      string               `xml:"unique"`
	Thread      int                  `xml:"tid"`
	Kind        string               `xml:"kind"`
	What        string               `xml:"what,omitempty"`
	Leak        *valgrindLeak        `xml:"xwhat"`
	Stack       valgrindStack        `xml:"stack"`
	Suppression *valgrindSuppression `xml:"suppression"`
}

type valgrindLeak struct {
	Text   string `xml:"text"`
	Bytes  uint64 `xml:"leakedbytes"`
	Blocks uint64 `xml:"leakedblocks"`
}

type valgrindStack struct {
	Frames []valgrindFrame `xml:"frame"`
}

type valgrindFrame struct {
	Address  string `xml:"ip"`
	Module   string `xml:"obj,omitempty"`
	Function string `xml:"fn,omitempty"`
	Dir      string `xml:"dir,omitempty"`
	File     string `xml:"file,omitempty"`
	Line     int    `xml:"line,omitempty"`
}

type valgrindSuppression struct {
	Name   string            `xml:"sname"`
	Kind   string            `xml:"skind"`
	Aux    string            `xml:"skaux,omitempty"`
	Frames []valgrindPattern `xml:"sframe"`
	Raw    struct {
		Text string `xml:",cdata"`
	} `xml:"rawtext"`
}

type valgrindPattern struct {
	Function string `xml:"fun,omitempty"`
	Module   string `xml:"obj,omitempty"`
}

type valgrindCounts struct {
	Pairs []valgrindPair `xml:"pair"`
}

type valgrindPair struct {
	Count  int    `xml:"count"`
	Unique string `xml:"unique,omitempty"`
	Name   string `xml:"name,omitempty"`
}

// valgrindKinds names each kind's error. Valgrind has none for a block that was not judged.
var valgrindKinds = map[model.Kind]string{
	model.Definite:  "Leak_DefinitelyLost",
	model.Indirect:  "Leak_IndirectlyLost",
	model.Possible:  "Leak_PossiblyLost",
	model.Reachable: "Leak_StillReachable",
	model.Unfreed:   "Leak_PossiblyLost",
}

// WriteValgrindXML writes what Valgrind's --xml=yes would for the process with that id. The errors of any others join
// its document, where Valgrind would write a file that no parser reads.
func WriteValgrindXML(w io.Writer, run *model.Run, process int, o ValgrindOptions, others ...*model.Process) error {
	p, err := findProcess(run, process)
	if err != nil {
		return err
	}
	var problems []string
	var records []lossRecord
	for _, each := range append(slices.Clip(others), p) {
		for _, reason := range whyUnchecked(run, each) {
			if problem := "leaks not checked: " + reason; !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
		records = append(records, o.records(leaksOf(run, each.ID))...)
	}
	document := newValgrindOutput(p, o.ToolArgv, problems)
	document.Comment = printable(o.UserComment)
	if run.Verdict == model.Incomplete && problems == nil {
		document.Preamble = append(document.Preamble, "INCOMPLETE: "+summarise(run).incompleteHeadline())
	}
	if p.Parent != nil {
		if parent, err := findProcess(run, *p.Parent); err == nil && parent.PID != p.PID {
			document.PPID = parent.PID
		}
	}
	for _, record := range records {
		if !o.shows(record) {
			continue
		}
		leak := document.addLeak(record, record.title(), filepath.Clean)
		if o.GenSuppressions != nil {
			leak.Suppression = suppressionElement(o.GenSuppressions(record.Leak))
		}
	}
	document.countSuppressions(records)
	var out bytes.Buffer
	if err := encodeXML(&out, document); err != nil {
		return err
	}
	_, err = w.Write(out.Bytes())
	return err
}

// renderValgrindXML puts a whole tree into one document, with the leaks that the other CI formats name.
func renderValgrindXML(out *bytes.Buffer, run *model.Run, o Options) error {
	repo := findRepository(o)
	var problems []string
	for _, f := range summarise(run).runFindings(repo) {
		problems = append(problems, f.message)
	}
	document := newValgrindOutput(rootOf(run), nil, problems)
	for _, record := range (ValgrindOptions{}).records(selectLeaks(run, o.listsInCI)) {
		title := record.title()
		if run.Sampled() {
			title += " (estimated from samples)"
		}
		document.addLeak(record, title, repo.display)
	}
	document.countSuppressions(ValgrindOptions{}.records(selectLeaks(run, func(leak *model.Leak) bool {
		return leak.Own && leak.SuppressedBy != ""
	})))
	return encodeXML(out, document)
}

// newValgrindOutput returns a document that lacks only the leaks. Each problem is an error of the kind
// ClientCheck, which every parser of the protocol knows and none takes for a leak.
func newValgrindOutput(process *model.Process, toolArgv, problems []string) *valgrindOutput {
	const noTime = "00:00:00:00.000 "
	if len(toolArgv) == 0 {
		toolArgv = []string{"memtrack"}
	}
	document := &valgrindOutput{
		Version:  4,
		Protocol: "memcheck",
		Preamble: []string{valgrindBanner, printable("Command: " + valgrindCommand(process))},
		PID:      process.PID,
		Tool:     "memcheck",
		ToolArgv: argvElement(toolArgv),
		Argv:     argvElement(argvOf(process)),
		Events:   []any{valgrindStatus{State: "RUNNING", Time: noTime}},
	}
	program := valgrindStack{[]valgrindFrame{{Address: "0x0", Module: printable(process.Exe)}}}
	for _, problem := range problems {
		unique := document.addError(&valgrindError{Kind: "ClientCheck", What: printable(problem), Stack: program}).Unique
		document.Errors.Pairs = append(document.Errors.Pairs, valgrindPair{Count: 1, Unique: unique})
	}
	if process.End == model.Signaled && process.Signal != 0 {
		document.Events = append(document.Events,
			valgrindSignal{Thread: 1, Number: process.Signal, Name: signalName(process.Signal), Stack: program})
	}
	document.Events = append(document.Events, valgrindStatus{State: "FINISHED", Time: noTime})
	return document
}

func argvElement(argv []string) valgrindArgv {
	element := valgrindArgv{Exe: printable(argv[0])}
	for _, arg := range argv[1:] {
		element.Args = append(element.Args, printable(arg))
	}
	return element
}

func (d *valgrindOutput) addError(e *valgrindError) *valgrindError {
	e.Unique, e.Thread = fmt.Sprintf("0x%x", len(d.Events)), 1
	d.Events = append(d.Events, e)
	return e
}

func (d *valgrindOutput) addLeak(record lossRecord, title string, path func(string) string) *valgrindError {
	var stack valgrindStack
	for _, frame := range record.Stack {
		element := valgrindFrame{
			Address:  fmt.Sprintf("0x%X", uint64(frame.Address)),
			Module:   printable(frame.Module),
			Function: printable(frame.Function),
		}
		if hasLine(frame) && !isHook(frame) {
			file := path(frame.File)
			element.Dir, element.File, element.Line = printable(filepath.Dir(file)), printable(filepath.Base(file)), frame.Line
		}
		stack.Frames = append(stack.Frames, element)
	}
	return d.addError(&valgrindError{
		Kind:  valgrindKinds[record.Kind],
		Leak:  &valgrindLeak{Text: title, Bytes: record.Bytes + record.IndirectBytes, Blocks: record.Blocks},
		Stack: stack,
	})
}

func (d *valgrindOutput) countSuppressions(records []lossRecord) {
	for _, use := range usedSuppressions(records) {
		d.Used.Pairs = append(d.Used.Pairs, valgrindPair{Count: use.records, Name: printable(use.name)})
	}
}

// suppressionElement takes apart a generated entry: a brace, the name, the kind, the other lines, a brace.
func suppressionElement(entry string) *valgrindSuppression {
	lines := printableLines(entry)
	element := &valgrindSuppression{Kind: "Memcheck:Leak"}
	element.Raw.Text = "\n" + strings.Join(lines, "\n") + "\n"
	for i, line := range lines {
		line = strings.TrimSpace(line)
		switch prefix, pattern, _ := strings.Cut(line, ":"); {
		case i == 1:
			element.Name = strings.Trim(line, "<>")
		case prefix == "match-leak-kinds":
			element.Aux = line
		case prefix == "fun":
			element.Frames = append(element.Frames, valgrindPattern{Function: pattern})
		case prefix == "obj":
			element.Frames = append(element.Frames, valgrindPattern{Module: pattern})
		}
	}
	return element
}

func encodeXML(out *bytes.Buffer, document any) error {
	out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return out.WriteByte('\n')
}
