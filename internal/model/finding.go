package model

import (
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
)

// A Finding is something wrong that a run found: a *[Leak], a *[Defect], an *[Overrun] or a *[Growth]. The policy
// judges findings, and the formats render them, through this interface.
//
// To add a type of finding, write a struct that embeds [CommonFields] and has the methods Class and Describe. Then
// give [Run] a slice of it, and name that slice in Run.findingLists.
type Finding interface {
	Class() *Class
	// Common returns a copy of the fields that all findings have. Its slices are shared with the finding.
	Common() CommonFields
	// SetCommon stores those fields. They are copied in and out because the published types order them differently.
	SetCommon(CommonFields)
	Describe(Wording) Description
}

// CommonFields are the fields that all findings have. An analysis sets SuppressedBy and the fields after it,
// [Run.AddFinding] sets the process, and the policy sets the rest.
type CommonFields struct {
	Process int `json:"process"`
	PID     int `json:"pid"`
	// Gating is set if the finding fails the run.
	Gating bool `json:"gating"`
	// Own is set if the executable, or the module of any frame, is the user's.
	Own bool `json:"own"`
	// Fingerprint identifies the stack across builds.
	Fingerprint string `json:"fingerprint"`
	// SuppressedBy is the name of a suppression, or InBaseline.
	SuppressedBy string `json:"suppressed_by,omitempty"`
	// Space names the pool that the blocks are objects of. It is empty for the heap.
	Space string `json:"space,omitempty"`
	// HeldBy is the shortest chain of pointers to one of the blocks, root first.
	HeldBy []Link `json:"held_by,omitempty"`
	// Injected is set in a run in which an allocation was made to fail. Copies of a finding may share it.
	Injected *Injection `json:"injected,omitempty"`
	// StackCut is set if the outermost frames could not be recorded.
	StackCut bool `json:"stack_cut,omitempty"`
	// Stack is innermost first. Its first frame is memtrack's hook, such as malloc. Copies of a finding share it, so
	// whoever would change a frame must first clone it.
	Stack []Frame `json:"stack"`
}

// Common implements [Finding].
func (c *CommonFields) Common() CommonFields { return *c }

// SetCommon implements [Finding].
func (c *CommonFields) SetCommon(fields CommonFields) { *c = fields }

// IsOpen reports whether a finding is the user's to fix: in their code, and neither suppressed nor in the baseline.
func IsOpen(f Finding) bool {
	c := f.Common()
	return c.Gating || c.Own && c.SuppressedBy == ""
}

// IsGating reports whether a finding fails the run.
func IsGating(f Finding) bool { return f.Common().Gating }

// A Class holds what is the same for all findings of one sort. Classes are compared by address.
type Class struct {
	// FailOn is the word of --fail-on that makes these findings fail a run. If it is empty, they always do.
	FailOn string
	// InSystemProgram says whether they change the exit status of a system program that ran alone under LD_PRELOAD.
	InSystemProgram SystemProgramRule
	// PerProcess is set if a finding is about a whole process. Its Parts are then shown in place of its stack.
	PerProcess bool

	// Tag starts an entry of the text report, as in "[growth]".
	Tag string
	// Name starts an entry of GitHub's step summary, and Section is the heading on the HTML page.
	Name, Section string
	// Noun counts the findings, as in "2 growing sites". PageNoun, if set, replaces it on the HTML page.
	Noun, PageNoun string
	// Headline, if set, replaces Noun in the headline of a failed run.
	Headline func(count int) string
	// Rule describes the class to CI services.
	Rule Rule
	// ValgrindKind is the <kind> of an error in Valgrind's XML, or NotInValgrind. The default is ClientCheck.
	ValgrindKind string
}

// NotInValgrind is the ValgrindKind of a class that Valgrind's formats leave out, unless nothing else fails the run.
const NotInValgrind = "-"

// A SystemProgramRule says when a failing finding changes the exit status of a system program.
type SystemProgramRule int

// The rules. The default keeps an exported LD_PRELOAD from breaking sort or tar.
const (
	FailsInOwnModule SystemProgramRule = iota // Only if the stack has a frame in a module of the user's.
	FailsAlways
	FailsNever
)

// A Rule is a check as SARIF describes it. The other CI formats use only its ID.
type Rule struct{ ID, Summary, Explanation, Help string }

