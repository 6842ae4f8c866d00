package collector

import (
	"slices"

	naming "memtrack/internal/analysis/holders"
	"memtrack/internal/analysis/leak"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
)

// holders is what a scan has learnt of the chains of pointers to each site.
type holders struct {
	question
	subject naming.Subject
	sources naming.Sources
	// layout is nil unless chains from the roots are wanted.
	layout *place.Map

	// The rest is worked out when it is first needed.
	lines  *siteLines
	roots  *naming.Roots
	alive  *leak.Holding
	shares []leak.Share
	loss   *leak.Loss
	chains map[uint32][]model.Link
}

// traceHolders runs while the process stands still. It only reads, and leaves the search for later.
func (s *standstill) traceHolders(result *leak.Result, q question) (h *holders, err error) {
	if result == nil {
		return nil, nil
	}
	h = &holders{question: q, sources: naming.Sources{Result: result, Heap: s.blocks, Sampled: s.image.collector.Options.Sampled()}}
	if !q.reachable && q.subject == "" && len(q.growing) == 0 {
		return h, nil
	}
	if h.subject, err = naming.ParseSubject(q.subject); err != nil {
		return nil, err
	}
	h.layout, h.sources.Threads, h.sources.Registered = s.image.newMap(), s.threads, s.image.books.View().Registered
	s.survey(h.layout)
	within := result.Roots
	if h.sources.Sampled {
		within = s.namedMemory(h.layout)
	} else {
		err = result.LocatePointers()
	}
	if err == nil {
		h.sources.Pointers, err = result.RootPointers(within)
	}
	if err != nil {
		h.layout.Release()
		return nil, err
	}
	return h, nil
}

// namedMemory covers the variables, the stacks and TLS. The roots of a sampled scan also have the whole heap.
func (s *standstill) namedMemory(layout *place.Map) span.Set {
	var ranges []span.Range
	for _, m := range s.mappings {
		if module := layout.Module(m.Start); module != nil {
			ranges = append(ranges, module.Range)
		}
		for _, thread := range s.threads {
			if m.Path != "[heap]" && (m.Contains(thread.StackPointer) || m.Contains(thread.ThreadPointer)) {
				ranges = append(ranges, m.Range)
			}
		}
	}
	return span.Of(ranges...).Without(span.Of(s.image.dedicatedAllocator(s.mappings))).With(s.image.books.View().Registered...)
}

func (h *holders) linesOf(n *namer) *siteLines {
	if h.lines == nil {
		h.lines = newSiteLines(n)
	}
	return h.lines
}

func (h *holders) inquiry(n *namer) leak.Inquiry {
	return leak.Inquiry{Call: h.linesOf(n).call, Single: h.subject.Address != nil}
}

func (h *holders) searchAlive(n *namer) *leak.Holding {
	if h.alive == nil && h.layout != nil {
		task := n.collector.display.Start("finding what holds the memory of " + n.name())
		defer task.End()
		h.roots = naming.GatherRoots(h.sources, n.places(h.layout), h.linesOf(n).link)
		h.alive, h.shares = h.sources.Result.HoldAlive(h.roots.List, h.inquiry(n))
	}
	return h.alive
}

func (h *holders) searchLost(n *namer) *leak.Loss {
	if h.loss == nil {
		h.loss = h.sources.Result.HoldLost(h.inquiry(n))
	}
	return h.loss
}

