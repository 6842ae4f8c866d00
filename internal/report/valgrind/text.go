package valgrind

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// Text returns what Valgrind would log for one of the run's processes.
// A process that could not be checked says so, even under Quiet, and never gets a summary of 0 errors.
func Text(run *model.Run, p *model.Process, o Options) string {
	log := textLog{process: p, options: o, records: o.records(leaksOf(run, p.ID)), thread: 1}
	log.contexts = o.contextsOf(run, p.ID)
	if !o.Quiet {
		log.line("%s", banner)
		log.line("Command: %s", escapedCommand(p))
		log.line("")
	}
	unchecked := whyUnchecked(run, p)
	for _, c := range log.shownContexts() {
		log.context(c)
	}
	log.history()
	if p.End != model.Execed && p.Fault == "" {
		log.ending(run)
	}
	log.out.WriteString(Problems(run, p))
	if run.Verdict == model.Incomplete && unchecked == nil {
		log.line("INCOMPLETE: %s", view.IncompleteHeadline(run))
	}
	open, _ := o.countErrors(log.records, log.contexts, o.historyOf(p))
	if open.errors > 0 || p.End != model.Execed && unchecked == nil {
		log.errorSummary()
	}
	return log.out.String()
}

// Problems returns the lines that say why a process was not checked, if it was not.
func Problems(run *model.Run, process *model.Process) string {
	return prefixedLines(process.PID, "LEAKS NOT CHECKED: ", whyUnchecked(run, process))
}

// Notes returns memtrack's own remarks as lines of a log.
func Notes(pid int, notes []string) string { return prefixedLines(pid, "memtrack: ", notes) }

func prefixedLines(pid int, prefix string, texts []string) string {
	log := textLog{process: &model.Process{PID: pid}}
	for _, text := range texts {
		log.line("%s%s", prefix, text)
	}
	return log.out.String()
}

// A textLog is the log of one process.
type textLog struct {
	out      bytes.Buffer
	process  *model.Process
	options  Options
	records  []lossRecord
	contexts []*context
	// thread is that of the latest error. A log names a thread only when it changes.
	thread int
}

func (l *textLog) line(format string, args ...any) {
	fmt.Fprintf(&l.out, "==%d== %s\n", l.process.PID, words.Printable(fmt.Sprintf(format, args...)))
}

