package ledger

import (
	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// maxRemarks bounds what a program can make the collector keep by printing.
const maxRemarks = 1 << 16

// A Remark is one of Valgrind's client requests that only concerns the log.
type Remark struct {
	// Code is the event's. Ignored is that of the request, if it was not honoured.
	Code, Ignored uint64
	Text          string
	// Stack is stacks.Whole if there is none.
	Stack stacks.Node
}

// Client holds what follows from a process's client requests. wire/client.h describes their events.
type Client struct {
	pools clientPools
	// hasUnknownPools is set in a child whose fork was not seen, which may use any pool and free any chunk.
	hasUnknownPools bool
	// remarks are those that have not been taken. printed counts all that have had a text.
	remarks []Remark
	printed int
	ignored map[ignoredRequest]bool
	// muted counts, for each thread by number, how often it has disabled the reporting of errors.
	muted map[uint32]int64
}

type ignoredRequest struct{ code, pc uint64 }

func newClient(objects *Pools) Client {
	return Client{pools: newClientPools(objects), ignored: map[ignoredRequest]bool{}, muted: map[uint32]int64{}}
}

// inherit gives a fork's ledger the pools that were pinned for it, which are nil if the fork was not seen.
func (c *Client) inherit(pools *clientPools) {
	c.hasUnknownPools = pools == nil
	if pools != nil {
		c.pools.byHandle, c.pools.blocks = pools.byHandle, pools.blocks
	}
}

// Client returns the part that follows Valgrind's client requests.
func (l *Ledger) Client() *Client { return &l.client }

// TakeRemarks returns the remarks since the last call.
func (c *Client) TakeRemarks() (remarks []Remark) {
	remarks, c.remarks = c.remarks, nil
	return remarks
}

// IsMuted reports whether a thread has disabled the reporting of errors.
func (c *Client) IsMuted(thread uint32) bool { return c.muted[thread] > 0 }

// HasPool reports whether the program has created a pool with that handle, and not destroyed it.
func (c *Client) HasPool(handle uint64) bool { return c.pools.byHandle[handle] != nil }

func applyClientRequest(s *RingSink, e event) error {
	c := &s.ledger.client
	switch e.value {
	case wire.ClientNotHonoured:
		if request := (ignoredRequest{e.body.Word(), s.ledger.stacks.Innermost(e.stack)}); !c.ignored[request] {
			c.ignored[request] = true
			c.add(Remark{Code: e.value, Ignored: request.code, Stack: e.stack})
		}
	case wire.ClientNotRedirected:
		c.add(Remark{Code: e.value, Text: e.body.Text(), Stack: e.stack})
	case wire.ClientPrintf, wire.ClientPrintfBacktrace:
		c.printed++
		if c.printed < maxRemarks {
			c.add(Remark{Code: e.value, Text: e.body.Text(), Stack: e.stack})
		} else if c.printed == maxRemarks {
			c.add(Remark{Code: e.value, Text: "\n(later messages are left out)\n", Stack: stacks.Whole})
		}
	case wire.ClientChangeErrorReporting:
		thread := s.currentThread().number
		c.muted[thread] = max(0, c.muted[thread]+int64(int32(e.body.Word())))
	case wire.ClientDoLeakCheck: // The event has only made the caller's module known.
	default:
		return s.changeClientPool(e)
	}
	return nil
}

func (c *Client) add(remark Remark) {
	if len(c.remarks) < 2*maxRemarks {
		c.remarks = append(c.remarks, remark)
	}
}
