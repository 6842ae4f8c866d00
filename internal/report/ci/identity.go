package ci

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/report/view"
)

// An anchor is what an issue's id is made from. Services keep the ids, so it does not depend on which line is marked,
// or on whether the run had --explain.
type anchor struct {
	issue *issue
	key   string
	line  int
}

// identify sets each id. Issues that share a fingerprint and a file are told apart by the order of their lines.
func identify(issues []issue, repo *view.Repository) {
	anchors := make([]anchor, len(issues))
	for i := range issues {
		anchors[i] = anchorOf(&issues[i], repo)
	}
	slices.SortStableFunc(anchors, func(a, b anchor) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.issue.line, b.issue.line))
	})
	seen := make(map[string]int)
	for _, a := range anchors {
		seen[a.key]++
		hash := fnv.New64a()
		_, _ = fmt.Fprintf(hash, "%s\x00%d", a.key, seen[a.key])
		a.issue.id = fmt.Sprintf("%016x", hash.Sum64())
	}
}

func anchorOf(i *issue, repo *view.Repository) anchor {
	a := anchor{issue: i, key: i.rule}
	if i.finding == nil {
		return a
	}
	common := i.finding.Common()
	if entry := i.leak(); entry != nil {
		// Which of an entry's leaks is the largest changes with the input, but which is the shallowest rarely does.
		common = slices.MinFunc(entry.Leaks, func(a, b *model.Leak) int {
			return cmp.Or(cmp.Compare(len(a.Stack), len(b.Stack)), cmp.Compare(a.Fingerprint, b.Fingerprint))
		}).Common()
	}
	a.key += "\x00" + common.Fingerprint
	if len(common.Stack) == 0 {
		return a
	}
	path, line := locate(repo, innermost(repo, common.Stack), nil)
	if line > 0 && !filepath.IsAbs(path) {
		a.key += "\x00" + path
	}
	a.line = line
	return a
}
