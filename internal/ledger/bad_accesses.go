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
	l, d := s.ledger, readFault(s.ledger, e, model.WildAccess)
	pc := d.Registers.PC
	if isAtFault := e.value != 0; !isAtFault {
		d.Registers = nil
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
	blameFreedBlock(l, &d)
	s.noteDefect(d)
	return nil
}

// readFault reads the words that an EventCrash and an EventSignal have in common.
func readFault(l *Ledger, e event, kind model.DefectKind) (d Defect) {
	access, address, pc := e.body.Word(), e.body.Word(), e.body.Word()
	d.Details = model.Defect{Kind: kind, Address: model.Address(address)}
	if access != 0 {
		d.Details.Access = directionOf(access)
	}
	d.Call.Stack, d.Registers = l.interruptedStack(e.stack), &arch.Registers{PC: pc}
	for i := range d.Registers.General {
		d.Registers.General[i] = e.body.Word()
	}
	return d
}

// blameFreedBlock makes a fault a use after free if it is in a large block, whose memory has gone back to the kernel.
func blameFreedBlock(l *Ledger, d *Defect) {
	if block := l.explain(uint64(d.Details.Address)); block.IsFreed {
		d.Details.Kind, d.Details.Signal, d.Block = model.UseAfterFree, 0, block
	}
}