// A Medium is a family of formats that word a finding alike.
type Medium int

// The media.
const (
	InText Medium = iota // The text report, and Valgrind's formats.
	InCI                 // SARIF, JUnit, GitHub and GitLab.
	OnPage               // The HTML page.
)

// A Wording is what a finding needs to know to describe itself.
type Wording struct {
	// Medium may be ignored by a finding that reads the same everywhere.
	Medium Medium
	// Mark formats the figures that are estimates in a sampled run.
	Mark units.Mark
	// Function names the frame to blame. It is set only for InCI.
	Function string
}

// A Description is a finding in words. The formats escape it, and add the process, the stack and the chain.
type Description struct {
	// Title is one line, such as "96 B in 3 blocks, definitely lost".
	Title string
	// Message is the sentence of a CI annotation. The default is the title and the function to blame.
	Message string
	// Details are the lines between the title and the stack.
	Details []string
	// Parts are further stacks, which the text report and the page show.
	Parts []Part
}

// A Part is a stack with a title.
type Part struct {
	Title       string
	Fingerprint string
	Stack       []Frame
}

// Findings returns all of the run's findings, leaks first. They point into the run's slices.
func (r *Run) Findings() (all []Finding) {
	for _, list := range r.findingLists() {
		all = append(all, list.findings()...)
	}
	return all
}

// FindingsOf returns the findings of one class for which keep returns true.
func (r *Run) FindingsOf(class *Class, keep func(Finding) bool) (kept []Finding) {
	for _, list := range r.findingLists() {
		if slices.Contains(list.classes, class) {
			kept = append(kept, list.findings()...)
		}
	}
	return slices.DeleteFunc(kept, func(f Finding) bool { return f.Class() != class || !keep(f) })
}

// AddFinding appends a copy of f, as a finding of the process with that id and pid. The two share their stack.
func (r *Run) AddFinding(f Finding, process, pid int) {
	common := f.Common()
	common.Process, common.PID = process, pid
	for _, list := range r.findingLists() {
		if slices.Contains(list.classes, f.Class()) {
			list.add(f).SetCommon(common)
			return
		}
	}
	panic("model: Run.findingLists lacks the class " + f.Class().Rule.ID)
}

// AddFindings is [Run.AddFinding] for all the findings of another run.
func (r *Run) AddFindings(from *Run, process, pid int) {
	targets := r.findingLists()
	for i, source := range from.findingLists() {
		findings := source.findings()
		targets[i].grow(len(findings))
		for _, f := range findings {
			common := f.Common()
			common.Process, common.PID = process, pid
			targets[i].add(f).SetCommon(common)
		}
	}
}

// SortFindings puts each of the run's lists in its published order.
func (r *Run) SortFindings() {
	for _, list := range r.findingLists() {
		list.sort()
	}
}

// OtherClasses returns the classes other than leaks and defects, in the order in which reports show them. Reports
// list these findings one by one, whereas they join the leaks or the defects of one mistake.
func OtherClasses() (classes []*Class) {
	for _, list := range new(Run).findingLists()[2:] {
		classes = append(classes, list.classes...)
	}
	return classes
}

// findingPointer is satisfied by *T, if that is a Finding.
type findingPointer[T any] interface {
	*T
	Finding
}

// A findingList gives access to one of a run's slices of findings, whatever the type of its elements.
type findingList struct {
	classes  []*Class
	findings func() []Finding
	// add appends a copy of a finding, and returns the copy.
	add  func(Finding) Finding
	grow func(more int)
	sort func()
}

// listOf describes a slice whose findings have the given classes. If compare is nil, they stay in the order of adding.
func listOf[T any, P findingPointer[T]](items *[]T, compare func(a, b *T) int, classes ...*Class) findingList {
	return findingList{
		classes: classes,
		findings: func() []Finding {
			findings := make([]Finding, len(*items))
			for i := range findings {
				findings[i] = P(&(*items)[i])
			}
			return findings
		},
		add: func(f Finding) Finding {
			*items = append(*items, *f.(P))
			return P(&(*items)[len(*items)-1])
		},
		grow: func(more int) { *items = slices.Grow(*items, more) },
		sort: func() {
			if compare != nil {
				lists.SortLarge(*items, compare)
			}
		},
	}
}
