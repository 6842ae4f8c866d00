package valgrind

import (
	"cmp"
	"fmt"
	"slices"

	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// A context is Valgrind's unit of reporting for errors other than leaks: the first of them, and how many were like it.
type context struct {
	first model.Finding
	// kind is the XML's name for the error, and title the line that CTest and others match.
	kind, title string
	remarks     []remark
	count       uint64
}

// contextCalls is how many calls two errors must share to be one context.
const contextCalls = 4

// isError reports whether Valgrind's formats have an error for a finding that is not a leak.
func isError(f model.Finding) bool {
	if d, ok := f.(*model.Defect); ok {
		return d.Kind != model.LostMapping && d.Kind != model.UnjoinedThread
	}
	return f.Class().ValgrindKind != model.NotInValgrind
}

// otherFindings returns the findings that are not leaks and for which keep returns true, in the order of the run.
func otherFindings(run *model.Run, keep func(model.Finding) bool) (findings []model.Finding) {
	for i := range run.Defects {
		if keep(&run.Defects[i]) {
			findings = append(findings, &run.Defects[i])
		}
	}
	for _, class := range model.OtherClasses() {
		findings = append(findings, run.FindingsOf(class, keep)...)
	}
	return findings
}

// contextsOf returns the errors of the process with that id as Valgrind merges them, suppressed ones included.
func (o Options) contextsOf(run *model.Run, process int) (contexts []*context) {
	known := make(map[contextKey]*context)
	for _, f := range otherFindings(run, func(f model.Finding) bool { return f.Common().Process == process }) {
		if !isError(f) || isDescriptor(f) && !o.DescriptorErrors {
			continue
		}
		c := newContext(f)
		k := o.contextKeyOf(c)
		if earlier := known[k]; earlier != nil {
			earlier.count += c.count
			continue
		}
		known[k], contexts = c, append(contexts, c)
	}
	return contexts
}

type contextKey struct {
	title, calls, suppressedBy string
	// late is set for a write that was noticed later. Its calls are then those of the block's allocation.
	late model.DefectKind
}

func (o Options) contextKeyOf(c *context) contextKey {
	common := c.first.Common()
	key, stack := contextKey{title: c.title, suppressedBy: common.SuppressedBy}, common.Stack
	if d, ok := c.first.(*model.Defect); ok && d.Noticed != "" {
		key.late, stack = d.Kind, d.Site()
	}
	key.calls = byCalls(firstCalls(firstCalls(stack, o.NumCallers), contextCalls))
	return key
}

// SpreadSuppressions does as Valgrind, which matches only the first error of a context against the suppressions: if
// that one is suppressed, so are the later ones, whatever their deeper callers. A write that was noticed later has no
// calls of its own to compare.
func SpreadSuppressions(run *model.Run, o Options) {
	type key struct {
		process               int
		kind, function, calls string
		size                  uint64
	}
	firsts := make(map[key]*model.Defect)
	for i := range run.Defects {
		d := &run.Defects[i]
		if !d.Check().IsMisuse() || d.Noticed != "" || len(d.Stack) == 0 {
			continue
		}
		c := newContext(d)
		k := key{d.Process, c.kind, d.Stack[0].Function, o.contextKeyOf(c).calls, d.AccessBytes}
		if d.Stack[0].IsHook() { // The size is that of the whole call, which Valgrind does not see.
			k.size = 0
		}
		firsts[k] = cmp.Or(firsts[k], d)
		d.SuppressedBy = cmp.Or(d.SuppressedBy, firsts[k].SuppressedBy)
	}
}

// stackOf gives the allocation for a write that was noticed at exit, and the one that failed for a hang that has no
// stack. Readers expect every error to have one.
func stackOf(f model.Finding) []model.Frame {
	if d, ok := f.(*model.Defect); ok && len(d.Stack) == 0 {
		return d.Site()
	}
	return f.Common().Stack
}

// threadOf gives the first thread for a finding that has none.
func threadOf(f model.Finding) int {
	if d, ok := f.(*model.Defect); ok {
		return max(1, d.Thread)
	}
	return 1
}

func (c *context) isSuppressed() bool { return c.first.Common().SuppressedBy != "" }

func newContext(f model.Finding) *context {
	d, ok := f.(*model.Defect)
	if !ok || !isError(f) {
		c := &context{first: f, kind: f.Class().ValgrindKind, title: f.Describe(model.Wording{}).Title, count: 1}
		if c.kind == "" || !isError(f) {
			c.kind = anyError
		}
		return c
	}
	c := &context{first: f, count: max(1, d.Count), remarks: addressRemarks(d)}
	switch {
	case d.Kind == model.OpenDescriptor:
		c.kind, c.title, c.remarks = "FdNotClosed", "Open file descriptor", nil
		if len(d.Descriptors) > 0 {
			c.title = descriptorTitle(d.Descriptors[0])
		}
	case d.Kind == model.MismatchedFree:
		c.kind, c.title = "MismatchedFree", "Mismatched free() / delete / delete []"
		if d.AccessBytes != 0 && d.AccessBytes != d.Bytes {
			c.remarks = append(c.remarks, remark{text: "The size given to delete was " + units.Count(d.AccessBytes)})
		}
	case d.Kind == model.DoubleFree || d.Kind == model.InvalidFree:
		c.kind, c.title = "InvalidFree", "Invalid free() / delete / delete[] / realloc()"
	case d.Check().IsFatal() && d.Access == "": // Valgrind has no such error.
		c.kind, c.title, c.remarks = anyError, d.Describe(model.Wording{}).Title, nil
	case d.Access == "read":
		c.kind, c.title = "InvalidRead", fmt.Sprint("Invalid read of size ", max(1, d.AccessBytes))
	default:
		c.kind, c.title = "InvalidWrite", fmt.Sprint("Invalid write of size ", max(1, d.AccessBytes))
	}
	if d.Noticed != "" {
		const late = "The write was not at the first stack. It was noticed "
		c.remarks = append(c.remarks, remark{text: late + notices[d.Noticed]})
	}
	c.remarks = append(c.remarks, injectionRemarks(d.Injected)...)
	return c
}

// injectionRemarks names the allocation that was made to fail, if there is one.
func injectionRemarks(injected *model.Injection) (remarks []remark) {
	if injected == nil {
		return nil
	}
	remarks = append(remarks, remark{"memtrack had failed " + view.DescribeInjection(injected), injected.Stack})
	if injected.Command != "" {
		remarks = append(remarks, remark{text: "To repeat it: " + injected.Command})
	}
	return remarks
}

// withoutRepeats keeps, of the defects that the runs of a sweep have in common, only the first.
func withoutRepeats(run *model.Run, findings []model.Finding) []model.Finding {
	repeats := make(map[model.Finding]bool)
	for _, e := range view.Summarise(run).Defects(func(e *view.DefectEntry) bool { return e.Injected.InSweep() }) {
		for _, d := range e.Defects[1:] {
			repeats[d] = true
		}
	}
	return slices.DeleteFunc(findings, func(f model.Finding) bool { return repeats[f] })
}

var notices = map[model.Notice]string{
	model.AtFree:  "as the block was freed",
	model.AtReuse: "as the freed block was to be reused",
	model.AtExit:  "at exit, or at a client request",
}

// addressRemarks says what lies at the address that was freed or accessed.
func addressRemarks(d *model.Defect) []remark {
	address := fmt.Sprintf("Address 0x%x is ", uint64(d.Address))
	switch {
	case d.OnStack:
		return []remark{{text: address + fmt.Sprintf("on thread %d's stack", d.Thread)}}
	case d.Variable != "":
		return []remark{{text: address + fmt.Sprintf(`%d bytes inside data symbol "%s"`, d.Offset, d.Variable)}}
	case d.AllocatedStack == nil && d.FreedStack == nil:
		return []remark{{text: address + "not stack'd, malloc'd or (recently) free'd"}}
	}
	distance, side := uint64(d.Offset), "inside"
	switch {
	case d.Offset < 0:
		distance, side = uint64(-d.Offset), "before"
	case distance >= d.Bytes && (distance > 0 || d.Access != ""):
		distance, side = distance-d.Bytes, "after"
	}
	address += fmt.Sprintf("%s bytes %s a block of size %s ", units.Count(distance), side, units.Count(d.Bytes))
	if d.FreedStack == nil && d.Kind != model.DoubleFree && d.Kind != model.UseAfterFree {
		return []remark{{address + "alloc'd", d.AllocatedStack}}
	}
	remarks := []remark{{address + "free'd", d.FreedStack}}
	if d.AllocatedStack != nil {
		remarks = append(remarks, remark{"Block was alloc'd at", d.AllocatedStack})
	}
	return remarks
}
