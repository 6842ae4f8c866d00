package analysis

import (
	"slices"

	"memtrack/internal/analysis/holders"
	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
)

// chains finds the chains of pointers that hold a scan's blocks.
type chains struct {
	process *Process
	lines   *siteLines
	sources holders.Sources
	subject holders.Subject
	// listsReachable is set if the request asks what holds the reachable blocks, and not only the lost ones.
	listsReachable bool
	// sieve is the request's. With one, a chain is only its root.
	sieve Sieve
	// addresses names the roots. It is nil unless chains from the roots are wanted.
	addresses *place.Map

	// The searches are made when they are first needed.
	roots  *holders.Roots
	alive  *leak.Holding
	shares []leak.Share
	loss   *leak.Loss
}

// traceChains reads what the searches will need. It leaves the searches themselves until the process has been resumed.
func traceChains(s *Snapshot, symbols *Symbolizer, scan *leak.Result, r Request, hasGrowth bool) (*chains, error) {
	p := s.Process
	c := &chains{
		process: p, lines: newSiteLines(symbols), listsReachable: r.Reachable || r.Subject != "", sieve: r.Sieve,
		sources: holders.Sources{Result: scan, Heap: s.Blocks, Sampled: p.sampled()},
	}
	if !c.listsReachable && !hasGrowth {
		return c, nil
	}
	var err error
	c.subject, err = holders.ParseSubject(r.Subject)
	if err != nil {
		return nil, err
	}
	c.addresses = mapAddresses(s)
	c.sources.Threads, c.sources.Registered = s.Threads, p.Ledger.Registered
	within := scan.Roots
	if p.sampled() {
		within = namedMemory(s, c.addresses)
	} else {
		err = scan.LocatePointers()
	}
	if err == nil {
		c.sources.Pointers, err = scan.RootPointers(within)
	}
	return c, err
}

// namedMemory returns the variables, the stacks and TLS. A sampled scan's own roots also include the whole heap.
func namedMemory(s *Snapshot, addresses *place.Map) span.Set {
	var ranges []span.Range
	for _, m := range s.Mappings {
		if module := addresses.Module(m.Start); module != nil {
			ranges = append(ranges, module.Range)
		}
		for _, thread := range s.Threads {
			if m.Path != "[heap]" && (m.Contains(thread.StackPointer) || m.Contains(thread.ThreadPointer)) {
				ranges = append(ranges, m.Range)
			}
		}
	}
	allocator := libc.DedicatedAllocator(&s.Process.Layout, s.Mappings)
	return span.Of(ranges...).Without(span.Of(allocator)).With(s.Process.Ledger.Registered...)
}

func (c *chains) inquiry() leak.Inquiry {
	return leak.Inquiry{Call: c.lines.call, Single: c.subject.Address != nil}
}

func (c *chains) searchAlive() *leak.Holding {
	if c.alive == nil && c.addresses != nil {
		task := c.process.Display.Start("finding what holds the memory of " + c.process.Name)
		defer task.End()
		places := place.NewResolver(c.addresses, c.lines.symbols)
		places.Untyped = c.sieve != nil
		c.roots = holders.GatherRoots(c.sources, places, c.lines.link)
		c.alive, c.shares = c.sources.Result.HoldAlive(c.roots.List, c.inquiry())
	}
	return c.alive
}

func (c *chains) searchLost() *leak.Loss {
	if c.loss == nil {
		c.loss = c.sources.Result.HoldLost(c.inquiry())
	}
	return c.loss
}

