package collector

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/place"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/wire"
)

// whatIs runs while the process stands still. What it returns is called once the process has been released.
func (s *standstill) whatIs(address uint64) (func(*namer) *model.Place, error) {
	// A process that cannot be read would seem to have no threads' memory at all.
	if err := s.memory.Read(make([]byte, 1), s.image.layout.StackEnd); err != nil {
		return nil, err
	}
	m, q := s.image.newMap(), place.Query{Address: address, Block: s.blockAt(address)}
	if s.survey(m); q.Block.Site == 0 && s.image.usesGlibc() && !m.Allocator.Contains(address) {
		m.Allocator = m.Allocator.With(m.MappedChunk(s.memory, address))
	}
	return func(n *namer) *model.Place {
		defer m.Release()
		r := n.places(m)
		described := r.Describe(r.Resolve(q))
		if described.Location == model.HeapMemory && q.Block.Site != 0 {
			n.describeBlock(q.Block.Site, described)
		}
		n.markOwn(described.Stack, true)
		return described
	}, nil
}

// blockAt returns the smallest block or object of a pool that holds an address, or the zero block.
func (s *standstill) blockAt(address uint64) (block heap.Block) {
	if id, _, ok := s.blocks.Find(address); ok {
		block = s.blocks.Block(id)
	}
	for _, object := range s.image.books.View().PoolObjects() {
		if address-object.Address < max(object.Size, 1) && (block.Site == 0 || object.Size <= block.Size) {
			block = object
		}
	}
	return block
}

// newMap returns an empty map of the image's memory, for survey to fill. The caller releases it.
func (im *image) newMap() *place.Map { return place.NewMap(im.openMapped) }

// openMapped opens the file that a mapping was made from, and not another that has since taken its name.
func (im *image) openMapped(mapping *proc.Mapping) *symbol.Object {
	for i, announced := range slices.Backward(im.modules.announced) {
		if announced.path == mapping.Path && im.books.Stacks().Modules[i].Start&^(wire.Page-1) == mapping.Start {
			return announced.object.Retain()
		}
	}
	process := fmt.Sprintf("/proc/%d/", proc.Listed(im.pid))
	for _, candidate := range []string{
		mapping.Path, process + "root" + mapping.Path, process + "exe", fmt.Sprintf("%smap_files/%x-%x", process, mapping.Start, mapping.End),
	} {
		// An overlay file system may put a number of its own in the high bits.
		var stat unix.Stat_t
		if unix.Stat(candidate, &stat) == nil && uint32(stat.Ino) == uint32(mapping.Inode) && stat.Mode&unix.S_IFMT == unix.S_IFREG {
			return im.collector.resolver.Open(mapping.Path, "", candidate)
		}
	}
	return im.collector.resolver.Open(mapping.Path, "", "")
}

// survey brings a map up to date with a process that lives, and need not stand still.
func (im *image) survey(m *place.Map, mappings []proc.Mapping) {
	m.PID, m.ExecutableBias = im.shownPID(), im.layout.ExecutableBias
	m.Update(mappings)
	m.Allocator = m.Allocator.With(place.Heaps(mappings)...)
	if im.dedicatedAllocator(mappings).End != 0 {
		m.Allocator = m.Allocator.With(im.books.View().Claims[wire.OwnerAllocator]...)
	}
	m.Allocator = m.Allocator.Without(im.books.View().Claims[wire.OwnerProgram])
	if im.collector.Options.Sampled() {
		m.Untracked = model.NotSampled
	} else if im.flags()&(wire.FlagUnknownBlocks|wire.FlagPrivateAllocatorCalls) != 0 {
		m.Untracked = model.NotTracked
	}
}

// survey brings a map up to date, with the threads' stacks and TLS.
func (s *standstill) survey(m *place.Map) {
	im := s.image
	im.survey(m, s.mappings)
	marks := roots.Survey(&roots.Process{
		Memory: s.memory, Mappings: s.mappings, Layout: im.layout, Threads: s.threads, Claims: im.books.View().Claims, Threaded: true,
	})
	m.Allocator, m.Stacks = m.Allocator.With(marks.Heaps...), marks.Stacks
	outerIDs := map[int]int{}
	for _, tid := range proc.Threads(im.pid) {
		if im.namespaced {
			outerIDs[proc.InnerID(tid)] = tid
		} else {
			outerIDs[tid] = tid
		}
	}
	for _, thread := range s.threads {
		id := outerIDs[place.ThreadID(s.memory, thread.ThreadPointer)]
		m.AddThread(place.Thread{ID: id, StackPointer: thread.StackPointer, ThreadPointer: thread.ThreadPointer}, s.memory)
	}
}

// places returns the resolver for a map of the namer's image. The process may be gone.
func (n *namer) places(m *place.Map) *place.Resolver { return place.NewResolver(m, placedSites{n}) }

// placedSites is a namer as [place.Sites].
type placedSites struct{ *namer }

func (n placedSites) Calls(site uint32) (function string, stack []symbol.Call) {
	if n.books.Sites().Inherited(site) {
		return "", nil
	}
	return n.callsAt(n.books.Sites().Stack(site))
}

func (n *namer) describeBlock(site uint32, p *model.Place) {
	if p.Inherited = n.books.Sites().Inherited(site); !p.Inherited {
		p.Stack, p.StackCut = n.stack(site)
		p.Space = n.books.Sites().Space(site)
	}
}
