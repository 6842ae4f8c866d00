package recording

import (
	"cmp"
	"errors"
	"io"
	"math"

	"memtrack/internal/model"
)

// Events reads the file again from its start, and calls visit with batches of each process's events, in order. A batch
// is valid until visit returns. If the recording is cut short, an event may have a site that the profile lacks.
func (r *Recording) Events(in io.Reader, visit func(*model.Process, []model.Event) error) error {
	const maxContents = 64 * batchSize
	processes := byImage(r.Run)
	chunks, err := openChunks(in)
	if err != nil {
		return err
	}
	var d eventDecoder
	for chunks.end < r.length {
		if err := chunks.next(func(k kind) bool { return k == eventsChunk }); err != nil {
			return err
		}
		if chunks.kind != eventsChunk {
			continue
		}
		contents, err := chunks.contents(maxContents)
		if err != nil {
			return chunks.damaged(err)
		}
		image, err := d.decode(contents)
		process := processes[image]
		if err == nil && !r.Cut {
			err = checkSites(process, d.events)
		}
		if err != nil {
			return chunks.damaged(err)
		}
		if err := visit(cmp.Or(process, &model.Process{}), d.events); err != nil {
			return err
		}
	}
	return nil
}

func checkSites(process *model.Process, events []model.Event) error {
	if process == nil {
		return errors.New("it has the events of a process that it does not have")
	}
	// A process that outlived the recording may have allocated since its last update.
	if process.End == model.Running || process.Profile == nil {
		return nil
	}
	for i := range events {
		if int(events[i].Site) >= len(process.Profile.Sites) {
			return errors.New("an event refers to a site that it does not have")
		}
	}
	return nil
}

// An eventDecoder mirrors an eventEncoder.
type eventDecoder struct {
	forecast
	columns [columnCount]decoder
}

var errUnknownOp = errors.New("an event is of no known kind")

func (d *eventDecoder) decode(contents []byte) (image uint64, err error) {
	head := decoder{data: contents}
	image = head.number()
	var sizes [columnCount]int
	for i := range sizes {
		sizes[i] = head.count()
	}
	for i, size := range sizes {
		if head.err != nil || size > len(head.data) {
			return 0, errShort
		}
		d.columns[i], head.data = decoder{data: head.data[:size]}, head.data[size:]
	}
	ops := d.columns[opColumn].data
	if len(ops) > batchSize {
		return 0, errTooLarge
	}
	d.reset(append(d.events[:0], make([]model.Event, len(ops))...))
	for i, op := range ops {
		event := &d.events[i]
		if op&opThread != 0 {
			d.thread = d.columns[threadColumn].small()
		}
		if op&opFree != 0 {
			d.free(event, op)
			event.Free, event.Thread = true, d.thread
			d.noteFree(event)
		} else {
			d.allocation(event, op)
			event.Thread = d.thread
			d.noteAllocation(i)
		}
	}
	for i := range d.columns {
		err = cmp.Or(err, d.columns[i].err)
	}
	return image, err
}

func (d *decoder) small() uint32 { return uint32(d.below(math.MaxUint32+1, "a thread or site")) }

func (d *eventDecoder) size(site uint32, op byte) uint64 {
	if op&opSize != 0 {
		return d.columns[sizeColumn].number()
	}
	return *d.sizeAt(site)
}

func (d *eventDecoder) allocation(event *model.Event, op byte) {
	event.Site = d.columns[siteColumn].small()
	event.Size = d.size(event.Site, op)
	event.Ordinal = *d.ordinal() + 1
	if op&opOrdinal != 0 {
		event.Ordinal = d.columns[ordinalColumn].changed(event.Ordinal)
	}
	class := d.classOf(event.Size)
	switch op & modeMask {
	case reused:
		depths := &d.columns[depthColumn]
		if depth := depths.below(min(len(class.freed), maxReuse), "an address"); depths.err == nil {
			event.Address = class.take(depth)
		}
		return
	case adjacent:
		event.Address = d.frontier
	case elsewhere:
		event.Address = d.columns[addressColumn].changed(class.fresh)
	default:
		d.columns[opColumn].fail(errUnknownOp)
	}
	d.noteFresh(class, event)
}

func (d *eventDecoder) free(event *model.Event, op byte) {
	blocks := &d.columns[blockColumn]
	switch op & modeMask {
	case byAge:
		d.freedBlock = len(d.blocks) - 1 - blocks.below(len(d.blocks), "a block")
	case byStep:
		d.freedBlock = blocks.within(int64(d.freedBlock)+blocks.signed(), 0, len(d.blocks), "a block")
	case spelledOut:
		event.Site = d.columns[oldSiteColumn].small()
		event.Size = d.size(event.Site, op)
		event.Ordinal = d.columns[oldOrdinalColumn].changed(d.old.Ordinal)
		event.Address = d.columns[oldAddressColumn].changed(d.old.Address)
		d.old = *event
		return
	default:
		blocks.fail(errUnknownOp)
	}
	if blocks.err == nil {
		*event = d.events[d.blocks[d.freedBlock]]
	}
}