// describe gives the leaks their chains, and returns those that the request's subject selects.
func (c *chains) describe(leaks []groupedLeak, out *Report) []groupedLeak {
	if c.sieve != nil {
		c.describeRoots(leaks)
		return leaks
	}
	if c.listsReachable && c.sources.Sampled && c.lines.symbols.Rules.MayBeOwn() {
		out.Warn(c.process.Name + " is sampled, so only roots that point straight at a sampled block are known; " +
			"whole chains and the ranking of roots need exact mode (--sample 1)")
	}
	if c.subject.Address != nil {
		return c.describeBlock(*c.subject.Address, leaks)
	}
	// Without an indirect leak, no lost block points to another, so there is no chain or cycle to look for.
	hasIndirect := slices.ContainsFunc(leaks, func(l groupedLeak) bool { return l.group.Kind == model.Indirect })
	if c.subject.Function != "" {
		leaks = slices.DeleteFunc(leaks, func(l groupedLeak) bool { return !c.subject.InStack(l.leak.Stack) })
	}
	for i, l := range leaks {
		if lost := l.group.Kind.IsLost(); lost && hasIndirect || !lost && c.listsReachable {
			leaks[i].leak.HeldBy, _ = c.to(c.lines.subject(l.group.Site, l.group.Kind, l.group.SuppressedBy))
		}
	}
	if c.listsReachable && c.subject.Function == "" && !c.sources.Sampled {
		c.searchAlive()
		out.Process.Retainers = c.roots.Retainers(c.shares)
	}
	return leaks
}

// describeRoots gives a leak its root if the sieve needs that.
func (c *chains) describeRoots(leaks []groupedLeak) {
	for i, l := range leaks {
		if !c.sieve.NeedsRoot(&leaks[i].leak) {
			continue
		}
		subject := c.lines.subject(l.group.Site, l.group.Kind, l.group.SuppressedBy)
		if chain := c.searchAlive().ChainTo(subject); chain != nil {
			leaks[i].leak.HeldBy = []model.Link{{Root: c.roots.Name(chain.Root)}}
		}
	}
}

// to returns the chain that holds most of a leak, and how many bytes that is.
func (c *chains) to(subject leak.Subject) (links []model.Link, bytes uint64) {
	var chain *leak.Chain
	switch label := holders.Labeller(c.lines.link); subject.Kind {
	case model.Definite:
		return label.CycleLinks(c.searchLost().Cycles(subject)), 0
	case model.Indirect:
		chain = c.searchLost().ChainTo(subject)
		links = label.LostLinks(chain)
	default:
		chain = c.searchAlive().ChainTo(subject)
		links = c.roots.Links(chain)
	}
	if chain == nil {
		return nil, 0
	}
	return links, chain.Bytes
}

// toSite returns the chain that holds most of a site's blocks, of whatever kind they are.
func (c *chains) toSite(site uint32) (best []model.Link) {
	var bestBytes uint64
	stack := c.lines.call(site).Stack
	for _, subject := range slices.Concat(c.searchAlive().Subjects(stack), c.searchLost().Subjects(stack)) {
		if links, bytes := c.to(subject); best == nil || bytes > bestBytes {
			best, bestBytes = links, bytes
		}
	}
	return best
}

// describeBlock returns the leak that has the block at an address, with the chain to that very block.
func (c *chains) describeBlock(address uint64, leaks []groupedLeak) []groupedLeak {
	scan := c.sources.Result
	id, _, found := scan.Blocks.Find(address)
	if !found {
		return nil
	}
	block := scan.Blocks.Block(id)
	kind, suppressedBy := scan.Judgement(id)
	subject := c.lines.subject(block.Site, kind, suppressedBy)
	entry := model.Leak{
		Kind: kind, Bytes: block.Size, Blocks: 1, FirstAllocation: block.Ordinal, SuppressedBy: suppressedBy,
	}
	for _, l := range leaks {
		if c.lines.subject(l.group.Site, l.group.Kind, l.group.SuppressedBy) == subject {
			entry = l.leak
			break
		}
	}
	switch label := holders.Labeller(c.lines.link); kind {
	case model.Definite:
		entry.HeldBy = label.CycleLinks(c.searchLost().CycleOf(id))
	case model.Indirect:
		entry.HeldBy = label.LostLinks(c.searchLost().ChainToBlock(id))
	default:
		chain := c.searchAlive().ChainToBlock(id)
		entry.HeldBy = c.roots.Links(chain)
	}
	if last := len(entry.HeldBy) - 1; last >= 0 && kind != model.Definite {
		entry.HeldBy[last].Address = model.Address(block.Address)
	}
	return []groupedLeak{{leak: entry}}
}
