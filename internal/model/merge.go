package model

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/base/lists"
)

// Merge joins the reports of a test suite's shards into one. It does not change them.
func Merge(runs []*Run) (*Run, error) {
	if len(runs) == 0 {
		return nil, errors.New("no reports to merge; name at least one")
	}
	merged := &Run{
		Version:            Version,
		Verdict:            Clean,
		SampleInterval:     runs[0].SampleInterval,
		UnusedSuppressions: runs[0].UnusedSuppressions,
		UnmetBaseline:      runs[0].UnmetBaseline,
	}
	for i, run := range runs {
		if run.SampleInterval != merged.SampleInterval {
			return nil, fmt.Errorf("report 1 was made with --sample %d and report %d with --sample %d; "+
				"run every shard with the same", merged.SampleInterval, i+1, run.SampleInterval)
		}
		if err := checkProcessIDs(run); err != nil {
			return nil, fmt.Errorf("report %d is damaged: %w; write it again", i+1, err)
		}
		if slices.Index(verdicts, run.Verdict) < slices.Index(verdicts, merged.Verdict) {
			merged.Verdict = run.Verdict
		}
		if run.Defects != nil {
			merged.Defects = lists.NotNil(merged.Defects)
		}
		appendRenumbered(merged, run)
		merged.Errors = append(merged.Errors, run.Errors...)
		merged.Accesses = MergeAccesses(merged.Accesses, run.Accesses)
		merged.Sweep = mergeSweeps(merged.Sweep, run.Sweep)
		merged.Warnings = append(merged.Warnings, run.Warnings...)
		merged.UnmetBaseline = intersect(merged.UnmetBaseline, run.UnmetBaseline,
			func(entry BaselineRef) string { return entry.Fingerprint + entry.Tag })
		merged.UnusedSuppressions = intersect(merged.UnusedSuppressions, run.UnusedSuppressions,
			func(entry SuppressionRef) SuppressionRef {
				entry.File = filepath.Base(entry.File) // Each shard may have its own checkout directory.
				return entry
			})
	}
	merged.Errors = lists.Distinct(merged.Errors)
	merged.Warnings = lists.Distinct(merged.Warnings)
	slices.SortStableFunc(merged.Leaks, func(a, b Leak) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return merged, nil
}

// appendRenumbered adds a shard's processes and findings, and gives the processes ids that are unique in merged.
func appendRenumbered(merged, shard *Run) {
	ids := make(map[int]int, len(shard.Processes))
	for i, process := range shard.Processes {
		ids[process.ID] = len(merged.Processes) + i + 1
	}
	for _, process := range shard.Processes {
		process.ID = ids[process.ID]
		if process.Parent != nil {
			process.Parent = new(ids[*process.Parent])
		}
		merged.Processes = append(merged.Processes, process)
	}
	for _, finding := range shard.Findings() {
		common := finding.Common()
		merged.AddFinding(finding, ids[common.Process], common.PID)
	}
}

// intersect returns the entries of a whose key is also in b.
func intersect[T any, K comparable](a, b []T, key func(T) K) []T {
	inB := make(map[K]bool, len(b))
	for _, entry := range b {
		inB[key(entry)] = true
	}
	var both []T
	for _, entry := range a {
		if inB[key(entry)] {
			both = append(both, entry)
		}
	}
	return both
}
