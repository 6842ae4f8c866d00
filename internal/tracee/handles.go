package tracee

import (
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/model"
)

// addHandles completes the outcome of __lsan_do_leak_check, which may be nil, with the descriptors and threads that the
// process has left at its exit. That stops the process a second time, so it is done only on request.
func (a *analyzer) addHandles(ch *channel, o *Outcome) {
	asked := a.config.Request
	if o == nil || !asked.Handles {
		return
	}
	request := analysis.Request{AfterCheck: true, Handles: true, OtherDescriptors: asked.OtherDescriptors}
	later := a.describe(a.examine(ch, request))
	isMisuse := func(d model.Defect) bool { return d.Check().IsMisuse() }
	o.Run.Defects = append(o.Run.Defects, slices.DeleteFunc(later.Run.Defects, isMisuse)...)
	o.Process.OtherDescriptors = later.Process.OtherDescriptors
	(*Messages)(&o.Run.Warnings).Add(later.Run.Warnings...)
}
