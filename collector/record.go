package collector

import (
	"errors"
	"time"

	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/internal/report/recording"
)

const (
	// The first update comes early, so that the symbols are read while the program still runs.
	firstUpdate  = 100 * time.Millisecond
	updatePeriod = time.Second
)

// An imageRecording is an image's part in the recording.
type imageRecording struct {
	events      *recording.EventWriter
	stopBeating func()
	// next is the age at which an update is due, and recorded the count of events at the last one.
	next     time.Duration
	recorded uint64
	// updating is closed when the update under way has been written, or is nil.
	updating chan struct{}
}

func (c *Collector) openRecording() (err error) {
	switch o := c.Options; {
	case o.Record != "":
		c.recorder, err = recording.Create(o.Record, o.Sample, o.RecordEvents)
	case o.RecordEvents:
		err = errors.New("--record-events adds to a recording; name one with --record FILE")
	}
	return err
}

// finishRecording ends the recording with a judged run, to which it adds a failure to write.
func (c *Collector) finishRecording(run *model.Run) {
	if c.recorder == nil {
		return
	}
	if err := c.recorder.Close(run); err != nil {
		run.AddError(err)
	}
}

// Abandon is for a collector whose program could not be started. It leaves an earlier recording as it was.
func (c *Collector) Abandon() {
	if c.recorder != nil {
		c.recorder.Abandon()
	}
}

func (im *image) startRecording() {
	im.recording.next = firstUpdate
	if c := im.collector; c.recorder != nil && c.Options.RecordEvents {
		// A slow reader of the file holds the draining up, which is no sign that the collector has hung.
		im.recording.events, im.recording.stopBeating = c.recorder.Events(im.number), c.life.KeepBeating()
		im.books.OnEvent(im.recording.events.Add)
	}
}

// updateRecording names the new stacks on another goroutine, since an exact run waits whenever this one does.
func (im *image) updateRecording(age time.Duration) {
	r, totals := &im.recording, im.books.Counters().Totals()
	if im.collector.recorder == nil || age < r.next || im.fault != "" {
		return
	}
	if r.next = age + min(age, updatePeriod); totals.Allocations+totals.Frees == r.recorded {
		return
	}
	if r.updating != nil {
		select {
		case <-r.updating:
		default:
			return
		}
	}
	if r.events != nil {
		r.events.Flush()
	}
	process, sketch, done := im.describeProcess().process, im.sketch(), make(chan struct{})
	process.End, process.Own = model.Running, im.mayBeOwn()
	r.recorded, r.updating = totals.Allocations+totals.Frees, done
	go func() {
		defer close(done)
		proc.Yield()
		process.Profile = sketch.finish()
		im.collector.recorder.Update(&process)
	}()
}

func (im *image) awaitRecording() {
	if im.recording.updating != nil {
		<-im.recording.updating
	}
}

// endRecording writes the image's leaks judged by themselves, for a file that is cut short before the run is.
func (im *image) endRecording(o *outcome) {
	if im.recording.events != nil {
		defer im.recording.stopBeating()
		im.recording.events.Flush()
	}
	if c := im.collector; c.recorder != nil {
		run := c.judgeAlone(o)
		c.recorder.End(&run.Processes[0], run.Leaks)
	}
}
