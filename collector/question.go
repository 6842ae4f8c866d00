package collector

import (
	"errors"
	"fmt"
	"slices"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
)

// A question says what is to be found out about a process while it stands still.
type question struct {
	// scan asks for the kind of each block, and reachable for the reachable ones to be listed too.
	scan, reachable bool
	// lostOnly is set if nothing will be reported but how much is lost.
	lostOnly bool
	// subject is the FUNCTION or ADDRESS of `collect why`, or empty.
	subject string
	// growing holds the sites that grow in a marked loop, whose holders are wanted whatever their kind.
	growing   []uint32
	inventory bool
	// address is the one to name, if any.
	address *uint64
	// named asks for symbols even if the process is not the user's.
	named bool
}

// usualQuestion is what the options ask of every process.
func (c *Collector) usualQuestion() question {
	o := c.Options
	return question{
		scan: true, inventory: o.Inventory, named: c.NameEverything,
		reachable: slices.Contains(o.Show, model.Reachable) || slices.Contains(o.FailKinds(), model.Reachable),
	}
}

// findings is the answer to a question. With scanned set and no result, there was nothing to look at.
type findings struct {
	question
	scanned      bool
	result       *leak.Result
	suppressions *suppress.Set
	holders      *holders
	stock        *stock
	place        func(*namer) *model.Place
	// problem says why a scan failed, and doubt why no block of its result can be called lost.
	problem, doubt string
}

// study answers a question about a process whose rings are drained.
func (s *standstill) study(q question) (f findings, err error) {
	im := s.image
	if len(s.mappings) == 0 {
		return f, errors.New("its memory map cannot be read; keep /proc mounted, or run the collector as root")
	}
	if im.fault != "" {
		return f, errEnded
	}
	im.noteMappings(s.mappings)
	s.blocks, f.question = im.books.View().Index(), q
	if q.scan {
		if !q.lostOnly {
			f.growing = im.growingSites()
		}
		if f.result, err = im.scan(s); err != nil {
			return findings{}, err
		}
		if f.holders, err = s.traceHolders(f.result, f.question); err != nil {
			return findings{}, err
		}
		f.scanned = true
	}
	if q.inventory {
		// The leaks are known by now, and must not be lost with it.
		if f.stock, err = s.takeStock(); err != nil && q.scan {
			im.warnings, err = appendNew(im.warnings, fmt.Sprintf("%s has no inventory: %v", im.name(), err)), nil
		}
	}
	if q.address != nil && err == nil {
		f.place, err = s.whatIs(*q.address)
	}
	return f, err
}
