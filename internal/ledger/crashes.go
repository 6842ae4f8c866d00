package ledger

import (
	"slices"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/wire"
)

// maxLooks bounds what a program can make the collector keep.
const maxLooks = 1 << 16

// A Look is where a thread of a stuck process was at one moment.
type Look struct {
	// TID is the id by which the thread knows itself, and Thread is its number.
	TID, Thread int
	Stack       stacks.Node
	Test        string
	// IsLast is set if the thread was in a wait that the look has ended. It then stays where it is.
	IsLast bool
}

// applySignal applies an EventSignal. A fault that a handler has got first may be sent again as the process ends.
func applySignal(s *RingSink, e event) error {
	l, d := s.ledger, readFault(s.ledger, e, model.Crash)
	d.Details.Signal = int(uint8(e.value))
	isCaught := e.value&wire.SignalCaught != 0
	index, isListed := l.defects.indexes[defectKey{kind: model.Crash, call: d.Call}]
	if !isCaught && isListed && l.defects.List[index].Details.Count > 0 {
		return nil
	}
	if !isCaught && d.Details.Access != "" && l.history.guards.IsOn != 0 {
		blameFreedBlock(l, &d)
	}
	s.noteDefect(d)
	return nil
}

// applyResumed takes back the latest crash at an instruction.
func applyResumed(s *RingSink, e event) error {
	list, pc := s.ledger.defects.List, e.body.Word()
	for i, d := range slices.Backward(list) {
		if d.Details.Kind == model.Crash && d.Registers.PC == pc && d.Details.Count > 0 {
			list[i].Details.Count--
			break
		}
	}
	return nil
}

func addLook(s *RingSink, e event) error {
	log, stack, isLast := &s.ledger.defects, s.ledger.interruptedStack(e.stack), e.body.Word() != 0
	if len(log.Looks) < maxLooks {
		log.Looks = append(log.Looks, Look{int(e.value), int(s.currentThread().number), stack, s.caseAt(stack), isLast})
	}
	return nil
}
