package report

import (
	"cmp"
	"fmt"
	"slices"

	"memtrack/internal/model"
)

// A LeakCheck is a value of Valgrind's --leak-check.
type LeakCheck int

// The levels of --leak-check. Only LeakCheckFull prints loss records and counts them as errors.
const (
	LeakCheckSummary LeakCheck = iota
	LeakCheckNo
	LeakCheckFull
)

// A LeakResolution is a value of --leak-resolution: how many frames two leaks must share to be one record.
type LeakResolution int

// The values of --leak-resolution.
const (
	ResolutionHigh LeakResolution = 0 // All of them.
	ResolutionLow  LeakResolution = 2
	ResolutionMed  LeakResolution = 4
)

// ValgrindOptions are the flags of Valgrind's that shape its output. Start from [DefaultValgrindOptions].
type ValgrindOptions struct {
	// LeakCheck should be LeakCheckFull for XML, as --xml=yes makes it.
	LeakCheck LeakCheck
	// ShowKinds is --show-leak-kinds, and ErrorKinds --errors-for-leak-kinds. Empty is none.
	ShowKinds, ErrorKinds []model.Kind
	// Quiet is -q: no banner and no summaries.
	Quiet bool
	// NumCallers is --num-callers. Zero keeps every frame.
	NumCallers int
	Resolution LeakResolution
	// GenSuppressions, if set, returns the entry for a shown record, in Valgrind's grammar.
	GenSuppressions func(model.Leak) string
	// ListSuppressions is -s: the text names the suppressions that were used.
	ListSuppressions bool
	// ToolArgv is the stand-in's own path and flags, for the XML.
	ToolArgv []string
	// UserComment is --xml-user-comment.
	UserComment string
	// Mangled is --demangle=no.
	Mangled bool
	// FullPathAfter holds the values of --fullpath-after. With none, the text has no directories.
	FullPathAfter []string
	// BeginMarker and EndMarker are --error-markers.
	BeginMarker, EndMarker string
}

// DefaultValgrindOptions returns what Valgrind does when given no flags.
func DefaultValgrindOptions() ValgrindOptions {
	return ValgrindOptions{
		ShowKinds:  []model.Kind{model.Definite, model.Possible},
		ErrorKinds: []model.Kind{model.Definite, model.Possible},
		NumCallers: 12,
	}
}

// ValgrindErrors returns the number in the ERROR SUMMARY of the process with that id.
// As in Valgrind, it does not matter whose code leaked. Zero does not say that the process was checked.
func ValgrindErrors(run *model.Run, process int, o ValgrindOptions) int {
	errors, _ := o.countErrors(o.records(leaksOf(run, process)))
	return errors
}

const valgrindBanner = "memtrack, a leak checker, standing in for Memcheck"

// A lossRecord is Valgrind's unit of reporting. Its leak holds the sums, and the stack as it is printed.
type lossRecord struct {
	model.Leak
	number, of int
}

func leaksOf(run *model.Run, process int) []*model.Leak {
	return selectLeaks(run, func(leak *model.Leak) bool { return leak.Process == process })
}

func findProcess(run *model.Run, id int) (*model.Process, error) {
	at := slices.IndexFunc(run.Processes, func(p model.Process) bool { return p.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("the run has no process with the id %d", id)
	}
	return &run.Processes[at], nil
}

// records merges leaks and numbers them as Valgrind does: from the smallest, hidden and suppressed ones included.
func (o ValgrindOptions) records(leaks []*model.Leak) []lossRecord {
	var records []lossRecord
	for _, e := range group(leaks, func(leak *model.Leak) string {
		return byCalls(firstCalls(firstCalls(leak.Stack, o.NumCallers), int(o.Resolution)))
	}) {
		leak := *e.first
		leak.Bytes, leak.Blocks, leak.IndirectBytes = e.bytes.value, e.blocks.value, e.indirectBytes
		leak.Stack = firstCalls(leak.Stack, o.NumCallers)
		if o.Mangled {
			leak.Stack = slices.Clone(leak.Stack)
			for i, frame := range leak.Stack {
				leak.Stack[i].Function = cmp.Or(frame.LinkageName, frame.Function)
			}
		}
		records = append(records, lossRecord{Leak: leak})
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

// byCalls tells stacks apart by address, as Valgrind does: two calls on one line are two records.
func byCalls(stack []model.Frame) string {
	var key []byte
	for _, frame := range stack {
		key = fmt.Appendf(key, "%s\x00%x\x00", frame.Module, uint64(frame.Address))
	}
	return string(key)
}

// firstCalls returns the frames of the innermost count calls, or all if count is zero. Inlining makes no call.
func firstCalls(stack []model.Frame, count int) []model.Frame {
	for i, frame := range stack {
		if frame.Inlined {
			continue
		}
		if count--; count == 0 {
			return stack[:i+1]
		}
	}
	return stack
}

func (o ValgrindOptions) shows(r lossRecord) bool {
	return o.LeakCheck == LeakCheckFull && r.SuppressedBy == "" && slices.Contains(o.ShowKinds, r.Kind)
}

func (o ValgrindOptions) countErrors(records []lossRecord) (errors, suppressed int) {
	for _, r := range records {
		switch {
		case o.LeakCheck != LeakCheckFull || !slices.Contains(o.ErrorKinds, r.Kind):
		case r.SuppressedBy != "":
			suppressed++
		default:
			errors++
		}
	}
	return errors, suppressed
}

// title is the line that CTest and others match, so its nouns are plural even for one.
func (r lossRecord) title() string {
	bytes := commas(r.Bytes)
	if r.IndirectBytes > 0 {
		bytes = fmt.Sprintf("%s (%s direct, %s indirect)", commas(r.Bytes+r.IndirectBytes), bytes, commas(r.IndirectBytes))
	}
	return fmt.Sprintf("%s bytes in %s blocks are %s in loss record %s of %s",
		bytes, commas(r.Blocks), kindWords(r.Kind), commas(uint64(r.number)), commas(uint64(r.of)))
}

type suppressionUse struct {
	name          string
	records       int
	bytes, blocks uint64
}

func usedSuppressions(records []lossRecord) []*suppressionUse {
	var uses []*suppressionUse
	byName := make(map[string]*suppressionUse)
	for _, r := range records {
		if r.SuppressedBy == "" {
			continue
		}
		use := byName[r.SuppressedBy]
		if use == nil {
			use = &suppressionUse{name: r.SuppressedBy}
			byName[use.name] = use
			uses = append(uses, use)
		}
		use.records++
		use.bytes += r.Bytes
		use.blocks += r.Blocks
	}
	return uses
}

// whyUnchecked returns the reasons, if any, why the absence of records says nothing about process.
func whyUnchecked(run *model.Run, process *model.Process) []string {
	reasons := slices.Clone(run.Errors)
	switch {
	case process.Fault != "" && reasons == nil:
		reasons = append(reasons, process.Fault)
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
