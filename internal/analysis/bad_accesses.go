package analysis

import (
	"slices"

	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
)

// withoutEchoes leaves out the damage that canaries have found, where a write to a block of the same site was caught as
// it happened. A site's blocks are guarded in different ways, so one mistake often shows in both.
func withoutEchoes(list []ledger.Defect) []ledger.Defect {
	type mistake struct {
		kind model.DefectKind
		site uint32
	}
	caught := map[mistake]bool{}
	for i := range list {
		if d := &list[i]; d.Details.Access == "write" && d.Details.Noticed == "" && d.Block.Site != 0 {
			caught[mistake{d.Details.Kind, d.Block.Site}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(list), func(d ledger.Defect) bool {
		return d.Details.Noticed != "" && caught[mistake{d.Details.Kind, d.Block.Site}]
	})
}

// describeInstruction adds what the code at the top of a bad access's stack tells.
func (l *defectLister) describeInstruction(d *model.Defect, logged *ledger.Defect) {
	if d.Check() != model.CheckAccesses || d.Noticed != "" || logged.Function != "" || len(d.Stack) == 0 {
		return
	}
	for i := 0; i < len(d.Stack) && libc.IsLibrary(d.Stack[i].Module); i++ {
		d.Stack[i].Function = libc.WithoutVariant(d.Stack[i].Function)
	}
	frame, _, _ := l.symbols.Stacks.Caller(logged.Call.Stack)
	// After a call through a bad pointer, the stack starts at that call, which is not what faulted.
	isFaulting := logged.Registers == nil || logged.Registers.PC == arch.CallSite(frame.PC)
	if object, address := l.symbols.locate(frame); object != nil && d.AccessBytes == 0 && isFaulting {
		const maxInstruction = 16
		decodeAccess(d, object.Code(address, maxInstruction), logged.Registers)
	}
}
