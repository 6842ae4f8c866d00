package tracee

import (
	"slices"

	"memtrack/internal/model"
)

// addLaterMisuse brings the bad frees and accesses of an earlier outcome up to date.
func (a *analyzer) addLaterMisuse(o *Outcome) {
	later := a.describe(examination{})
	if later.Process.Fault != "" {
		return
	}
	isMisuse := func(d model.Defect) bool { return d.Check().IsMisuse() }
	o.Run.Defects = append(later.Run.Defects, slices.DeleteFunc(o.Run.Defects, isMisuse)...)
	(*Messages)(&o.Run.Warnings).Add(later.Run.Warnings...)
}
