package recording

import (
	"sync"

	"memtrack/internal/model"
)

// batchSize is the maximum number of events in a chunk.
const batchSize = 1 << 17

// An EventWriter records the allocations and frees of one image. Only one goroutine may use it. It fills one batch
// while a second goroutine compresses the previous one, and it waits if that goroutine falls behind.
type EventWriter struct {
	writer           *Writer
	image            uint64
	filling, packing []model.Event
	packed           sync.WaitGroup
}

// Events returns the writer of an image's events.
func (w *Writer) Events(image uint64) *EventWriter { return &EventWriter{writer: w, image: image} }

// Add records an event.
func (e *EventWriter) Add(event model.Event) {
	e.filling = append(e.filling, event)
	if len(e.filling) == batchSize {
		e.handOver()
	}
}

// Flush returns when every event so far is in the file.
func (e *EventWriter) Flush() {
	if len(e.filling) > 0 {
		e.handOver()
	}
	e.packed.Wait()
}

func (e *EventWriter) handOver() {
	e.packed.Wait()
	batch := e.filling
	e.filling, e.packing = e.packing[:0], batch
	e.packed.Go(func() { e.writer.write(packEvents(e.image, batch), nil) })
}

// An eventEncoder writes how events differ from a forecast.
type eventEncoder struct {
	forecast
	columns [columnCount]encoder
	// recent maps the hash of an address to the block's index in forecast.blocks. A collision only costs space in the
	// file.
	recent [2 * batchSize]int32
}

var eventEncoders = sync.Pool{New: func() any { return &eventEncoder{} }}

func packEvents(image uint64, events []model.Event) []byte {
	e := eventEncoders.Get().(*eventEncoder)
	defer eventEncoders.Put(e)
	e.reset(events)
	for i := range e.columns {
		e.columns[i].data = e.columns[i].data[:0]
	}
	for i := range events {
		e.add(i)
	}
	var head encoder
	head.number(image)
	parts := [][]byte{nil}
	for i := range e.columns {
		head.count(len(e.columns[i].data))
		parts = append(parts, e.columns[i].data)
	}
	parts[0] = head.data
	e.events = nil // The pool must not keep the batch alive.
	return pack(eventsChunk, parts...)
}

func (e *eventEncoder) add(i int) {
	event := &e.events[i]
	var op byte
	if event.Thread != e.thread {
		op, e.thread = opThread, event.Thread
		e.columns[threadColumn].number(uint64(event.Thread))
	}
	slot := &e.recent[event.Address*0x9e3779b97f4a7c15>>40%uint64(len(e.recent))]
	if event.Free {
		op |= opFree | e.free(event, int(*slot))
		e.noteFree(event)
	} else {
		*slot = int32(len(e.blocks))
		op |= e.allocation(event)
		e.noteAllocation(i)
	}
	e.columns[opColumn].data = append(e.columns[opColumn].data, op)
}

func (e *eventEncoder) allocation(event *model.Event) (op byte) {
	e.columns[siteColumn].number(uint64(event.Site))
	if event.Size != *e.sizeAt(event.Site) {
		op |= opSize
		e.columns[sizeColumn].number(event.Size)
	}
	if expected := *e.ordinal() + 1; event.Ordinal != expected {
		op |= opOrdinal
		e.columns[ordinalColumn].change(expected, event.Ordinal)
	}
	class := e.classOf(event.Size)
	if depth := class.find(event.Address); depth >= 0 {
		class.take(depth)
		e.columns[depthColumn].count(depth)
		return op | reused
	}
	if event.Address == e.frontier {
		op |= adjacent
	} else {
		op |= elsewhere
		e.columns[addressColumn].change(class.fresh, event.Address)
	}
	e.noteFresh(class, event)
	return op
}

func (e *eventEncoder) free(event *model.Event, block int) (op byte) {
	if block < len(e.blocks) && sameBlock(&e.events[e.blocks[block]], event) {
		age, step := len(e.blocks)-1-block, block-e.freedBlock
		e.freedBlock = block
		if age <= 4*max(step, -step) {
			e.columns[blockColumn].count(age)
			return byAge
		}
		e.columns[blockColumn].signed(int64(step))
		return byStep
	}
	e.columns[oldSiteColumn].number(uint64(event.Site))
	if event.Size != *e.sizeAt(event.Site) {
		op |= opSize
		e.columns[sizeColumn].number(event.Size)
	}
	e.columns[oldOrdinalColumn].change(e.old.Ordinal, event.Ordinal)
	e.columns[oldAddressColumn].change(e.old.Address, event.Address)
	e.old = *event
	return op | spelledOut
}

func sameBlock(a, b *model.Event) bool {
	return a.Address == b.Address && a.Ordinal == b.Ordinal && a.Size == b.Size && a.Site == b.Site
}
