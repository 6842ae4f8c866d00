// Package ci renders the formats that CI services read: SARIF, JUnit, GitHub's annotations and step summary, and
// GitLab's Code Quality. All of them are made from one list of issues.
package ci

import (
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

// maxIssues is what GitHub keeps of a SARIF run. It also keeps JUnit and Code Quality files within GitLab's limits.
const maxIssues = 5000

// The rules of the issues that are about the whole run. A finding has the rule of its class.
const (
	ruleError      = "run-error"
	ruleIncomplete = "run-incomplete"
	ruleFailed     = "run-failed"
	ruleMore       = "run-more"
)

// An issue is one thing that a CI service shows: a finding, the leaks of one source line, or a problem of the whole
// run. Its title, message and lines are printable.
type issue struct {
	rule    string
	failing bool
	title   string
	message string
	// lines follow the message: the details and the stack.
	lines []string
	// path is never empty. If line is 0, path is a program or a library that stands in for the unknown source file.
	path string
	line int
	// id is unique in the report. It stays the same when lines move or sizes change.
	id string
	// finding is nil for a problem of the whole run.
	finding model.Finding
}

// text is all of the issue, for the services that show each one alone.
func (i issue) text() string {
	lines := append([]string{i.message}, i.lines...)
	if leak := i.leak(); leak != nil && leak.LostAt != nil && !leak.LostAt.IsPlaced() {
		lines = append(lines, words.Printable(view.UnknownPlace(leak.LostAt))+".")
	}
	return strings.Join(lines, "\n")
}

// leak returns the summed leak that the issue is about, or nil.
func (i issue) leak() *view.Entry {
	entry, _ := i.finding.(*view.Entry)
	return entry
}

// failure returns the allocation that was made to fail before the issue's leak or defect, or nil.
func (i issue) failure() *view.Failure {
	if entry, ok := i.finding.(interface{ Failure() *view.Failure }); ok {
		return entry.Failure()
	}
	return nil
}

// isUnchecked reports whether the issue says that memtrack could not check all of the run.
func (i issue) isUnchecked() bool { return i.rule == ruleError || i.rule == ruleIncomplete }

// issuesOf returns the run's problems, then the findings other than leaks, then the failing leaks, then the allowed
// leaks. Those that [view.IsInTest] accepts come last. The list is empty only for a clean verdict.
func issuesOf(s *view.Summary, o view.Options, repo *view.Repository) []issue {
	issues := problemsOf(s.Run)
	for i := range issues {
		issues[i].path = standIn(repo, s.Run.Root().Exe)
	}
	for _, entry := range s.Defects(func(e *view.DefectEntry) bool { return o.ListsDefect(e) && !e.InUse }) {
		issues = append(issues, newIssue(entry, s, repo, o.Full))
	}
	for _, class := range model.OtherClasses() {
		for _, finding := range s.Run.FindingsOf(class, model.IsOpen) {
			issues = append(issues, newIssue(finding, s, repo, o.Full))
		}
	}
	for _, entry := range view.Entries(s.Run, o.ListsInCI) {
		issues = append(issues, newIssue(entry, s, repo, o.Full))
	}
	identify(issues, repo)
	inTests, others := lists.Partition(issues, func(i issue) bool { return i.finding != nil && view.IsInTest(i.finding) })
	return append(others, inTests...)
}

// Problems returns a printable sentence for each reason, other than a finding, why the run is not clean.
func Problems(run *model.Run) []string {
	return lists.Map(problemsOf(run), func(problem issue) string { return problem.message })
}

func problemsOf(run *model.Run) (issues []issue) {
	const unchecked = "memtrack could not check the run"
	for _, problem := range lists.Distinct(run.Errors) {
		issues = append(issues, issue{rule: ruleError, failing: true, title: unchecked, message: words.Printable(problem)})
	}
	switch run.Verdict {
	case model.Clean:
	case model.Incomplete:
		const title = "The leak check is incomplete"
		incomplete := issue{rule: ruleIncomplete, title: title, message: title + ": " + view.IncompleteHeadline(run) + "."}
		warnings := lists.Distinct(run.Warnings)
		incomplete.lines = lists.Map(warnings[:view.Options{}.Limit(len(warnings))], words.Printable)
		issues = append(issues, incomplete)
	case model.Leaks:
		if !slices.ContainsFunc(run.Findings(), model.IsGating) {
			const title = "A memory check failed"
			const message = title + ", and this report lists no leak for it. See the run's text report."
			issues = append(issues, issue{rule: ruleFailed, failing: true, title: title, message: message})
		}
	default:
		if issues == nil {
			issues = append(issues, issue{rule: ruleError, failing: true, title: unchecked, message: unchecked + "."})
		}
	}
	return issues
}

func newIssue(finding model.Finding, s *view.Summary, repo *view.Repository, full bool) issue {
	common := finding.Common()
	frame := markedFrame(finding, repo)
	function := words.Printable(words.Label(frame))
	d := finding.Describe(model.Wording{Medium: model.InCI, Mark: s.Run.Mark(), Function: function})
	i := issue{
		rule: finding.Class().Rule.ID, failing: common.Gating, finding: finding,
		title: words.Printable(d.Title), message: words.Printable(cmp.Or(d.Message, d.Title+", in "+function+".")),
	}
	process := s.Processes[common.Process]
	i.path, i.line = locate(repo, frame, process)
	traces := []view.Trace{{Rows: view.Rows(common.Stack, false, full)}}
	if leak := i.leak(); leak != nil {
		d.Details = slices.Insert(d.Details, 0, s.Whose(leak.Processes...))
		traces = view.Traces(&leak.Leak, full)
		if leak.LostAt.IsPlaced() {
			traces[0].Heading = "lost at" // The message says how.
		}
		traces[len(traces)-1].Notes = append(traces[len(traces)-1].Notes, leak.HeldLines(s.Run.Mark())...)
		i.moveToLoss(&leak.Leak, repo, process)
	}
	if defect := i.defect(); defect != nil {
		d.Details, traces = slices.Insert(d.Details, 0, s.Whose(defect.Processes...)), defectTraces(defect, full)
	}
	for _, detail := range d.Details {
		if detail != "" {
			i.lines = append(i.lines, "    "+words.Printable(detail))
		}
	}
	traces = append(traces, i.failure().Traces(full)...)
	i.lines = append(i.lines, view.TraceLines(traces, repo, full)...)
	return i
}

// moveToLoss puts a leak's issue on the line where its last pointer went, if that is known.
func (i *issue) moveToLoss(leak *model.Leak, repo *view.Repository, process *model.Process) {
	loss := leak.LostAt
	if !loss.IsPlaced() {
		return
	}
	frame := loss.Stack[loss.Blamed(repo.Has)]
	i.title = "Leak in " + words.Printable(words.Label(frame))
	i.message += " It was " + words.Printable(view.LossPhrase(leak)) + "."
	if path, line := locate(repo, frame, process); line > 0 {
		i.path, i.line = path, line
	}
}

// inRepository reports whether a frame is a line of the user's that a CI service can show.
func inRepository(repo *view.Repository, frame model.Frame) bool {
	return frame.Own && frame.HasLine() && repo.Has(frame.File)
}

// blame returns the frame that a CI service should mark, which is one in the repository if possible.
func blame(repo *view.Repository, stack []model.Frame) model.Frame {
	if len(stack) == 0 {
		return model.Frame{}
	}
	return stack[model.Blame{InRepository: repo.Has}.Frame(stack)]
}

// locate returns the file and the line at which to show a frame. The frame's process may be nil.
func locate(repo *view.Repository, frame model.Frame, process *model.Process) (path string, line int) {
	path = repo.Display(frame.File)
	switch {
	case frame.Own && frame.HasLine() && (filepath.IsAbs(path) || filepath.IsLocal(path)):
		return path, frame.Line
	case process != nil && !frame.Own:
		return standIn(repo, process.Exe), 0
	}
	return standIn(repo, frame.Module), 0
}

// standIn names a program or a library, for the formats that insist on a file.
func standIn(repo *view.Repository, module string) string {
	if module == "" {
		return "memtrack"
	}
	return cmp.Or(repo.Relative(module), filepath.Base(module))
}

// atMost cuts a list to limit issues, the last of which then counts the ones left out.
func atMost(issues []issue, limit int) []issue {
	if len(issues) <= limit {
		return issues
	}
	rest := issues[limit-1:]
	return append(slices.Clone(issues[:limit-1]), issue{
		rule:    ruleMore,
		failing: slices.ContainsFunc(rest, func(i issue) bool { return i.failing }),
		title:   "More findings",
		message: units.Count(uint64(len(rest))) + " more findings do not fit here. The JSON report has them all.",
		path:    rest[0].path,
		id:      fmt.Sprintf("%016x", 0),
	})
}
