package ledger

import (
	"fmt"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/wire"
)

var notices = [...]model.Notice{
	wire.NoticeInstruction: "", wire.NoticeCall: "",
	wire.NoticeFree: model.AtFree, wire.NoticeReuse: model.AtReuse, wire.NoticeEnd: model.AtExit,
}

func directionOf(access uint64) string {
	if access&wire.AccessWrites != 0 {
		return "write"
	}
	return "read"
}

// applyBadAccess applies an EventBadAccess, which wire/guards.h describes.
func applyBadAccess(s *RingSink, e event) error {
	l, access, bytes, start := s.ledger, e.body.Word(), e.body.Word(), e.body.Word()
	notice := uint8(access)
	if int(notice) >= len(notices) {
		return fmt.Errorf("%w: notice %d is unknown", wire.ErrCorrupt, notice)
	}
	d := Defect{Call: Call{Stack: e.stack}, Details: model.Defect{
		Kind: model.Overflow, Address: model.Address(e.value), Access: directionOf(access), AccessBytes: bytes,
		Noticed: notices[notice],
	}}
	isFreed := access&wire.AccessFreed != 0
	if isFreed {
		d.Details.Kind = model.UseAfterFree
	} else if e.value < start {
		d.Details.Kind = model.Underflow
	}
	if notice == wire.NoticeCall {
		d.Function = readName(e.body)
	}
	if access&wire.AccessFaulted != 0 {
		d.Call.Stack = l.interruptedStack(e.stack)
	}
	// A loop may make the same mistake very often, and the search for a freed block is slow.
	if d.Details.Noticed == "" && l.defects.countAgain(defectKey{kind: d.Details.Kind, call: d.Call}) {
		return nil
	}
	if start != 0 {
		d.Block = l.explain(start)
	} else if isFreed {
		d.Block = l.explain(e.value)
	}
	// Damage is noticed during a free, which may have been recorded first.
	if !isFreed {
		d.Block.IsFreed, d.Block.FreedBy = false, Call{}
	}
	s.noteDefect(d)
	return nil
}

// interruptedStack returns the stack of the code that a signal has interrupted, given that of its handler's caller.
func (l *Ledger) interruptedStack(node stacks.Node) stacks.Node {
	if _, outer, isFrame := l.stacks.Caller(node); isFrame && outer != stacks.Cut {
		return outer
	}
	return stacks.Whole
}

// applyCrash applies an EventCrash. The thread's last fault is the cause of the death only if the thread is still at
// that instruction, or in the program's handler for it.
func applyCrash(s *RingSink, e event) error {
	l, access, address, pc := s.ledger, e.body.Word(), e.body.Word(), e.body.Word()
	var d Defect
	d.Details = model.Defect{Kind: model.WildAccess, Address: model.Address(address), Access: directionOf(access)}
	d.Call.Stack = l.interruptedStack(e.stack)
	if isAtFault := e.value != 0; isAtFault {
		d.Registers = &arch.Registers{PC: pc}
		for i := range d.Registers.General {
			d.Registers.General[i] = e.body.Word()
		}
	}
	for d.Registers == nil {
		frame, outer, isFrame := l.stacks.Caller(d.Call.Stack)
		if !isFrame {
			return nil
		}
		if arch.CallSite(frame.PC) == pc {
			break
		}
		d.Call.Stack = outer
	}
	// The allocator gives a large block's memory back to the kernel.
	if block := l.explain(address); block.IsFreed {
		d.Details.Kind, d.Block = model.UseAfterFree, block
	}
	s.noteDefect(d)
	return nil
}
