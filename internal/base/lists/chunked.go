package lists

// chunkLength makes a chunk of most structs fill one of the allocator's size classes. It is small because every
// process has a first chunk of each list.
const chunkLength = 32

// A Chunked is a list that grows without copying: its items never move, and it leaves no garbage. The zero value is
// empty. A copy is a view of the items so far, which another goroutine may read while the original grows.
type Chunked[T any] struct {
	chunks []*[chunkLength]T
	length int
}

// Len returns the number of items.
func (c *Chunked[T]) Len() int { return c.length }

// At returns an item, whose index must be less than Len.
func (c *Chunked[T]) At(index uint32) *T { return &c.chunks[index/chunkLength][index%chunkLength] }

// Add appends an item and returns it. It is zero, unless it is left over from before a Reset.
func (c *Chunked[T]) Add() *T {
	if c.length == len(c.chunks)*chunkLength {
		chunk := new([chunkLength]T)
		// Fresh memory that is read before it is written takes two page faults.
		clear(chunk[:])
		c.chunks = append(c.chunks, chunk)
	}
	c.length++
	return c.At(uint32(c.length - 1))
}

// Reset empties the list, and keeps the memory of up to keep items for reuse.
func (c *Chunked[T]) Reset(keep int) {
	kept := min(len(c.chunks), keep/chunkLength)
	clear(c.chunks[kept:])
	c.chunks, c.length = c.chunks[:kept], 0
}
