package analysis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"memtrack/internal/ledger"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// A stuckThread is where all the looks at one thread agree that it is.
type stuckThread struct {
	tid  int
	hang model.Defect
	// moves is set if the looks differ.
	moves bool
}

// DescribeHang returns the hang of a process, at the thread that is most likely its cause. failedTID is the thread
// whose allocation was made to fail, or 0.
func DescribeHang(symbols *Symbolizer, looks []ledger.Look, failedTID int) model.Defect {
	byThread := map[int][]ledger.Look{}
	for _, look := range looks {
		if look.Stack != stacks.Whole {
			byThread[look.TID] = append(byThread[look.TID], look)
		}
	}
	best, bestRank := model.Defect{Kind: model.Hang, Count: 1}, -1
	for _, tid := range slices.Sorted(maps.Keys(byThread)) {
		thread := joinLooks(symbols, byThread[tid])
		if rank := thread.rank(failedTID); rank > bestRank {
			best, bestRank = thread.hang, rank
		}
	}
	return best
}

// rank is higher for a more likely cause. Any other wait than for a lock may be that of an idle thread.
func (t *stuckThread) rank(failedTID int) int {
	takesLock := func(f model.Frame) bool {
		return libc.IsComponent(f.Module) && strings.Contains(f.Function, "pthread_") && strings.HasSuffix(f.Function, "lock")
	}
	switch stack := t.hang.Stack; {
	case t.tid == failedTID:
		return 3
	case slices.ContainsFunc(stack, takesLock):
		return 2
	case t.moves || len(stack) > 0 && !libc.IsComponent(stack[0].Module):
		return 1
	}
	return 0
}

// joinLooks keeps the outer frames that all looks at a thread share, which end in the function that has the loop.
func joinLooks(symbols *Symbolizer, looks []ledger.Look) stuckThread {
	last := looks[len(looks)-1]
	if last.IsLast {
		looks = []ledger.Look{last}
	}
	t := stuckThread{tid: last.TID, hang: model.Defect{Kind: model.Hang, Count: 1, Thread: last.Thread}}
	hang := &t.hang
	for _, look := range looks {
		hang.Test = cmp.Or(hang.Test, look.Test)
		switch stack, cut := symbols.CallStack(look.Stack, "", ""); {
		case hang.Stack == nil || hang.StackCut && !cut:
			hang.Stack, hang.StackCut = stack, cut
		case !cut: // A cut stack has no outer end to compare.
			t.moves = t.moves || look.Stack != last.Stack
			hang.Stack = commonOuterPart(hang.Stack, stack)
		}
	}
	dropVariants(hang.Stack)
	return t
}

// commonOuterPart ends in the outermost function in which two stacks are at different lines. It gives that the earlier
// line, so that the result does not depend on the order of the looks.
func commonOuterPart(a, b []model.Frame) []model.Frame {
	for i, j := len(a)-1, len(b)-1; i >= 0; i, j = i-1, j-1 {
		switch {
		case j < 0 || a[i].Function != b[j].Function || a[i].Module != b[j].Module:
			return a[i+1:]
		case b[j].Line != 0 && (a[i].Line == 0 || b[j].Line < a[i].Line):
			return b[j:]
		case a[i].Line != b[j].Line || a[i].Function == "" && a[i].Address != b[j].Address:
			return a[i:]
		}
	}
	return a
}
