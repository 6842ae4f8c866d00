package recording

import (
	"errors"
	"io"

	"memtrack/internal/model"
)

// A Recording is the run that a file holds. The events stay in the file until [Recording.Events] reads them.
type Recording struct {
	// Run lists every process that was recorded, with its profile.
	Run *model.Run
	// Cut is set if the file lacks its end. The run then has a warning, and is not clean.
	Cut       bool
	HasEvents bool
	// length is the file's size, not counting an incomplete last chunk.
	length int64
}

// An image is the state of one process, as the updates so far describe it.
type image struct {
	number  uint64
	names   []string
	process []byte
	profile *growingProfile
	leaks   []model.Leak
	defects []model.Defect
}

type reader struct {
	*chunkReader
	budget         budget
	sampleInterval uint64
	hasEvents      bool
	images         map[uint64]*image
	run            *model.Run
}

// Read reads a recording, to its end or to its last whole chunk. Its errors do not name the file.
func Read(in io.Reader) (*Recording, error) {
	chunks, err := openChunks(in)
	r := &reader{chunkReader: chunks, images: map[uint64]*image{}}
	for err == nil && r.run == nil {
		err = r.readChunk()
	}
	cut := errors.Is(err, errCut)
	switch {
	case cut && r.sampleInterval == 0:
		return nil, errors.New("the recording is cut short before anything that was recorded; copy or record it again")
	case cut:
	case err != nil:
		return nil, err
	default:
		// Reading the first of several recordings would hide the leaks in the others.
		if more, _ := r.in.Peek(1); len(more) > 0 {
			r.start = r.end
			return nil, r.damaged(errors.New("more follows its end"))
		}
	}
	run, err := r.assemble()
	if err != nil {
		return nil, r.damaged(err)
	}
	return &Recording{Run: run, Cut: cut, HasEvents: r.hasEvents, length: r.end}, nil
}

func describesRun(k kind) bool { return k == startChunk || k == updateChunk || k == runChunk }

func (r *reader) readChunk() error {
	if err := r.next(describesRun); err != nil {
		return err
	}
	if (r.kind == startChunk) != (r.sampleInterval == 0) {
		return r.damaged(errors.New("it does not have one start"))
	}
	if !describesRun(r.kind) {
		return nil
	}
	r.budget.allowFor(r.end)
	const minLimit, maxRatio = 64 << 20, 128
	contents, err := r.contents(min(r.budget.left(), minLimit+maxRatio*int64(r.stored.Len())))
	if err != nil {
		return r.damaged(err)
	}
	d := &decoder{data: contents, budget: &r.budget}
	d.spend(len(contents), 1)
	switch r.kind {
	case startChunk:
		r.readStart(d)
	case updateChunk:
		r.readUpdate(d)
	default:
		r.readRun(d)
	}
	if d.err != nil {
		return r.damaged(d.err)
	}
	return nil
}

func (r *reader) readStart(d *decoder) {
	r.sampleInterval, r.hasEvents = d.number(), d.number()&hasEvents != 0
	if r.sampleInterval == 0 {
		d.fail(errors.New("it has no sample interval"))
	}
}

func (r *reader) readUpdate(d *decoder) {
	const perImage = 1024
	number, flags := d.number(), d.number()
	if flags&firstUpdate != 0 && d.spend(1, perImage) {
		r.images[number] = &image{number: number}
	}
	im := r.images[number]
	if im == nil {
		d.fail(errors.New("it updates a process that it does not have"))
		return
	}
	d.names = im.names
	if process := d.bytes(); len(process) > 0 {
		im.process = append(im.process[:0], process...)
	}
	if flags&withProfile != 0 {
		if im.profile == nil {
			im.profile = &growingProfile{}
		}
		d.profile(im.profile)
	}
	im.names = d.names
	if flags&lastUpdate != 0 {
		stacks := d.stacks()
		im.leaks, im.names = nil, nil
		d.unmarshal(d.bytes(), &im.leaks)
		d.attach(im.leaks, stacks)
	}
	if flags&withProfile != 0 && flags&withOwnPeaks != 0 {
		d.ownPeaks(im.profile)
	}
	if flags&withDefects != 0 {
		im.defects = nil
		d.unmarshal(d.bytes(), &im.defects)
	}
}

func (r *reader) readRun(d *decoder) {
	numbers := extend(d, []uint64(nil), d.count())
	for i := range numbers {
		numbers[i] = d.number()
		if im := r.images[numbers[i]]; im != nil {
			im.leaks, im.defects = nil, nil // The run has them too, as they were judged.
		}
	}
	stacks := d.stacks()
	r.run = &model.Run{}
	d.unmarshal(d.bytes(), r.run)
	d.attach(r.run.Leaks, stacks)
	if len(numbers) != len(r.run.Processes) {
		d.fail(errors.New("its processes and their images differ in number"))
		return
	}
	for i, number := range numbers {
		r.run.Processes[i].Image = number
	}
}
