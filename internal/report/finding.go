package report

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// maxFindings is what GitHub keeps of a SARIF run. It also keeps JUnit and Code Quality files within GitLab's limits.
const maxFindings = 5000

// The rules that are about no leak. A leak's rule is "leak-" and its kind.
const (
	ruleError      = "run-error"
	ruleIncomplete = "run-incomplete"
	ruleFailed     = "run-failed"
	ruleMore       = "run-more"
	ruleBudget     = "heap-budget"
	ruleGrowth     = "heap-growth"
)

// A finding is one thing that a CI service shows: the leaks of one source line, or a fault of the whole run.
// Its title, message and lines are printable.
type finding struct {
	rule    string
	failing bool
	title   string
	message string
	// lines follow the message: the processes and the stack.
	lines []string
	// path is never empty. If line is 0, it is a program that stands in for the unknown source file.
	path string
	line int
	// id is unique in the report, and is made of nothing that changes when lines move or sizes differ.
	id string
	// entry is nil unless the finding is a leak, and fingerprint empty for a fault of the run.
	entry       *entry
	fingerprint string
}

func (f finding) text() string {
	return strings.Join(append([]string{f.message}, f.lines...), "\n")
}

func leakRule(kind model.Kind) string { return "leak-" + string(kind) }

// listsInCI keeps every gating leak, whatever --show says: a report that lacks one could read as a pass.
func (o Options) listsInCI(leak *model.Leak) bool {
	return leak.Gating || isOpen(leak) && o.shows(leak, model.Definite, model.Indirect)
}

// findings returns the run's faults, its overruns and growth, then the gating leaks, then the leaks that are allowed.
// It is empty only for a clean verdict.
func findings(run *model.Run, o Options, repo *repository) []finding {
	s := summarise(run)
	list := s.runFindings(repo)
	for _, g := range s.gates() {
		list = append(list, s.gateFinding(g, repo, o.Full))
	}
	for _, e := range group(selectLeaks(run, o.listsInCI), func(leak *model.Leak) string {
		frame := repo.locate(leak.Stack)
		return leak.Fingerprint + "\x00" + repo.relative(frame.File) + "\x00" + frameKey(frame)
	}) {
		list = append(list, s.leakFinding(e, repo, o.Full))
	}
	identify(list)
	return list
}

// locate returns the frame that a CI service should mark: the user's innermost in the repository, if there is one.
func (r *repository) locate(stack []model.Frame) model.Frame {
	at := slices.IndexFunc(stack, func(f model.Frame) bool { return f.Own && hasLine(f) && r.relative(f.File) != "" })
	if at < 0 {
		at = culprit(stack)
	}
	if at < 0 {
		return model.Frame{}
	}
	return stack[at]
}

// standIn names a program where a format insists on a file.
func (r *repository) standIn(exe string) string {
	if exe == "" {
		return "memtrack"
	}
	return cmp.Or(r.relative(exe), filepath.Base(exe))
}

func (s summary) runFindings(repo *repository) []finding {
	var list []finding
	add := func(rule, title, message string, failing bool) {
		list = append(list, finding{
			rule: rule, failing: failing, title: title, message: printable(message), path: repo.standIn(rootOf(s.run).Exe),
		})
	}
	const unchecked = "memtrack could not check the run"
	for _, problem := range distinct(s.run.Errors) {
		add(ruleError, unchecked, problem, true)
	}
	switch s.run.Verdict {
	case model.Clean:
	case model.Incomplete:
		add(ruleIncomplete, "The leak check is incomplete", "The leak check is incomplete: "+s.headline()+".", false)
		warnings := distinct(s.run.Warnings)
		for _, warning := range warnings[:Options{}.limit(len(warnings))] {
			list[len(list)-1].lines = append(list[len(list)-1].lines, printable(warning))
		}
	case model.Leaks:
		if !slices.ContainsFunc(s.run.Leaks, func(leak model.Leak) bool { return leak.Gating }) && s.failedGates() == nil {
			add(ruleFailed, "A memory check failed", "A memory check failed, and this report lists no leak for it. See the run's text report.", true)
		}
	default:
		if list == nil {
			add(ruleError, unchecked, unchecked+".", true)
		}
	}
	return list
}

