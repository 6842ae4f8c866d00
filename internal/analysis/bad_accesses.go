package analysis

import (
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
)

// withoutEchoes leaves out the bad accesses that only show another one's mistake in a second way. A loop that runs off
// its block goes on through others. And a site's blocks are guarded in different ways, so canaries find damage in some
// where a write to others was caught as it happened.
func withoutEchoes(list []ledger.Defect) (kept []ledger.Defect) {
	type damage struct {
		kind model.DefectKind
		site uint32
	}
	caught, overruns := map[damage]bool{}, map[ledger.Call]bool{}
	for _, d := range list {
		if d.Details.Check() == model.CheckAccesses && d.Details.Noticed == "" {
			if d.Details.Access == "write" && d.Block.Site != 0 {
				caught[damage{d.Details.Kind, d.Block.Site}] = true
			}
			if overruns[d.Call] {
				continue
			}
			isOverrun := d.Details.Kind == model.Overflow || d.Details.Kind == model.Underflow
			overruns[d.Call] = isOverrun && d.Call.Stack != stacks.Whole
		}
		kept = append(kept, d)
	}
	return slices.DeleteFunc(kept, func(d ledger.Defect) bool {
		return d.Details.Noticed != "" && caught[damage{d.Details.Kind, d.Block.Site}]
	})
}

// withoutExplainedAborts leaves out the C library's abort for damage if a bad free or access was found too, since that
// is the mistake.
func withoutExplainedAborts(list []ledger.Defect) []ledger.Defect {
	explains := func(d ledger.Defect) bool {
		return d.Details.Kind != model.Crash && d.Details.Kind != model.MismatchedFree
	}
	if !slices.ContainsFunc(list, explains) {
		return list
	}
	return slices.DeleteFunc(list, func(d ledger.Defect) bool { return d.Details.Signal == int(unix.SIGABRT) })
}

// describeInstruction adds what the code at the top of a bad access's stack tells.
func (l *defectLister) describeInstruction(d *model.Defect, logged *ledger.Defect) {
	if d.Access == "" || d.Noticed != "" || logged.Function != "" || len(d.Stack) == 0 {
		return
	}
	dropVariants(d.Stack)
	frame, _, _ := l.symbols.Stacks.Caller(logged.Call.Stack)
	// After a call through a bad pointer, the stack starts at that call, which is not what faulted.
	isFaulting := logged.Registers == nil || logged.Registers.PC == arch.CallSite(frame.PC)
	if object, address := l.symbols.locate(frame); object != nil && d.AccessBytes == 0 && isFaulting {
		const maxInstruction = 16
		decodeAccess(d, object.Code(address, maxInstruction), logged.Registers)
	}
}

// dropVariants names the C library's innermost functions without the processor that each was chosen for.
func dropVariants(stack []model.Frame) {
	for i := 0; i < len(stack) && libc.IsLibrary(stack[i].Module); i++ {
		stack[i].Function = libc.WithoutVariant(stack[i].Function)
	}
}
