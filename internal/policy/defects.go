package policy

import (
	"slices"

	"memtrack/internal/model"
	"memtrack/internal/model/fingerprint"
	clib "memtrack/internal/platform/libc"
)

// judgeDefect finishes what [attribute] has begun: a defect has more stacks, and rules of its own.
func (p *Policy) judgeDefect(d *model.Defect, o *owners) {
	process := o.process(d.Process)
	d.AllocatedStack, d.FreedStack = o.marked(d.Process, d.AllocatedStack), o.marked(d.Process, d.FreedStack)
	d.Fingerprint = fingerprint.OfDefect(d.Kind, o.fingerprint(d.Process, d.Site()))
	isMidway := process.End == model.Running || process.End == model.Signaled
	d.InUse = isMidway && (d.Kind == model.OpenDescriptor || d.Kind == model.UnjoinedThread)
	if name, ok := p.suppressions.MatchDefect(d); ok && d.SuppressedBy == "" {
		d.SuppressedBy = unlikeBaseline(name)
	}
}

// ownsDefect reports whether a defect is the user's to fix. A misuse is if their code had any part in it.
func (o *owners) ownsDefect(d *model.Defect) bool {
	if d.Check().IsMisuse() {
		return o.ownsProgram(d.Process) || o.inOwnModule(d.Site()) ||
			slices.ContainsFunc(d.Stacks(), func(stack *[]model.Frame) bool { return o.inOwnModule(*stack) })
	}
	caller := requester(d.Stack)
	return caller != nil &&
		(o.ownsModule(caller.Module) || o.lone[d.Process] == loneSubject && caller.Module == o.process(d.Process).Exe)
}

// requester returns the frame that asked for a descriptor, a mapping or a thread, or nil if the C library got it for
// itself. The standard libraries' streams and threads belong to their callers.
func requester(stack []model.Frame) *model.Frame {
	at := slices.IndexFunc(stack, func(f model.Frame) bool { return !f.IsHook() && !inLibc(f) && !inCxxRuntime(f) })
	if at < 0 {
		return nil
	}
	called := stack[:at]
	for len(called) > 0 && !inLibc(called[len(called)-1]) {
		called = called[:len(called)-1]
	}
	if len(called) > 0 && !hasFunction(entryOf(called), clib.CallerReleases) {
		return nil
	}
	return &stack[at]
}

// looksFor reports whether a run can find the defects of a check. If not, it cannot call their entries in a baseline
// or a suppression file unused.
func (c *Config) looksFor(check model.Check, run *model.Run) bool {
	if check == model.CheckAccesses && !c.Guards || check.IsFatal() && !isWholeSweep(run) {
		return false
	}
	return !run.Sampled()
}
