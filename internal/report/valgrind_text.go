package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
)

// WriteValgrindText writes what Valgrind would log for the process with that id, with a single call of w's Write.
// A process that could not be checked says so, even under Quiet, and never gets a summary of 0 errors.
func WriteValgrindText(w io.Writer, run *model.Run, process int, o ValgrindOptions) error {
	p, err := findProcess(run, process)
	if err != nil {
		return err
	}
	log := valgrindLog{process: p, options: o, records: o.records(leaksOf(run, process))}
	if !o.Quiet {
		log.line("%s", valgrindBanner)
		log.line("Command: %s", valgrindCommand(p))
		log.line("")
	}
	unchecked := whyUnchecked(run, p)
	if p.End != model.Execed && p.Fault == "" {
		log.findings()
	}
	log.out.WriteString(ValgrindProblems(run, p))
	if run.Verdict == model.Incomplete && unchecked == nil {
		log.line("INCOMPLETE: %s", summarise(run).incompleteHeadline())
	}
	if errors, _ := o.countErrors(log.records); p.End != model.Execed && (unchecked == nil || errors > 0) {
		log.errorSummary()
	}
	if log.out.Len() > 0 {
		_, err = w.Write(log.out.Bytes())
	}
	return err
}

// ValgrindProblems returns the lines that say why a process was not checked, if it was not.
func ValgrindProblems(run *model.Run, process *model.Process) string {
	return prefixedLines(process.PID, "LEAKS NOT CHECKED: ", whyUnchecked(run, process))
}

// ValgrindNotes returns remarks of memtrack's own as lines of a log.
func ValgrindNotes(pid int, notes []string) string { return prefixedLines(pid, "memtrack: ", notes) }

func prefixedLines(pid int, prefix string, texts []string) string {
	log := valgrindLog{process: &model.Process{PID: pid}}
	for _, text := range texts {
		log.line("%s%s", prefix, text)
	}
	return log.out.String()
}

type valgrindLog struct {
	out     bytes.Buffer
	process *model.Process
	options ValgrindOptions
	records []lossRecord
}

func (l *valgrindLog) line(format string, args ...any) {
	fmt.Fprintf(&l.out, "==%d== %s\n", l.process.PID, printable(fmt.Sprintf(format, args...)))
}

