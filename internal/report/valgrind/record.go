package valgrind

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// CountErrors returns the number in the ERROR SUMMARY of the process with that id.
// As in Valgrind, it does not matter whose code leaked. Zero does not mean that the process was checked.
func CountErrors(run *model.Run, process int, o Options) int {
	at := slices.IndexFunc(run.Processes, func(p model.Process) bool { return p.ID == process })
	history := o.historyOf(&run.Processes[at])
	errors, _ := o.countErrors(o.records(leaksOf(run, process)), o.contextsOf(run, process), history)
	return int(errors.errors)
}

const banner = "memtrack, a leak checker, standing in for Memcheck"

// A lossRecord is Valgrind's unit of reporting. Its leak holds the sums, and the stack as it is printed.
type lossRecord struct {
	model.Leak
	number, of int
	// inTests is as [view.Entry.InTests] gives it.
	inTests string
	// before is set in a check that is compared with the previous one.
	before *recordSize
}

func leaksOf(run *model.Run, process int) []*model.Leak {
	return view.Leaks(run, func(leak *model.Leak) bool { return leak.Process == process })
}

// records merges leaks as Valgrind does, hidden and suppressed ones included.
func (o Options) records(leaks []*model.Leak) []lossRecord {
	return o.number(view.Group(leaks, func(leak *model.Leak) string {
		return byCalls(firstCalls(firstCalls(leak.Stack, o.NumCallers), int(o.Resolution)))
	}))
}

// number makes a record of each entry, and numbers them from the smallest.
func (o Options) number(entries []*view.Entry) []lossRecord {
	var records []lossRecord
	for _, e := range entries {
		leak := e.Leak
		leak.Stack = o.printedStack(leak.Stack)
		records = append(records, lossRecord{Leak: leak, inTests: e.InTests()})
	}
	kinds := model.Kinds()
	slices.SortStableFunc(records, func(a, b lossRecord) int {
		return cmp.Or(
			cmp.Compare(a.Bytes+a.IndirectBytes, b.Bytes+b.IndirectBytes),
			cmp.Compare(slices.Index(kinds, b.Kind), slices.Index(kinds, a.Kind)),
			cmp.Compare(a.Blocks, b.Blocks),
		)
	})
	for i := range records {
		records[i].number, records[i].of = i+1, len(records)
	}
	return records
}

// printedStack applies --num-callers and --demangle.
func (o Options) printedStack(stack []model.Frame) []model.Frame {
	stack = firstCalls(stack, o.NumCallers)
	if o.Mangled {
		stack = slices.Clone(stack)
		for i, frame := range stack {
			stack[i].Function = cmp.Or(frame.LinkageName, frame.Function)
		}
	}
	return stack
}

// suppression returns what --gen-suppressions prints for a finding, or "".
func (o Options) suppression(f model.Finding) string {
	if o.GenSuppressions == nil {
		return ""
	}
	if d, ok := f.(*model.Defect); ok {
		cut := *d
		for _, stack := range cut.Stacks() {
			*stack = firstCalls(*stack, o.NumCallers)
		}
		f = &cut
	}
	return o.GenSuppressions(f)
}

// byCalls tells stacks apart by address, as Valgrind does: two calls on one line are two records.
func byCalls(stack []model.Frame) string {
	key := make([]byte, 0, 1024)
	for _, frame := range stack {
		key = binary.LittleEndian.AppendUint64(append(append(key, frame.Module...), 0), uint64(frame.Address))
	}
	return string(key)
}

// firstCalls returns the frames of the innermost count calls, or all if count is zero. Inlined frames do not count.
func firstCalls(stack []model.Frame, count int) []model.Frame {
	for i, frame := range stack {
		if frame.Inlined {
			continue
		}
		count--
		if count == 0 {
			return stack[:i+1]
		}
	}
	return stack
}

func (o Options) shows(r lossRecord) bool {
	return o.LeakCheck == LeakCheckFull && r.SuppressedBy == "" && slices.Contains(o.ShowKinds, r.Kind)
}

// A tally is one half of the ERROR SUMMARY.
type tally struct{ errors, contexts uint64 }