func escapedCommand(process *model.Process) string {
	escape := strings.NewReplacer(" ", `\ `, "<", `\<`, ">", `\>`, `\`, `\\`)
	return strings.Join(lists.Map(words.Argv(process), escape.Replace), " ")
}

// shownContexts leaves out descriptors, which have a list of their own.
func (l *textLog) shownContexts() []*context {
	isHidden := func(c *context) bool { return c.isSuppressed() || isDescriptor(c.first) }
	return slices.DeleteFunc(slices.Clone(l.contexts), isHidden)
}

func (l *textLog) context(c *context) { l.entry(c.first, c.title, c.remarks) }

// ending has what Valgrind prints once the program has ended, up to the summaries.
func (l *textLog) ending(run *model.Run) {
	p, o := l.process, l.options
	if p.End == model.Signaled && p.Signal != 0 && !o.Quiet {
		l.line("")
		l.line("Process terminating with default action of signal %d (%s)", p.Signal, model.SignalName(p.Signal))
	}
	if !o.Quiet {
		l.line("")
	}
	l.descriptors(run)
	if !o.Quiet {
		l.line("HEAP SUMMARY:")
		l.line("    in use at exit: %s bytes in %s blocks", units.Count(p.LiveBytes), units.Count(p.LiveBlocks))
		l.line("  total heap usage: %s allocs, %s frees, %s bytes allocated",
			units.Count(p.Allocations), units.Count(p.Frees), units.Count(p.AllocatedBytes))
		l.line("")
	}
	for _, record := range l.records {
		if o.shows(record) {
			l.entry(&record.Leak, record.title(), record.remarks())
		}
	}
}

func (l *textLog) entry(f model.Finding, title string, remarks []remark) {
	l.marker(l.options.BeginMarker)
	if d, ok := f.(*model.Defect); ok && threadOf(d) != l.thread {
		l.thread = threadOf(d)
		l.line("Thread %d:", l.thread)
	}
	l.line("%s", title)
	l.stack(l.options.printedStack(stackOf(f)))
	for _, r := range remarks {
		l.line(" %s", r.text)
		l.stack(l.options.printedStack(r.stack))
	}
	l.line("")
	l.marker(l.options.EndMarker)
	if entry := l.options.suppression(f); entry != "" {
		l.out.WriteString(strings.Join(words.PrintableLines(entry), "\n") + "\n")
	}
}

func (l *textLog) stack(stack []model.Frame) {
	word := "at"
	for _, frame := range stack {
		where := ""
		if frame.HasLine() && !frame.IsHook() {
			where = fmt.Sprintf(" (%s:%d)", l.options.sourcePath(frame.File), frame.Line)
		} else if frame.Module != "" {
			where = " (in " + frame.Module + ")"
		}
		l.line("   %s 0x%X: %s%s", word, uint64(frame.Address), cmp.Or(frame.Function, words.UnknownFunction), where)
		word = "by"
	}
}

func (l *textLog) marker(text string) {
	if text != "" {
		l.line("%s", text)
	}
}

func (o Options) sourcePath(file string) string {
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

const allFreed = "All heap blocks were freed -- no leaks are possible"

// leakSummary also gives the changes, unless before is nil.
func (l *textLog) leakSummary(now, before leakTotals, level LeakCheck) {
	total := func(name string, kind model.Kind) {
		l.line("%18s: %s bytes in %s blocks", name, withChange(now[kind].Bytes, before[kind].Bytes, before != nil),
			withChange(now[kind].Blocks, before[kind].Blocks, before != nil))
	}
	l.line("LEAK SUMMARY:")
	var blocks uint64
	for _, kind := range model.Kinds() {
		if kind != model.Unfreed || now[kind].Blocks > 0 {
			total(kind.Phrase(), kind)
			blocks += now[kind].Blocks
		}
	}
	total("suppressed", suppressedKind)
	switch {
	case level != LeakCheckFull:
		if blocks > now[model.Unfreed].Blocks {
			l.line("Rerun with --leak-check=full to see details of leaked memory")
		}
	case now[model.Reachable].Blocks > 0 && !slices.Contains(l.options.ShowKinds, model.Reachable):
		l.line("Reachable blocks (those to which a pointer was found) are not shown.")
		l.line("To see them, rerun with: --leak-check=full --show-leak-kinds=all")
	}
}

func (l *textLog) errorSummary() {
	o := l.options
	if !o.Quiet {
		switch {
		case !l.process.Scanned:
		case o.LeakCheck == LeakCheckNo:
			l.line("For a detailed leak analysis, rerun with: --leak-check=full")
		case l.process.LiveBlocks == 0 && l.records == nil:
			l.line(allFreed)
		default:
			totals := totalsOf(l.records)
			if !slices.ContainsFunc(l.records, func(r lossRecord) bool { return r.Kind == model.Reachable }) {
				totals[model.Reachable] = model.Amount{Bytes: l.process.ReachableBytes, Blocks: l.process.ReachableBlocks}
			}
			l.leakSummary(totals, nil, o.LeakCheck)
		}
		l.line("")
		if !o.ListErrors {
			l.line("For lists of detected and suppressed errors, rerun with: -s")
		}
	}
	open, suppressed := o.countErrors(l.records, l.contexts, o.historyOf(l.process))
	total := func() {
		l.line("ERROR SUMMARY: %d errors from %d contexts (suppressed: %d from %d)",
			open.errors, open.contexts, suppressed.errors, suppressed.contexts)
	}
	if !o.Quiet || o.ListErrors {
		total()
	}
	if before := l.out.Len(); o.ListErrors {
		l.listErrors(open.contexts)
		if l.out.Len() > before {
			total()
		}
	}
}

// listErrors is what -s adds: the errors again, the rarest and latest first, and the suppressions that were used.
func (l *textLog) listErrors(contexts uint64) {
	shown := l.shownContexts()
	slices.Reverse(shown)
	slices.SortStableFunc(shown, func(a, b *context) int { return cmp.Compare(a.count, b.count) })
	for i, c := range shown {
		l.line("")
		l.line("%d errors in context %d of %d:", c.count, i+1, contexts)
		l.context(c)
	}
	records := l.records
	if l.options.LeakCheck == LeakCheckNo {
		records = nil
	}
	uses := usedSuppressions(records, l.contexts)
	if uses == nil {
		return
	}
	fmt.Fprintf(&l.out, "--%d-- \n", l.process.PID)
	for _, use := range uses {
		fmt.Fprintf(&l.out, "--%d-- used_suppression: %6d %s", l.process.PID, use.count, words.Printable(use.name))
		if use.blocks > 0 {
			fmt.Fprintf(&l.out, " suppressed: %s bytes in %s blocks", units.Count(use.bytes), units.Count(use.blocks))
		}
		l.out.WriteByte('\n')
	}
	l.line("")
}
