package tracee

import (
	"fmt"
	"path/filepath"
	"slices"

	"memtrack/internal/analysis"
	"memtrack/internal/base/lines"
	"memtrack/internal/base/units"
	"memtrack/internal/model"
)

// scanBeforeExec answers a thread that is about to exec. What it finds is only a warning, since a program has no reason
// to tidy up first. If the exec fails, the scan at the exit finds the same blocks again.
func (c *children) scanBeforeExec(ch *channel) {
	t, control := c.parent, c.parent.process.control
	if t.checked {
		ch.finish(0)
		return
	}
	copy(control.Requester.MoreRegisters[:], control.ExecRoots[:])
	found := t.analyzer.examine(ch, analysis.Request{Scan: true, LostOnly: true})
	ch.finish(0)
	o := t.analyzer.describe(found)
	o.Process.End = model.Exited
	isHarmless := func(leak model.Leak) bool {
		return !leak.Gating || leak.Kind == model.Unfreed || leak.Kind == model.Reachable
	}
	c.lostBeforeExec = ""
	if lost := slices.DeleteFunc(t.config.JudgeAlone(o).Leaks, isHarmless); len(lost) > 0 {
		c.lostBeforeExec = t.program.name() + describeLostBeforeExec(lost)
	}
}

func describeLostBeforeExec(lost []model.Leak) string {
	var bytes, blocks uint64
	for i := range lost {
		bytes, blocks = bytes+lost[i].Bytes, blocks+lost[i].Blocks
	}
	var place string
	if at := (model.Blame{}).Frame(lost[0].Stack); at >= 0 {
		if frame := &lost[0].Stack[at]; frame.Own && frame.HasLine() {
			place = fmt.Sprintf(" (see %s:%d)", lines.Printable(filepath.Base(frame.File)), frame.Line)
		}
	}
	return fmt.Sprintf(" had lost %s in %s%s when it ran another program, and leaks at an exec are not counted; "+
		"to fail on them, call __lsan_do_leak_check before the exec", units.Size(bytes), units.Plural(blocks, "block"), place)
}

// warnOfLostBeforeExec completes the outcome of a process that has run another program.
func (c *children) warnOfLostBeforeExec(o *Outcome) {
	if c.lostBeforeExec != "" {
		o.Warn(c.lostBeforeExec)
	}
}
