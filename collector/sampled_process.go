package collector

import (
	"slices"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/ledger/stacks"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// A sampledProcess is an image as [access.Process]. Its sites keep coming, so each question gets a reader of its own.
type sampledProcess struct {
	*image
	// opened are the /proc files of a fork, which sends none.
	opened proc.Files
	memory proc.Memory
}

func newSampledProcess(im *image) *sampledProcess {
	p := &sampledProcess{image: im, opened: proc.NoFiles()}
	if p.memory.Files = im.files; im.files.Maps == proc.None {
		p.opened.OpenMissing(proc.Listed(im.pid))
		p.memory.Files = p.opened
	}
	return p
}

func (p *sampledProcess) Read(buffer []byte, address uint64) error {
	return p.memory.Read(buffer, address)
}

func (p *sampledProcess) Block(address uint64) (heap.Block, bool) {
	return p.books.BlockHolding(address)
}

func (p *sampledProcess) IsMemtrack(address uint64) bool { return p.layout.Library.Contains(address) }

func (p *sampledProcess) Libc() span.Range { return p.layout.Libc }

func (p *sampledProcess) IsOwn() bool {
	// The first samples come before the records that name the program.
	if !p.mayBeOwn() && p.books.Program().Executable == "" {
		return p.collector.policy.OwnsModule(proc.Executable(p.pid))
	}
	return p.mayBeOwn()
}

func (p *sampledProcess) Survey(m *place.Map) {
	mappings, _ := p.memory.Files.Mappings()
	// A fork that was quick to start another program has that one's mappings.
	isLibrary := func(mapping proc.Mapping) bool { return mapping.Start == p.layout.Library.Start&^(wire.Page-1) }
	if !slices.ContainsFunc(mappings, isLibrary) {
		return
	}
	// The break moves too often to look again each time, and nothing else comes to lie just above it.
	const maxGrowth = 1 << 30
	var allocators []span.Range
	for i := range mappings {
		switch mapping := &mappings[i]; {
		case mapping.Path == "[heap]" && i+1 < len(mappings):
			mapping.End = min(mapping.End+maxGrowth, mappings[i+1].Start)
		// A sampled run does not hear which memory another allocator maps. A thread's stack follows its guard.
		case p.collector.Options.Sampled() && !p.usesGlibc() && mapping.Path == "" && mapping.Writable && !mapping.Shared &&
			(i == 0 || mappings[i-1].Readable || mappings[i-1].End != mapping.Start):
			allocators = append(allocators, mapping.Range)
		}
	}
	p.survey(m, mappings)
	m.Allocator = m.Allocator.With(allocators...)
}

// withSite does nothing for a site that is not known.
func (p *sampledProcess) withSite(site uint32, use func(*stackReader, stacks.Node, uint32)) {
	if !p.books.Sites().Inherited(site) {
		reader := p.newStackReader()
		defer reader.release()
		node, function := p.books.Sites().Stack(site)
		use(reader, node, function)
	} else if reader, node, function := p.ancestry.find(site); reader != nil {
		use(reader, node, function)
	}
}

func (p *sampledProcess) Calls(site uint32) (linkage string, calls []symbol.Call) {
	p.withSite(site, func(r *stackReader, node stacks.Node, function uint32) { linkage, calls = r.callsAt(node, function) })
	return linkage, calls
}

func (p *sampledProcess) Stack(site uint32) (stack []model.Frame) {
	p.withSite(site, func(r *stackReader, node stacks.Node, function uint32) { stack, _ = r.stackAt(node, function, true) })
	p.markOwn(stack, p.ofRoot)
	return stack
}
