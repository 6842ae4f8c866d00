package recording

import "memtrack/internal/model"

// The columns of an events chunk.
const (
	opColumn = iota
	threadColumn
	siteColumn
	sizeColumn
	ordinalColumn
	depthColumn
	addressColumn
	blockColumn
	oldSiteColumn
	oldOrdinalColumn
	oldAddressColumn
	columnCount
)

// The bits of an event's op. Each but opFree says that a field differs from the forecast, and is stored in its column.
const (
	opFree = 1 << iota
	opThread
	opSize
	opOrdinal
	modeShift = iota
	modeMask  = 0xf << modeShift
)

// The modes of an allocation, which say where its address comes from.
const (
	reused = iota << modeShift
	adjacent
	elsewhere
)

// The modes of a free, which say how its block is found.
const (
	byAge = iota << modeShift
	byStep
	spelledOut
)

// A forecast predicts the next event of a chunk from the earlier ones. The writer and the reader run the same forecast,
// so the file stores only where it was wrong. It mimics an allocator: the latest freed address of a size is reused
// first, and fresh blocks follow each other. A wrong prediction only costs space, but any change to how it predicts
// changes the file format.
type forecast struct {
	events []model.Event
	// blocks holds the indexes of the allocations among the events.
	blocks     []int32
	freedBlock int
	// old is the latest free of a block that was allocated before this chunk.
	old      model.Event
	thread   uint32
	frontier uint64
	ordinals [256]uint64
	sizes    [4096]uint64
	classes  [1024]class
}

// A class is the blocks of about one size in one thread.
type class struct {
	freed []uint64
	// fresh is the latest address that did not come from freed.
	fresh uint64
}

func (f *forecast) reset(events []model.Event) {
	classes := f.classes
	*f = forecast{events: events, blocks: f.blocks[:0]}
	for i := range classes {
		f.classes[i].freed = classes[i].freed[:0]
	}
}

func (f *forecast) ordinal() *uint64 { return &f.ordinals[f.thread%uint32(len(f.ordinals))] }

func (f *forecast) sizeAt(site uint32) *uint64 { return &f.sizes[site%uint32(len(f.sizes))] }

// footprint is the space that glibc's allocator takes for a block. It is part of the format, whatever the allocator.
func footprint(size uint64) uint64 { return max(32, (size+23)&^15) }

func (f *forecast) classOf(size uint64) *class {
	return &f.classes[(min(footprint(size)/16, 127)+128*uint64(f.thread))%uint64(len(f.classes))]
}

func (f *forecast) noteAllocation(i int) {
	event := &f.events[i]
	f.blocks = append(f.blocks, int32(i))
	*f.ordinal(), *f.sizeAt(event.Site) = event.Ordinal, event.Size
}

func (f *forecast) noteFresh(c *class, event *model.Event) {
	c.fresh, f.frontier = event.Address, event.Address+footprint(event.Size)
}

func (f *forecast) noteFree(event *model.Event) {
	c := f.classOf(event.Size)
	c.freed = append(c.freed, event.Address)
	*f.sizeAt(event.Site) = event.Size
}

// maxReuse is how many of a class's freed addresses an allocation can refer to.
const maxReuse = 32

// find returns how many addresses were freed after this one, or -1.
func (c *class) find(address uint64) int {
	for depth := range min(len(c.freed), maxReuse) {
		if c.freed[len(c.freed)-1-depth] == address {
			return depth
		}
	}
	return -1
}

func (c *class) take(depth int) uint64 {
	at := len(c.freed) - 1 - depth
	address := c.freed[at]
	c.freed = append(c.freed[:at], c.freed[at+1:]...)
	return address
}
