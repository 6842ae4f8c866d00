package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"memtrack/internal/app/replay"
	"memtrack/internal/base/lists"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// A result is a finding, as the first trial that had it showed it.
type result struct {
	trial int
	// findings has the finding, and then the indirect leaks that it holds. ancestry starts with their process.
	findings []model.Finding
	ancestry []model.Process
	failure  model.Injection
	// runs counts the trials that had it.
	runs int
}

// results gathers what the trials have shown. What it keeps does not depend on the order in which they end. It is safe
// for concurrent use.
type results struct {
	mu      sync.Mutex // Guards all the fields.
	summary *model.Sweep
	byKey   map[string]*result
	// failing counts the trials that had a finding.
	failing int
	// notes has those of the trials, by their text.
	notes map[string]*note
}

// A note is a remark that some trials have in common.
type note struct {
	runs int
	// trial is the index of the first, and command repeats that. It is empty if no allocation failed.
	trial   int
	command string
}

func newResults(summary *model.Sweep) *results {
	return &results{summary: summary, byKey: map[string]*result{}, notes: map[string]*note{}}
}

// keyOf is equal for the findings of which a report needs only one. Suppressions and baselines go by the functions of a
// finding's own stack, so each such route is kept, and the report joins them.
func keyOf(f model.Finding) string {
	leak, isLeak := f.(*model.Leak)
	if !isLeak {
		d := f.(*model.Defect)
		return string(d.Kind) + routeKey(model.Leak{Stack: d.Site(), StackCut: d.StackCut}, d.Blamed(nil)) + d.SuppressedBy
	}
	key := string(leak.Kind) + routeKey(*leak, model.Blame{}.Frame(leak.Stack)) + leak.SuppressedBy
	if leak.LostAt.IsPlaced() {
		key += view.FrameKey(view.Marked(leak))
	}
	return key
}

// routeKey leaves out from which of their lines the callers of the marked frame have come.
func routeKey(leak model.Leak, marked int) string {
	leak.Stack = slices.Clone(leak.Stack)
	for i := marked + 1; i < len(leak.Stack); i++ {
		if caller := &leak.Stack[i]; caller.Function != "" {
			caller.Line, caller.Address = 0, 0
		}
	}
	return view.HistoryKey(&leak)
}

func (r *results) progress() (tried, failing int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary.Tried, r.failing
}

func (r *results) has(f model.Finding) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[keyOf(f)] != nil
}

// add takes a trial. It only counts what tests have abandoned, unless that is to be listed.
func (r *results) add(t *trial, listsAbandoned bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Tried++
	if t.isUnchecked {
		r.summary.Unchecked++
	} else if t.failure == nil {
		r.summary.Unreached++
	}
	if slices.ContainsFunc(t.findings, model.IsOpen) {
		r.failing++
	}
	for _, text := range lists.Distinct(t.notes) {
		n := cmp.Or(r.notes[text], &note{trial: t.index})
		r.notes[text] = n
		n.runs++
		if t.index <= n.trial && t.failure != nil {
			n.trial, n.command = t.index, t.failure.Command
		}
	}
	seen, before := map[string]bool{}, r.summary.Abandoned.Blocks
	for _, f := range t.findings {
		group, isAbandoned := withHeld(t.run, f), f.Common().SuppressedBy == model.AbandonedByTest
		for _, member := range group {
			if leak, isLeak := member.(*model.Leak); isLeak && isAbandoned {
				r.summary.Abandoned.Bytes += leak.Bytes
				r.summary.Abandoned.Blocks += leak.Blocks
			}
		}
		if !isAbandoned || listsAbandoned && isLeak(f) {
			r.keep(t, group, seen)
		}
	}
	if r.summary.Abandoned.Blocks > before {
		r.summary.Abandoned.Runs++
	}
}

// keep notes a finding with what it holds. seen has the keys that the trial has had so far.
func (r *results) keep(t *trial, group []model.Finding, seen map[string]bool) {
	key := keyOf(group[0])
	if seen[key] {
		// The stacks of one run may differ only in lines, or in the depth of a recursion.
		if kept := r.byKey[key]; kept.trial == t.index && kept.ancestry[0].ID == group[0].Common().Process {
			kept.findings = append(kept.findings, group...)
		}
		return
	}
	seen[key] = true
	kept := cmp.Or(r.byKey[key], &result{trial: t.index})
	r.byKey[key] = kept
	kept.runs++
	if t.index > kept.trial {
		return
	}
	kept.trial, kept.findings, kept.failure, kept.ancestry = t.index, group, *t.failure, nil
	process := t.processes[group[0].Common().Process]
	kept.failure.InTest = hasReachedTest(group[0], process, t.failure)
	for _, p := range replay.Ancestry(t.processes, process) {
		kept.ancestry = append(kept.ancestry, *p)
	}
}

// withHeld returns copies of a finding and of its parts of the indirect leaks.
func withHeld(run *model.Run, f model.Finding) []model.Finding {
	holder, isLeak := f.(*model.Leak)
	if !isLeak {
		return []model.Finding{new(*f.(*model.Defect))}
	}
	group := []model.Finding{new(*holder)}
	for _, leak := range run.Leaks {
		at := slices.IndexFunc(leak.LostWith, func(p model.Portion) bool { return p.HolderID == holder.HolderID })
		if at >= 0 && leak.Process == holder.Process {
			part := leak.LostWith[at]
			leak.Bytes, leak.Blocks, leak.LostWith = part.Bytes, part.Blocks, []model.Portion{part}
			if holder.IsAbandoned() || holder.SuppressedBy == model.InSystemLibrary {
				leak.SuppressedBy = holder.SuppressedBy
			}
			group = append(group, &leak)
		}
	}
	return group
}

// addTo gives a run the warnings, the findings and their processes, once the trials are over.
func (r *results) addTo(run *model.Run) {
	const maxNotes = 10
	texts := slices.Sorted(maps.Keys(r.notes))
	slices.SortStableFunc(texts, func(a, b string) int { return cmp.Compare(r.notes[b].runs, r.notes[a].runs) })
	for _, text := range texts[:min(len(texts), maxNotes)] {
		warning := fmt.Sprintf("in %s, %s", units.Plural(r.notes[text].runs, "run"), text)
		if command := r.notes[text].command; command != "" {
			warning += "; the first was " + command
		}
		run.Warnings = append(run.Warnings, warning)
	}
	type processOfTrial struct{ trial, id int }
	ids := map[processOfTrial]int{}
	keys := slices.Sorted(maps.Keys(r.byKey))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(r.byKey[a].trial, r.byKey[b].trial) })
	for _, key := range keys {
		kept := r.byKey[key]
		var id *int
		for _, p := range slices.Backward(kept.ancestry) {
			same := processOfTrial{kept.trial, p.ID}
			if ids[same] == 0 {
				p.ID, p.Parent, p.Swept = len(run.Processes)+1, id, true
				ids[same], run.Processes = p.ID, append(run.Processes, p)
			}
			id = new(ids[same])
		}
		kept.failure.Runs = kept.runs
		for _, f := range kept.findings {
			common := f.Common()
			common.Injected = &kept.failure
			f.SetCommon(common)
			run.AddFinding(f, *id, common.PID)
		}
	}
}
