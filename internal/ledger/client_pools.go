package ledger

import (
	"maps"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/wire"
)

// The spaces of the objects that a program reports by client requests.
const (
	BlockSpace = "VALGRIND_MALLOCLIKE_BLOCK"
	ChunkSpace = "VALGRIND_MEMPOOL_ALLOC"
)

// IsClientSpace reports whether a space is one of those.
func IsClientSpace(name string) bool { return name == BlockSpace || name == ChunkSpace }

// clientPools applies Valgrind's rules for pools. Each chunk is also an object of [Pools], which counts it and gives it
// to the scan. That object ends with the memory that holds it, but the program may still free the chunk afterwards.
type clientPools struct {
	objects  *Pools
	byHandle map[uint64]*clientPool
	// blocks holds those of MALLOCLIKE_BLOCK, which name no pool.
	blocks *clientPool
}

type clientPool struct {
	chunks map[uint64]heap.Block
	// freesBlocks is set if the blocks of MALLOCLIKE_BLOCK that lie in a chunk are freed with it.
	freesBlocks bool
}

func newClientPool(freesBlocks bool) *clientPool {
	return &clientPool{map[uint64]heap.Block{}, freesBlocks}
}

func newClientPools(objects *Pools) clientPools {
	return clientPools{objects, map[uint64]*clientPool{}, newClientPool(false)}
}

// forChild returns a copy for a fork. The child may free the chunks that it inherits, but it has no objects for them.
func (c *clientPools) forChild() *clientPools {
	child := &clientPools{byHandle: map[uint64]*clientPool{}, blocks: &clientPool{chunks: maps.Clone(c.blocks.chunks)}}
	for handle, pool := range c.byHandle {
		child.byHandle[handle] = &clientPool{maps.Clone(pool.chunks), pool.freesBlocks}
	}
	return child
}

// changeClientPool applies a request about pools. One that is wrong is an invalid free, as most are in Valgrind.
func (s *RingSink) changeClientPool(e event) (err error) {
	const autoFreeFlag = 1
	c := &s.ledger.client.pools
	a1, a2, a3, a4 := e.body.Word(), e.body.Word(), e.body.Word(), e.body.Word()
	pool, isRight, blamed := c.byHandle[a1], true, a1
	switch code := e.value; {
	case code == wire.ClientMakeMemDefined || code == wire.ClientMakeMemUndefined:
		c.objects.retired.remove(a1, a2)
	case code == wire.ClientMalloclikeBlock:
		err = s.addChunk(c.blocks, BlockSpace, e, a1, a2)
	case code == wire.ClientFreelikeBlock:
		isRight = s.wasJustReleased(a1) || c.free(c.blocks, a1)
	case code == wire.ClientResizeinplaceBlock:
		isRight = c.blocks.chunks[a1].Size == a2 && a3 != 0 && c.move(c.blocks, a1, a1, a3)
	case code == wire.ClientCreateMempool:
		c.destroy(a1)
		c.byHandle[a1] = newClientPool(a4&autoFreeFlag != 0)
	case pool == nil:
		isRight = false
	case code == wire.ClientDestroyMempool:
		c.destroy(a1)
	case code == wire.ClientMoveMempool:
		delete(c.byHandle, a1)
		c.byHandle[a2] = pool
	case code == wire.ClientMempoolAlloc:
		err = s.addChunk(pool, ChunkSpace, e, a2, a3)
	case code == wire.ClientMempoolFree:
		isRight, blamed = c.free(pool, a2), a2
	case code == wire.ClientMempoolChange:
		isRight, blamed = c.move(pool, a2, a3, a4), a2
	case code == wire.ClientMempoolTrim:
		c.trim(pool, span.Range{Start: a2, End: a2 + a3})
	}
	// An address of 0 is what an allocator that has failed passes on.
	if !isRight && (blamed != 0 || e.value != wire.ClientFreelikeBlock) && !s.ledger.client.hasUnknownPools {
		s.judgeStrayRelease(Call{Stack: e.stack}, blamed)
	}
	return err
}

func (s *RingSink) addChunk(pool *clientPool, space string, e event, address, size uint64) error {
	if address == 0 {
		return nil
	}
	l, where := s.ledger, s.context()
	where.space = l.pools.number(space)
	site, err := l.sites.number(e.stack, l.sites.tagOf(where)|wire.FunctionTrackAlloc)
	if err != nil {
		return err
	}
	chunk := heap.Block{Address: address, Size: min(size, heap.MaxSize), Ordinal: s.ordinal + 1, Site: site}
	l.pools.remove(pool.chunks[address])
	l.pools.put(chunk)
	pool.chunks[address], s.released.objects = chunk, nil
	l.choosePath()
	return nil
}

// wasJustReleased handles an allocator that first frees its memory, and only then the blocks in it, as GObject does.
// Another thread may have a new block at the same address by then.
func (s *RingSink) wasJustReleased(address uint64) bool {
	const maxSearched = 8
	ended, blocks := s.released.objects, s.ledger.client.pools.blocks.chunks
	at := slices.IndexFunc(ended[:min(len(ended), maxSearched)], func(o heap.Block) bool { return o.Address == address })
	if at < 0 {
		return false
	}
	if blocks[address] == ended[at] {
		delete(blocks, address)
	}
	s.released.objects = slices.Delete(ended, at, at+1)
	return true
}

// end reports whether the pool had the chunk.
func (c *clientPools) end(pool *clientPool, address uint64) bool {
	chunk, isLive := pool.chunks[address]
	delete(pool.chunks, address)
	if c.objects.remove(chunk) {
		c.objects.retired.add(chunk.Address, chunk.Size)
	}
	return isLive
}

func (c *clientPools) free(pool *clientPool, address uint64) bool {
	if chunk, isLive := pool.chunks[address]; isLive && pool.freesBlocks {
		isBlock := func(object heap.Block) bool { return c.blocks.chunks[object.Address] == object }
		for _, block := range c.objects.drop(chunk.Address, chunk.Size, isBlock) {
			delete(c.blocks.chunks, block.Address)
		}
	}
	return c.end(pool, address)
}

func (c *clientPools) destroy(handle uint64) {
	if pool := c.byHandle[handle]; pool != nil {
		for address := range pool.chunks {
			c.end(pool, address)
		}
		delete(c.byHandle, handle)
	}
}

// move gives a chunk another address or size. It reports whether the pool had the chunk.
func (c *clientPools) move(pool *clientPool, from, to, size uint64) bool {
	chunk, isLive := pool.chunks[from]
	if !isLive {
		return false
	}
	delete(pool.chunks, from)
	c.objects.remove(chunk)
	chunk.Address, chunk.Size = to, min(size, heap.MaxSize)
	pool.chunks[to] = chunk
	if !c.objects.counters.sites.inherited(chunk.Site) {
		c.objects.put(chunk)
	}
	return true
}

// trim keeps only what lies in a range.
func (c *clientPools) trim(pool *clientPool, kept span.Range) {
	for _, address := range slices.Collect(maps.Keys(pool.chunks)) {
		chunk := pool.chunks[address]
		start, end := max(address, kept.Start), min(address+chunk.Size, kept.End)
		switch {
		case start >= end && !kept.Contains(address):
			c.end(pool, address)
		case end-start < chunk.Size:
			c.move(pool, address, start, end-start)
		}
	}
}
