package ledger

import (
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// An event is a decoded RecordEvent. wire/events.h gives the fields of each kind.
type event struct {
	value uint64
	// stack is stacks.Whole if the event has none.
	stack stacks.Node
	// body has the words of the event's own.
	body *wire.Body
}

// eventHandlers holds the function that applies each kind of event.
var eventHandlers = map[uint64]func(*RingSink, event) error{
	wire.EventClientRequest: applyClientRequest,

	wire.EventPoolModule:   addPoolModule,
	wire.EventBadAccess:    applyBadAccess,
	wire.EventCrash:        applyCrash,
	wire.EventBadFree:      applyBadFree,
	wire.EventOpenedModule: addOpenedModule,
	wire.EventDescriptor:   openDescriptor,
	wire.EventClose:        closeDescriptors,
	wire.EventMapping:      addMapping,
	wire.EventRemap:        moveMapping,
	wire.EventThread:       createThread,
	wire.EventSignal:       applySignal,
	wire.EventResumed:      applyResumed,
	wire.EventLook:         addLook,
	wire.EventOffer:        addOffer,
}

// applyEvent makes a body of its own, because one that a handler gets is allocated on the heap.
func (s *RingSink) applyEvent(record wire.Record) error {
	body := record.Body()
	word, e := wire.EventWord(body.Word()), event{record.Value(), stacks.Whole, body}
	if number, hasStack := word.Stack(); hasStack {
		stack, err := s.stacks.stackOf(wire.SizeWord(number))
		if err != nil {
			return err
		}
		e.stack = stack.node
	}
	if apply := eventHandlers[word.Event()]; apply != nil {
		if err := apply(s, e); err != nil {
			return err
		}
	}
	return body.Err()
}
