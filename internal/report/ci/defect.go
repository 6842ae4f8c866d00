package ci

import (
	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
	"memtrack/internal/report/words"
)

// defect returns the defects that the issue is about, or nil.
func (i issue) defect() *view.DefectEntry {
	entry, _ := i.finding.(*view.DefectEntry)
	return entry
}

// markedFrame returns the frame at which a CI service should show a finding.
func markedFrame(finding model.Finding, repo *view.Repository) model.Frame {
	if e, ok := finding.(*view.DefectEntry); ok && len(e.Site()) > 0 {
		return e.Site()[e.Blamed(repo.Has)]
	}
	return blame(repo, finding.Common().Stack)
}

func defectTraces(e *view.DefectEntry, full bool) []view.Trace {
	return lists.Map(view.DefectTraces(&e.Defect, full), func(t view.DefectTrace) view.Trace { return t.Trace })
}

// addDefect adds a defect's stacks and tests. The allocation and the free of its block are related locations.
func (r *sarifResult) addDefect(e *view.DefectEntry, repo *view.Repository) {
	r.Properties = &sarifProperties{Kind: e.Kind, Tests: lists.Map(e.Tests, words.Printable)}
	for _, trace := range view.DefectTraces(&e.Defect, false) {
		r.addFlow(trace.Heading, trace.Stack, repo)
	}
	r.addRelated(blame(repo, e.AllocatedStack), "allocated here", repo)
	if at := (model.Blame{InRepository: repo.Has}).Call(e.FreedStack); at >= 0 {
		r.addRelated(e.FreedStack[at], "freed here", repo)
	}
}

// defectsByTest divides a failing entry among its tests, which key tells apart.
func defectsByTest(e *view.DefectEntry, key func(process int, test string) string) (parts []*view.DefectEntry) {
	var keys []string
	groups := make(map[string][]*model.Defect)
	for _, d := range e.Defects {
		k := key(d.Process, d.Test)
		keys, groups[k] = append(keys, k), append(groups[k], d)
	}
	for _, k := range lists.Distinct(keys) {
		parts = append(parts, view.DefectEntries(groups[k])...)
	}
	return parts
}
