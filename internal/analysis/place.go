package analysis

import (
	"memtrack/internal/analysis/place"
	"memtrack/internal/analysis/roots"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

// A placeQuery is an address, with the map that can say what lies there.
type placeQuery struct {
	query     place.Query
	addresses *place.Map
	// mayBeHeap is set if the address could be in a part of the heap that is not recognised.
	mayBeHeap bool
}

func findPlace(s *Snapshot, address uint64) (*placeQuery, error) {
	if err := s.checkReadable(); err != nil {
		return nil, err
	}
	m, block := mapAddresses(s), blockAt(s, address)
	q := &placeQuery{query: place.Query{Address: address, Block: block}, addresses: m}
	p, mapping := s.Process, m.Mapping(address)
	if block.Site == 0 && libc.ProvidesMalloc(&p.Layout) && !m.Allocator.Contains(address) &&
		mapping != nil && mapping.PrivateData() {
		view := libc.NewProcess(s.Memory, s.Mappings, &p.Layout)
		m.Allocator = m.Allocator.With(p.Libc.ReadHeap(view, nil).MappedChunks(span.Set{mapping.Range})...)
		isUsed := s.Blocks.Len() > 0 || len(m.Allocator) > 0
		q.mayBeHeap = isUsed && !p.Libc.KnowsHeap(view) && !p.Ledger.OwnMappings().Contains(address)
	}
	return q, nil
}

func (q *placeQuery) describe(symbols *Symbolizer) *model.Place {
	resolver := place.NewResolver(q.addresses, symbols)
	described := resolver.Describe(resolver.Resolve(q.query))
	if site := q.query.Block.Site; described.Location == model.HeapMemory && site != 0 {
		described.Inherited = symbols.Sites.Inherited(site)
		if !described.Inherited {
			described.Stack, described.StackCut = symbols.Stack(site)
			described.Space = symbols.Sites.Space(site)
		}
	}
	if q.mayBeHeap && described.Location == model.MappedMemory {
		described.Untracked = model.UnknownLayout
	}
	symbols.Rules.MarkOwn(described.Stack, true)
	return described
}

// blockAt returns the smallest heap block or object of a pool that holds an address, or the zero block.
func blockAt(s *Snapshot, address uint64) (block heap.Block) {
	if id, _, ok := s.Blocks.Find(address); ok {
		block = s.Blocks.Block(id)
	}
	for _, object := range s.Process.Ledger.PoolObjects() {
		if address-object.Address < max(object.Size, 1) && (block.Site == 0 || object.Size <= block.Size) {
			block = object
		}
	}
	return block
}

// UpdateMap brings a map up to date with the mappings of a process, which need not stand still.
func UpdateMap(m *place.Map, p *Process, mappings []proc.Mapping) {
	m.PID, m.ExecutableBias = p.PID, p.Layout.ExecutableBias
	m.Update(mappings)
	m.Allocator = m.Allocator.With(p.Libc.GuessHeaps(mappings)...)
	if libc.DedicatedAllocator(&p.Layout, mappings).End != 0 {
		m.Allocator = m.Allocator.With(p.Ledger.Claims[wire.OwnerAllocator]...)
	}
	m.Allocator = m.Allocator.Without(p.Ledger.Claims[wire.OwnerProgram])
	if p.sampled() {
		m.Untracked = model.NotSampled
	} else if p.hasUnrecordedBlocks() {
		m.Untracked = model.NotTracked
	}
}

// mapAddresses returns a map of a snapshot's memory, with the threads' stacks and TLS. The caller releases it.
func mapAddresses(s *Snapshot) *place.Map {
	p := s.Process
	m := place.New(p.Libc, p.OpenMapped)
	UpdateMap(m, p, s.Mappings)
	landmarks := roots.Survey(&roots.Process{
		Memory: s.Memory, Mappings: s.Mappings, Threads: s.Threads, Blocks: s.Blocks, Threaded: true,
		Layout: p.Layout, Libc: p.Libc, Claims: p.Ledger.Claims,
	})
	m.Allocator = m.Allocator.With(landmarks.Heaps...).With(landmarks.Extensions...)
	m.Stacks = landmarks.Stacks
	outerTIDs := s.OuterTIDs()
	for _, thread := range s.Threads {
		id := outerTIDs[p.Libc.ThreadID(s.Memory, thread.ThreadPointer)]
		m.AddThread(place.Thread{ID: id, StackPointer: thread.StackPointer, ThreadPointer: thread.ThreadPointer}, s.Memory)
	}
	return m
}