func (s summary) leakFinding(e *entry, repo *repository, full bool) finding {
	leak, frame := e.first, repo.locate(e.first.Stack)
	f := finding{rule: leakRule(leak.Kind), failing: leak.Gating, entry: e, fingerprint: leak.Fingerprint, title: "Leak"}
	f.message = e.words(s.run.Sampled()) + " " + kindWords(leak.Kind)
	if len(leak.Stack) > 0 {
		f.title += " in " + printable(label(frame))
		f.message += ", allocated in " + printable(label(frame))
	}
	if s.run.Sampled() {
		f.message += " (" + strings.TrimSuffix("estimated; "+e.intervals(), "; ") + ")"
	}
	f.message += "."

	f.path, f.line = s.placeOf(frame, leak.Process, repo)

	for _, detail := range s.details(e) {
		if detail != e.intervals() {
			f.lines = append(f.lines, "    "+printable(detail))
		}
	}
	for _, line := range stackLines(stackRows(leak, full), repo, full, false) {
		f.lines = append(f.lines, line.render(false))
	}
	return f
}

// placeOf returns the file and the line that stand for a frame of a process.
func (s summary) placeOf(frame model.Frame, id int, repo *repository) (path string, line int) {
	if path := repo.display(frame.File); frame.Own && hasLine(frame) && (filepath.IsAbs(path) || filepath.IsLocal(path)) {
		return path, frame.Line
	} else if process := s.processes[id]; process != nil && !frame.Own {
		return repo.standIn(process.Exe), 0
	}
	return repo.standIn(frame.Module), 0
}

func (s summary) gateFinding(g gate, repo *repository, full bool) finding {
	frame := repo.locate(g.stack)
	f := finding{rule: g.rule, failing: g.failing, fingerprint: g.fingerprint, title: "Heap budget exceeded"}
	f.message = printable("Over budget: " + g.title + "; the most is allocated in " + label(frame) + ".")
	if g.rule == ruleGrowth {
		f.title, f.message = printable("Growth in "+label(frame)), printable("What "+label(frame)+" allocates "+g.title+".")
	}
	f.path, f.line = s.placeOf(frame, g.process, repo)
	for _, line := range stackLines(stackRows(&model.Leak{Stack: g.stack}, full), repo, full, false) {
		f.lines = append(f.lines, line.render(false))
	}
	return f
}

// identify sets each id. Findings that share a fingerprint and a file are told apart by the order of their lines.
func identify(list []finding) {
	byLine := make([]*finding, len(list))
	for i := range list {
		byLine[i] = &list[i]
	}
	slices.SortStableFunc(byLine, func(a, b *finding) int { return cmp.Compare(a.line, b.line) })
	seen := make(map[string]int)
	for _, f := range byLine {
		key := f.rule
		if f.entry != nil || f.fingerprint != "" {
			key += "\x00" + f.fingerprint
		}
		if f.line > 0 && !filepath.IsAbs(f.path) {
			key += "\x00" + f.path
		}
		seen[key]++
		hash := fnv.New64a()
		_, _ = fmt.Fprintf(hash, "%s\x00%d", key, seen[key])
		f.id = fmt.Sprintf("%016x", hash.Sum64())
	}
}

// atMost cuts list to limit findings, the last of which then counts the ones left out.
func atMost(list []finding, limit int) []finding {
	if len(list) <= limit {
		return list
	}
	rest := list[limit-1:]
	return append(slices.Clone(list[:limit-1]), finding{
		rule:    ruleMore,
		failing: slices.ContainsFunc(rest, func(f finding) bool { return f.failing }),
		title:   "More findings",
		message: commas(uint64(len(rest))) + " more findings do not fit here. The JSON report has them all.",
		path:    rest[0].path,
		id:      fmt.Sprintf("%016x", 0),
	})
}