func valgrindCommand(process *model.Process) string {
	escape := strings.NewReplacer(" ", `\ `, "<", `\<`, ">", `\>`, `\`, `\\`)
	var words []string
	for _, word := range argvOf(process) {
		words = append(words, escape.Replace(word))
	}
	return strings.Join(words, " ")
}

func argvOf(process *model.Process) []string {
	if len(process.Argv) == 0 {
		return []string{process.Exe}
	}
	return process.Argv
}

func signalName(signal int) string {
	return cmp.Or(unix.SignalName(syscall.Signal(signal)), fmt.Sprintf("SIG%d", signal))
}

func (l *valgrindLog) findings() {
	p, o := l.process, l.options
	if p.End == model.Signaled && p.Signal != 0 && !o.Quiet {
		l.line("")
		l.line("Process terminating with default action of signal %d (%s)", p.Signal, signalName(p.Signal))
	}
	if !o.Quiet {
		l.line("")
		l.line("HEAP SUMMARY:")
		l.line("    in use at exit: %s bytes in %s blocks", commas(p.LiveBytes), commas(p.LiveBlocks))
		l.line("  total heap usage: %s allocs, %s frees, %s bytes allocated", commas(p.Allocations), commas(p.Frees), commas(p.AllocatedBytes))
		l.line("")
	}
	for _, record := range l.records {
		if o.shows(record) {
			l.record(record)
		}
	}
}

func (l *valgrindLog) record(record lossRecord) {
	l.marker(l.options.BeginMarker)
	l.line("%s", record.title())
	word := "at"
	for _, frame := range record.Stack {
		where := ""
		if hasLine(frame) && !isHook(frame) {
			where = fmt.Sprintf(" (%s:%d)", l.options.sourcePath(frame.File), frame.Line)
		} else if frame.Module != "" {
			where = " (in " + frame.Module + ")"
		}
		l.line("   %s 0x%X: %s%s", word, uint64(frame.Address), cmp.Or(frame.Function, unknownFunction), where)
		word = "by"
	}
	l.line("")
	l.marker(l.options.EndMarker)
	if generate := l.options.GenSuppressions; generate != nil {
		l.out.WriteString(strings.Join(printableLines(generate(record.Leak)), "\n") + "\n")
	}
}

func (l *valgrindLog) marker(text string) {
	if text != "" {
		l.line("%s", text)
	}
}

func (o ValgrindOptions) sourcePath(file string) string {
	if o.FullPathAfter == nil {
		return filepath.Base(file)
	}
	for _, part := range o.FullPathAfter {
		if _, rest, found := strings.Cut(file, part); found && part != "" {
			return rest
		}
	}
	return file
}

func (l *valgrindLog) leakSummary() {
	const suppressed = model.Kind("suppressed")
	bytes, blocks := make(map[model.Kind]uint64), make(map[model.Kind]uint64)
	for _, record := range l.records {
		kind := record.Kind
		if record.SuppressedBy != "" {
			kind = suppressed
		}
		bytes[kind] += record.Bytes
		blocks[kind] += record.Blocks
	}
	if !slices.ContainsFunc(l.records, func(r lossRecord) bool { return r.Kind == model.Reachable }) {
		bytes[model.Reachable], blocks[model.Reachable] = l.process.ReachableBytes, l.process.ReachableBlocks
	}
	total := func(name string, kind model.Kind) {
		l.line("%18s: %s bytes in %s blocks", name, commas(bytes[kind]), commas(blocks[kind]))
	}
	l.line("LEAK SUMMARY:")
	for _, kind := range model.Kinds() {
		if kind != model.Unfreed || blocks[kind] > 0 {
			total(kindWords(kind), kind)
		}
	}
	total("suppressed", suppressed)
	switch {
	case l.options.LeakCheck != LeakCheckFull:
		if blocks[model.Definite]+blocks[model.Indirect]+blocks[model.Possible]+blocks[model.Reachable] > 0 {
			l.line("Rerun with --leak-check=full to see details of leaked memory")
		}
	case blocks[model.Reachable] > 0 && !slices.Contains(l.options.ShowKinds, model.Reachable):
		l.line("Reachable blocks (those to which a pointer was found) are not shown.")
		l.line("To see them, rerun with: --leak-check=full --show-leak-kinds=all")
	}
}

func (l *valgrindLog) errorSummary() {
	o := l.options
	if !o.Quiet {
		switch {
		case l.process.LiveBlocks == 0 && l.records == nil:
			l.line("All heap blocks were freed -- no leaks are possible")
		case o.LeakCheck == LeakCheckNo:
			l.line("For a detailed leak analysis, rerun with: --leak-check=full")
		default:
			l.leakSummary()
		}
		l.line("")
		if !o.ListSuppressions {
			l.line("For lists of detected and suppressed errors, rerun with: -s")
		}
	}
	errors, suppressed := o.countErrors(l.records)
	total := func() {
		l.line("ERROR SUMMARY: %d errors from %[1]d contexts (suppressed: %d from %[2]d)", errors, suppressed)
	}
	if !o.Quiet || o.ListSuppressions {
		total()
	}
	if uses := usedSuppressions(l.records); o.ListSuppressions && o.LeakCheck != LeakCheckNo && uses != nil {
		fmt.Fprintf(&l.out, "--%d-- \n", l.process.PID)
		for _, use := range uses {
			fmt.Fprintf(&l.out, "--%d-- used_suppression: %6d %s suppressed: %s bytes in %s blocks\n",
				l.process.PID, use.records, printable(use.name), commas(use.bytes), commas(use.blocks))
		}
		l.line("")
		total()
	}
}
