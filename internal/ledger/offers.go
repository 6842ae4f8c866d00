package ledger

import (
	"fmt"

	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// An Offer is an allocation that the library has offered to fail.
type Offer struct {
	Stack    stacks.Node
	Function uint32
	Thread   uint32
	// Ordinal is the one that the allocation gets if it succeeds.
	Ordinal uint64
}

// Offers holds a process's offers.
type Offers struct {
	// Firsts has the first offer of each stack, in their order.
	Firsts []Offer

	known  map[stacks.Node]bool
	latest map[uint32]Offer
}

// Latest returns a thread's latest offer.
func (o *Offers) Latest(thread uint32) (Offer, bool) {
	offer, found := o.latest[thread]
	return offer, found
}

func addOffer(s *RingSink, e event) error {
	o, ordinal, function := &s.ledger.offers, e.body.Word(), e.body.Word()
	if function >= wire.Functions {
		return fmt.Errorf("%w: function %d is unknown", wire.ErrCorrupt, function)
	}
	if o.known == nil {
		o.known, o.latest = map[stacks.Node]bool{}, map[uint32]Offer{}
	}
	offer := Offer{e.stack, uint32(function), s.currentThread().number, ordinal}
	o.latest[offer.Thread] = offer
	if !o.known[offer.Stack] {
		o.known[offer.Stack], o.Firsts = true, append(o.Firsts, offer)
	}
	return nil
}