// describe runs once the process has been released. o.leaks[i] was made from groups[i]. h may be nil.
func (h *holders) describe(n *namer, o *outcome, groups []*leak.Group) {
	if h == nil {
		return
	}
	if h.layout != nil {
		defer h.layout.Release()
	}
	// The types that chains name go with the layout.
	for _, site := range h.growing {
		h.chainTo(n, site)
	}
	asked := h.reachable || h.question.subject != ""
	if asked && h.sources.Sampled && n.mayBeOwn() {
		o.warnings = append(o.warnings, n.name()+" is sampled, so only roots that point straight at a sampled block are known; "+
			"whole chains and the ranking of roots need exact mode (--sample 1)")
	}
	if h.subject.Address != nil {
		o.leaks = h.describeBlock(n, o.leaks, groups)
		return
	}
	holdsOthers := slices.ContainsFunc(groups, func(group *leak.Group) bool { return group.Kind == model.Indirect })
	var kept []model.Leak
	for i, group := range groups {
		entry := &o.leaks[i]
		if h.subject.Function != "" && !h.subject.InStack(entry.Stack) {
			continue
		}
		switch lost := isLost(group.Kind); {
		case lost && holdsOthers, !lost && asked:
			entry.HeldBy, _ = h.chainOf(n, h.linesOf(n).subject(group.Site, group.Kind, group.SuppressedBy))
		}
		if h.subject.Function != "" {
			kept = append(kept, *entry)
		}
	}
	if h.subject.Function != "" {
		o.leaks = kept
	} else if asked && !h.sources.Sampled {
		h.searchAlive(n)
		o.process.Retainers = h.roots.Retainers(h.shares)
	}
}

// chainOf returns the chain that holds most of a leak, and how many bytes that is.
func (h *holders) chainOf(n *namer, subject leak.Subject) (links []model.Link, bytes uint64) {
	var chain *leak.Chain
	switch label := naming.Labeller(h.linesOf(n).link); subject.Kind {
	case model.Definite:
		return label.CycleLinks(h.searchLost(n).Cycles(subject)), 0
	case model.Indirect:
		chain = h.searchLost(n).ChainTo(subject)
		links = label.LostLinks(chain)
	default:
		chain = h.searchAlive(n).ChainTo(subject)
		links = h.roots.Links(chain)
	}
	if chain == nil {
		return nil, 0
	}
	return links, chain.Bytes
}

// describeBlock returns the leak that has the block at the subject's address, with that block's own chain.
func (h *holders) describeBlock(n *namer, leaks []model.Leak, groups []*leak.Group) []model.Leak {
	result, lines := h.sources.Result, h.linesOf(n)
	id, _, found := result.Blocks.Find(*h.subject.Address)
	if !found {
		return nil
	}
	block, label := result.Blocks.Block(id), naming.Labeller(lines.link)
	kind, suppressedBy := result.Judgement(id)
	subject := lines.subject(block.Site, kind, suppressedBy)
	entry := model.Leak{Kind: kind, Bytes: block.Size, Blocks: 1, FirstAllocation: block.Ordinal, SuppressedBy: suppressedBy}
	if at := slices.IndexFunc(groups, func(g *leak.Group) bool { return lines.subject(g.Site, g.Kind, g.SuppressedBy) == subject }); at >= 0 {
		entry = leaks[at]
	}
	switch kind {
	case model.Definite:
		entry.HeldBy = label.CycleLinks(h.searchLost(n).CycleOf(id))
		return []model.Leak{entry}
	case model.Indirect:
		entry.HeldBy = label.LostLinks(h.searchLost(n).ChainToBlock(id))
	default:
		chain := h.searchAlive(n).ChainToBlock(id)
		entry.HeldBy = h.roots.Links(chain)
	}
	if last := len(entry.HeldBy) - 1; last >= 0 {
		entry.HeldBy[last].Address = model.Address(block.Address)
	}
	return []model.Leak{entry}
}

// chainTo returns the chain to the blocks of a site of question.growing, or nil. h may be nil.
func (h *holders) chainTo(n *namer, site uint32) []model.Link {
	if h == nil || !slices.Contains(h.growing, site) {
		return nil
	}
	best, known := h.chains[site]
	if known {
		return best
	}
	var most uint64
	stack := h.linesOf(n).call(site).Stack
	for _, subject := range slices.Concat(h.searchAlive(n).Subjects(stack), h.searchLost(n).Subjects(stack)) {
		if links, bytes := h.chainOf(n, subject); best == nil || bytes > most {
			best, most = links, bytes
		}
	}
	if h.chains == nil {
		h.chains = map[uint32][]model.Link{}
	}
	h.chains[site] = best
	return best
}
