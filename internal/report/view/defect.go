package view

import (
	"cmp"
	"slices"
	"strings"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

// A DefectEntry is the defects that a reader sees as one mistake, across all processes and tests.
type DefectEntry struct {
	// Defect is a copy of the first, with the sum of all their counts. See [isSameRun] for a sweep.
	model.Defect
	// Defects point into the run.
	Defects []*model.Defect
	// Processes and Tests are distinct.
	Processes []int
	Tests     []string
}

// DefectEntries joins the defects that have the same judgement and [mistakeKey]. Those of a check stay together. A
// misuse keeps the order of the run, since the first may have caused the rest.
func DefectEntries(defects []*model.Defect) (entries []*DefectEntry) {
	type identity struct {
		gating, inUse         bool
		suppressedBy, mistake string
	}
	index := make(map[identity]*DefectEntry)
	for _, d := range defects {
		id := identity{d.Gating, d.InUse, d.SuppressedBy, mistakeKey(d)}
		if index[id] == nil {
			index[id] = &DefectEntry{Defect: *d}
			index[id].Descriptors = slices.Clip(d.Descriptors)
			entries = append(entries, index[id])
		}
		index[id].add(d)
	}
	for _, e := range entries {
		e.Processes, e.Tests = lists.Distinct(e.Processes), lists.Distinct(e.Tests)
	}
	slices.SortStableFunc(entries, func(a, b *DefectEntry) int {
		if a.Check() != b.Check() || a.Check().IsMisuse() {
			return model.CompareChecks(a.Check(), b.Check())
		}
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count))
	})
	return entries
}

// mistakeKey is equal for the defects of one kind, fingerprint and marked line. One line can make several bad calls.
// In a sweep the callers do not matter, since many tests reach one error path.
func mistakeKey(d *model.Defect) string {
	marked := MarkedDefect(d)
	key := d.Fingerprint + marked.LineKey()
	if d.Injected.InSweep() {
		if d.Kind == model.Hang && !d.IsAtInjection() { // A loop is stopped on any of its lines.
			marked.Line, marked.Address = 0, 0
		}
		key = FrameKey(marked)
	}
	key += string(d.Kind)
	if d.Kind == model.MismatchedFree || d.Kind == model.OpenDescriptor {
		key += model.CalledFunction(d.Stack) + " " + model.CalledFunction(d.AllocatedStack)
	}
	return key
}

func (e *DefectEntry) add(d *model.Defect) {
	counts := isSameRun(e.CommonFields, d.CommonFields)
	if e.Defects != nil && counts {
		e.Count += d.Count
		if d.Kind == model.LostMapping {
			e.Bytes += d.Bytes
		}
		if d.Process == e.Process {
			e.Descriptors = append(e.Descriptors, d.Descriptors...)
		}
	}
	e.Defects = append(e.Defects, d)
	if counts {
		e.Processes = append(e.Processes, d.Process)
	}
	if d.Test != "" {
		e.Tests = append(e.Tests, d.Test)
	}
}

// IsNotable reports whether reports list the entry without being asked. One descriptor that stays open until the exit
// is usually meant to, but several that one process opens on one line are not.
func (e *DefectEntry) IsNotable() bool {
	if e.Kind != model.OpenDescriptor {
		return e.Check().IsMisuse()
	}
	return !e.InUse && (e.Count > uint64(len(e.Processes)))
}

// Describe implements [model.Finding]. It adds the entry's tests.
func (e *DefectEntry) Describe(w model.Wording) model.Description {
	d := e.Defect.Describe(w)
	if w.Medium == model.InCI {
		d.Message += either(inTests(e.Tests), " It happened %s.", "") + e.Failure().sentence()
	} else if e.Tests != nil {
		d.Details = slices.Insert(d.Details, 0, inTests(e.Tests))
	}
	if IsInTest(e) {
		d.Details = append(d.Details, inTestPhrase)
	}
	return d
}

// MarkedDefect returns the frame that stands for a defect. It is blank if the defect has no stack.
func MarkedDefect(d *model.Defect) model.Frame {
	if at := d.Blamed(nil); at >= 0 {
		return d.Site()[at]
	}
	return model.Frame{}
}

// SiteRows lays out the stack of [model.Defect.Site] by itself.
func SiteRows(d *model.Defect, full bool) []Row {
	return rowsMarking(d.Site(), d.Blamed(nil), false, full)
}

// A DefectTrace is one of a defect's stacks, laid out.
type DefectTrace struct {
	Trace
	Stack []model.Frame
	// Blamed is the frame that would be marked if this were the only stack.
	Blamed model.Frame
}

var noticeHeadings = map[model.Notice]string{
	model.AtFree:  "noticed when the block was freed",
	model.AtReuse: "noticed when the block was to be used again",
	model.AtExit:  "noticed at the exit",
}