func (o Options) countErrors(records []lossRecord, contexts []*context, h *History) (open, suppressed tally) {
	open, suppressed = h.open, h.suppressed
	add := func(errors uint64, isSuppressed bool) {
		to := &open
		if isSuppressed {
			to = &suppressed
		}
		to.errors += errors
		to.contexts++
	}
	for _, c := range contexts {
		add(c.count, c.isSuppressed())
	}
	for _, r := range records {
		if o.LeakCheck == LeakCheckFull && slices.Contains(o.ErrorKinds, r.Kind) {
			add(1, r.SuppressedBy != "")
		}
	}
	return open, suppressed
}

// title is the line that CTest and others match, so its nouns are plural even for one.
func (r lossRecord) title() string {
	old := cmp.Or(r.before, &recordSize{})
	figure := func(now, before uint64) string { return withChange(now, before, r.before != nil) }
	bytes := figure(r.Bytes, old.bytes)
	if r.IndirectBytes > 0 {
		all := figure(r.Bytes+r.IndirectBytes, old.bytes+old.indirectBytes)
		bytes = fmt.Sprintf("%s (%s direct, %s indirect)", all, bytes, figure(r.IndirectBytes, old.indirectBytes))
	}
	return fmt.Sprintf("%s bytes in %s blocks are %s in loss record %s of %s",
		bytes, figure(r.Blocks, old.blocks), r.Kind.Phrase(), units.Count(uint64(r.number)), units.Count(uint64(r.of)))
}

// A remark follows a record's stack, as "Block was alloc'd at" follows one of Valgrind's errors. It may have a stack.
type remark struct {
	text  string
	stack []model.Frame
}

// remarks has what Valgrind does not know. The allocation stays the first stack, where readers expect it.
func (r lossRecord) remarks() (remarks []remark) {
	if r.inTests != "" {
		remarks = append(remarks, remark{text: "Block was allocated " + r.inTests})
	}
	if r.NewRoute {
		remarks = append(remarks, remark{text: "This is " + view.NewRoutePhrase})
	}
	switch loss := r.LostAt; {
	case loss.IsPlaced():
		remarks = append(remarks, remark{"Block was " + view.LossPhrase(&r.Leak), loss.Stack})
	case loss != nil:
		remarks = append(remarks, remark{text: view.UnknownPlace(loss)})
	}
	for _, line := range view.ReferenceLines(r.LostAt) {
		remarks = append(remarks, remark{text: line})
	}
	return append(remarks, injectionRemarks(r.Injected)...)
}

type suppressionUse struct {
	name string
	// count is that of errors and loss records.
	count, bytes, blocks uint64
}

func usedSuppressions(records []lossRecord, contexts []*context) (uses []suppressionUse) {
	positions := make(map[string]int)
	add := func(name string, count, bytes, blocks uint64) {
		if name == "" {
			return
		}
		if _, known := positions[name]; !known {
			positions[name], uses = len(uses), append(uses, suppressionUse{name: name})
		}
		use := &uses[positions[name]]
		use.count, use.bytes, use.blocks = use.count+count, use.bytes+bytes, use.blocks+blocks
	}
	for _, r := range records {
		add(r.SuppressedBy, 1, r.Bytes, r.Blocks)
	}
	for _, c := range contexts {
		add(c.first.Common().SuppressedBy, c.count, 0, 0)
	}
	return uses
}

// whyUnchecked returns the reasons, if any, why a process may have leaks although it has no loss records.
func whyUnchecked(run *model.Run, process *model.Process) []string {
	reasons := slices.Clone(run.Errors)
	switch {
	case process.Fault != "" && reasons == nil:
		reasons = append(reasons, process.Fault)
	case process.MeantToDie:
		reasons = append(reasons, "the process died in a death test, which leaves the result alone")
	case process.End == model.Signaled && !process.Scanned:
		reasons = append(reasons, "the process was killed before it could be scanned")
	case process.End == model.Running && !process.Scanned:
		reasons = append(reasons, "the process was still running")
	case process.End == model.Exited && !process.Scanned && reasons == nil:
		reasons = append(reasons, "the process ended without a scan")
	case run.Verdict == model.Error && reasons == nil:
		reasons = append(reasons, "memtrack could not do its job")
	}
	return reasons
}
