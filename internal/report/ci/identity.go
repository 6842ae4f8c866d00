package ci

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strconv"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// An anchor is what an issue's id is made from: a rule, a fingerprint and the user's innermost line. Services keep the
// ids, so it does not depend on which line is marked, or on whether the run had --explain.
type anchor struct {
	// key has all but the line, since lines move.
	key  string
	line int
	// variant tells apart the anchors of one line.
	variant string
}

// identify sets each id. Anchors that share a key are told apart by the order of their lines, and issues that share an
// anchor by the order of their marked lines.
func identify(issues []issue, repo *view.Repository) {
	var all []anchor
	chosen := make([]anchor, len(issues))
	for i := range issues {
		var others []anchor
		chosen[i], others = anchorsOf(&issues[i], i, repo)
		all = append(append(all, chosen[i]), others...)
	}
	all = lists.Distinct(all)
	slices.SortStableFunc(all, func(a, b anchor) int { return cmp.Compare(a.line, b.line) })
	ordinals, counts := make(map[anchor]int), make(map[string]int)
	for _, a := range all {
		counts[a.key]++
		ordinals[a] = counts[a.key]
	}
	uses := make(map[anchor]int)
	for _, i := range byMarkedLine(issues) {
		a, hash := chosen[i], fnv.New64a()
		_, _ = fmt.Fprintf(hash, "%s\x00%d", a.key, ordinals[a])
		if uses[a] > 0 {
			_, _ = fmt.Fprintf(hash, "\x00%d", uses[a])
		}
		uses[a]++
		issues[i].id = fmt.Sprintf("%016x", hash.Sum64())
	}
}

// byMarkedLine returns the indexes of the issues, in an order that does not depend on their sizes.
func byMarkedLine(issues []issue) []int {
	order, marked := make([]int, len(issues)), make([]model.Frame, len(issues))
	for i := range issues {
		order[i] = i
		if leak := issues[i].leak(); leak != nil {
			marked[i] = view.MarkedAllocation(&leak.Leak)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(marked[a].Function, marked[b].Function), cmp.Compare(marked[a].Line, marked[b].Line),
			cmp.Compare(issues[a].line, issues[b].line))
	})
	return order
}

// anchorsOf returns the anchor of the issue at a position, and those of all the leaks in it.
func anchorsOf(i *issue, position int, repo *view.Repository) (chosen anchor, others []anchor) {
	entry := i.leak()
	if entry == nil {
		chosen.key = i.rule
		if i.finding != nil {
			chosen = anchorOf(i.finding, repo)
		}
		chosen.variant = strconv.Itoa(position)
		return chosen, nil
	}
	// Which of an entry's leaks is the largest changes with the input, but which is the shallowest rarely does.
	shallowest := slices.MinFunc(entry.Leaks, func(a, b *model.Leak) int {
		return cmp.Or(cmp.Compare(len(a.Stack), len(b.Stack)), cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	for _, part := range append([]*view.Entry{entry}, entry.Holds...) {
		for _, leak := range part.Leaks {
			others = append(others, anchorOf(leak, repo))
		}
	}
	return anchorOf(shallowest, repo), others
}

func anchorOf(finding model.Finding, repo *view.Repository) anchor {
	common := finding.Common()
	if defect, ok := finding.(*view.DefectEntry); ok {
		common.Stack = defect.Site()
	}
	a := anchor{key: finding.Class().Rule.ID + "\x00" + common.Fingerprint}
	if len(common.Stack) == 0 {
		return a
	}
	frame := common.Stack[model.Blame{InRepository: repo.Has}.AllocatingFrame(common.Stack)]
	path, line := locate(repo, frame, nil)
	if line > 0 && !filepath.IsAbs(path) {
		a.key += "\x00" + path
	}
	a.line, a.variant = line, view.FrameKey(frame)
	return a
}