// DefectTraces lays out a defect's stacks: that of the call or the access, and then the block's, where they are known.
// Only that of [model.Defect.Site] has a marked row.
func DefectTraces(d *model.Defect, full bool) (traces []DefectTrace) {
	add := func(heading string, stack []model.Frame, blamed int, cut bool) {
		t := DefectTrace{Trace: Trace{Heading: heading}, Stack: stack}
		if len(stack) > 0 {
			t.Rows, t.Blamed = rowsMarking(stack, blamed, cut, full), stack[blamed]
		}
		if d.Test != "" && !full {
			t.Rows = foldRunner(t.Rows)
		}
		if site := d.Site(); len(stack) == 0 || len(site) == 0 || &stack[0] != &site[0] {
			t.Rows = Unmarked(t.Rows)
		}
		traces = append(traces, t)
	}
	heading := noticeHeadings[d.Noticed]
	if len(d.Stack) == 0 {
		heading = cmp.Or(heading, "no stack was recorded")
	}
	add(heading, d.Stack, model.Blame{}.Call(d.Stack), d.StackCut)
	if len(d.AllocatedStack) > 0 {
		add("allocated by", d.AllocatedStack, model.Blame{}.Frame(d.AllocatedStack), false)
	}
	if len(d.FreedStack) > 0 {
		add("freed by", d.FreedStack, model.Blame{}.Call(d.FreedStack), false)
	}
	return traces
}

// DefectRemedy says how to fix a defect. It begins with a lower-case verb.
func DefectRemedy(d *model.Defect) string {
	here, freed := Where(MarkedDefect(d)), ""
	if len(d.FreedStack) > 0 {
		freed = Where(d.FreedStack[model.Blame{}.Call(d.FreedStack)])
	}
	if d.Kind == model.DoubleFree && freed == here {
		freed, here = firstDifference(d.FreedStack, d.Stack, here)
	}
	switch {
	case d.Check().IsFatal():
		return fatalRemedy(d)
	case len(d.Site()) == 0:
		return "run the program under a debugger, since no stack was recorded"
	case d.Kind == model.DoubleFree && freed != "" && freed != here:
		return "free the block at " + freed + " or at " + here + ", and not at both"
	case d.Kind == model.DoubleFree:
		return "keep " + here + " from freeing a block that is freed already"
	case d.Kind == model.InvalidFree:
		return "give " + model.CalledFunction(d.Stack) + " at " + here + " only what an allocation returned"
	case d.Kind == model.MismatchedFree && d.IsWrongSize():
		return "delete the object at " + here + " as its own type, or give its base class a virtual destructor"
	case d.Kind == model.MismatchedFree:
		return "use " + model.Releaser(d.AllocatedStack) + " at " + here
	case d.Noticed != "" && d.Kind == model.UseAfterFree:
		return "look for a write through a pointer to the block that is freed at " + cmp.Or(freed, here)
	case d.Noticed != "":
		return "check the writes to the block that " + here + " allocates, and its size"
	case d.Kind == model.UseAfterFree:
		return "keep the block until " + here + " has used it" + either(freed, ", or drop the pointer at %s", "")
	case d.Kind == model.OpenDescriptor:
		return "close what " + here + " opens"
	case d.Kind == model.LostMapping:
		return "unmap what " + here + " maps"
	case d.Kind == model.UnjoinedThread:
		return "join or detach the thread that " + here + " creates"
	}
	return "check the pointer, the index or the length at " + here
}

// firstDifference names the innermost lines of the user's at which two stacks part, as when both free through one
// function. If they do not, it returns same for both.
func firstDifference(a, b []model.Frame, same string) (inA, inB string) {
	for i := range min(len(a), len(b)) {
		if a[i].Own && b[i].Own && Where(a[i]) != Where(b[i]) {
			return Where(a[i]), Where(b[i])
		}
	}
	return same, same
}

// CountDefects gives "1 double free, 50 open descriptors". It counts a misuse once, however often it happened.
func CountDefects(entries []*DefectEntry) string { return countDefects(entries, model.DefectKind.Noun) }

func countDefects(entries []*DefectEntry, noun func(model.DefectKind) string) string {
	counts := make(map[model.DefectKind]uint64)
	for _, e := range entries {
		if e.Check().IsMisuse() {
			counts[e.Kind]++
		} else {
			counts[e.Kind] += e.Count
		}
	}
	kinds := lists.Distinct(lists.Map(entries, func(e *DefectEntry) model.DefectKind { return e.Kind }))
	count := func(kind model.DefectKind) string { return units.Plural(counts[kind], noun(kind)) }
	return strings.Join(lists.Map(kinds, count), ", ")
}

// ChecksOf returns the words that stand for some entries in --fail-on and --show.
func ChecksOf(entries []*DefectEntry) []string {
	return lists.Distinct(lists.Map(entries, func(e *DefectEntry) string { return string(e.Check()) }))
}
