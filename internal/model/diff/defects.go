package diff

import (
	"cmp"
	"slices"

	"memtrack/internal/base/lists"
	"memtrack/internal/model"
)

// A Finding is the user's defects that share a fingerprint.
type Finding struct {
	Kind        model.DefectKind `json:"kind"`
	Fingerprint string           `json:"fingerprint"`
	Count       Change           `json:"count"`
	Stack       []model.Frame    `json:"stack"`
	// Defect is one of them. It is from the new run if that has any.
	Defect *model.Defect `json:"-"`
}

func isGuarded(run *model.Run) bool {
	return slices.ContainsFunc(run.Processes, func(p model.Process) bool { return p.Guards != nil })
}

// compareDefects lists the findings whose counts changed, from the one that grew most to the one that shrank most.
func (c *Comparison) compareDefects(before, after *model.Run) {
	if before.Defects == nil || after.Defects == nil {
		if len(before.Defects)+len(after.Defects) > 0 {
			c.Warnings = append(c.Warnings, "only one run has a list of findings other than leaks, so they are not compared")
		}
		return
	}
	comparesAccesses := isGuarded(before) == isGuarded(after)
	if !comparesAccesses {
		c.Warnings = append(c.Warnings, "only one run had guards, so bad accesses are not compared")
	}
	index := map[string]int{}
	for side, run := range []*model.Run{oldSide: before, newSide: after} {
		for i := range run.Defects {
			d := &run.Defects[i]
			if !d.Own || d.Check() == model.CheckAccesses && !comparesAccesses {
				continue
			}
			if _, known := index[d.Fingerprint]; !known {
				index[d.Fingerprint] = len(c.Findings)
				c.Findings = append(c.Findings, Finding{Kind: d.Kind, Fingerprint: d.Fingerprint})
			}
			f := &c.Findings[index[d.Fingerprint]]
			f.Defect, f.Stack = d, lists.NotNil(d.Site())
			*[]*uint64{oldSide: &f.Count.Old, newSide: &f.Count.New}[side] += d.Count
			f.Count.Change = int64(f.Count.New - f.Count.Old)
		}
	}
	c.Findings = slices.DeleteFunc(c.Findings, func(f Finding) bool { return f.Count.Change == 0 })
	slices.SortStableFunc(c.Findings, func(a, b Finding) int { return cmp.Compare(b.Count.Change, a.Count.Change) })
}
