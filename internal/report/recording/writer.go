package recording

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
)

// A Writer streams one recording. It is safe for concurrent use, as long as only one goroutine at a time writes each
// image. After a failure it writes nothing more, so the file reads as cut short. Close reports the failure.
type Writer struct {
	observe func(*model.Process)

	// mu guards the fields below. A stream's lock is taken before it.
	mu sync.Mutex
	// file is nil once the writer is closed.
	file Output
	// opening is the start of the file. It is written with the first chunk, so that a run that never starts does not
	// overwrite an older recording.
	opening []byte
	streams map[uint64]*stream
	err     error
}

// An Output takes the bytes of a recording.
type Output interface {
	Append(data []byte) error
	Close() error
}

// A stream is the state of one image's updates. Each update holds only what has changed since the one before.
type stream struct {
	mu sync.Mutex
	encoder
	image uint64
	// process and profile are the last ones written.
	process []byte
	profile *model.Profile
	// due is the image's age from which the next update is written without delay.
	due time.Duration

	// heldProcess is nil unless an update waits to be written.
	heldProcess []byte
	heldProfile *model.Profile
	timer       *time.Timer
}

// FileName replaces each %p in the last part of a path with this process's pid.
func FileName(path string) string {
	directory, name := filepath.Split(path)
	return directory + strings.NewReplacer("%%", "%", "%p", strconv.Itoa(os.Getpid())).Replace(name)
}

// Create opens a recording at the [FileName] of a path. It fails if that cannot be written, or if another collector is
// recording to it.
func Create(path string, sampleInterval uint64, events bool) (*Writer, error) {
	file, err := safefile.Open(FileName(path))
	if err != nil {
		return nil, fmt.Errorf("recording: %w", err)
	}
	return New(file, sampleInterval, events, func(*model.Process) {}), nil
}

// New returns a writer to any output. observe gets each process before it is recorded, on many goroutines.
func New(file Output, sampleInterval uint64, events bool, observe func(*model.Process)) *Writer {
	var start encoder
	start.number(max(sampleInterval, 1))
	start.number(bit(events, hasEvents))
	opening := append(binary.LittleEndian.AppendUint32([]byte(Magic), Version), pack(startChunk, start.data)...)
	return &Writer{observe: observe, file: file, opening: opening, streams: map[uint64]*stream{}}
}

// updateInterval is the minimum time between two written updates. It grows with the image's age, so that a week takes
// ten thousand updates and not six hundred thousand.
func updateInterval(age time.Duration) time.Duration { return min(age/32, time.Minute) }

// Update records the state of a running image. It may hold the update back for up to a minute (see updateInterval), and
// a later update then replaces the held one.
func (w *Writer) Update(p *model.Process) {
	w.observe(p)
	s := w.streamOf(p.Image)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(p)
	if p.Profile == nil || p.Profile.Elapsed >= s.due {
		w.release(s, 0, nil)
	} else if s.timer == nil {
		s.timer = time.AfterFunc(s.due-p.Profile.Elapsed, func() { w.releaseHeld(s) })
	}
}

// End records the last state of an image and what was found in it, and forgets the image. Flush its events first.
func (w *Writer) End(p *model.Process, leaks []model.Leak, defects ...model.Defect) {
	w.observe(p)
	s := w.streamOf(p.Image)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(p)
	w.release(s, lastUpdate|bit(len(defects) > 0, withDefects), leaks, defects...)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.streams, p.Image)
}

func (w *Writer) streamOf(image uint64) *stream {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.streams[image] == nil {
		w.streams[image] = &stream{image: image, encoder: encoder{names: map[string]uint64{}}, profile: &model.Profile{}}
	}
	return w.streams[image]
}

func (s *stream) hold(p *model.Process) {
	s.heldProcess = s.marshal(p)
	s.heldProfile = cmp.Or(cloneProfile(p.Profile), s.heldProfile)
}

func (w *Writer) releaseHeld(s *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heldProcess != nil {
		w.release(s, 0, nil)
	}
}

// release writes the update that s holds. The caller has locked s.
func (w *Writer) release(s *stream, flags uint64, leaks []model.Leak, defects ...model.Defect) {
	if s.timer != nil {
		s.timer.Stop()
	}
	process, profile := s.heldProcess, s.heldProfile
	s.heldProcess, s.heldProfile, s.timer = nil, nil, nil

	s.number(s.image)
	s.number(flags | bit(s.process == nil, firstUpdate) | bit(profile != nil, withProfile|withOwnPeaks))
	if bytes.Equal(process, s.process) {
		s.bytes(nil)
	} else {
		s.bytes(process)
	}
	s.process = process
	before := s.profile
	if profile != nil {
		s.encoder.profile(before, profile)
		s.profile, s.due = profile, profile.Elapsed+updateInterval(profile.Elapsed)
	}
	if flags&lastUpdate != 0 {
		s.bytes(s.marshal(s.stacks(leaks)))
	}
	// These come last, where a reader that does not know them skips them.
	if profile != nil {
		s.ownPeaks(before.Sites, profile.Sites)
	}
	if flags&withDefects != 0 {
		s.bytes(s.marshal(defects))
	}
	w.write(pack(updateChunk, s.data), s.err)
	s.data = nil
}

// write appends a chunk. If encoding the chunk gave a failure, it records that instead.
func (w *Writer) write(chunk []byte, failure error) {
	if inflatedSize(chunk) > maxChunk {
		failure = errors.New("the run has more stacks or leaks than the format holds; try --sample, or a narrower --show")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, failure)
	if w.err != nil || w.file == nil {
		return
	}
	if w.opening != nil {
		chunk, w.opening = append(w.opening, chunk...), nil
	}
	w.err = w.file.Append(chunk)
}

// Close ends the recording with the judged run, and returns the first failure since Create.
func (w *Writer) Close(run *model.Run) error {
	w.updateUnended(run)
	e := encoder{names: map[string]uint64{}}
	e.count(len(run.Processes))
	for i := range run.Processes {
		e.number(run.Processes[i].Image)
	}
	bare := *run
	bare.Leaks = e.stacks(run.Leaks)
	e.bytes(e.marshal(&bare))
	w.write(pack(runChunk, e.data), e.err)
	if err := w.close(); err != nil {
		return fmt.Errorf("the recording is cut short: %w", err)
	}
	return nil
}

// updateUnended writes the latest known state of each image that is still running.
func (w *Writer) updateUnended(run *model.Run) {
	w.mu.Lock()
	unended := slices.Collect(maps.Values(w.streams))
	w.mu.Unlock()
	listed := byImage(run.Unswept())
	for _, s := range unended {
		s.mu.Lock()
		latest := cmp.Or(s.heldProfile, s.profile)
		if p := listed[s.image]; p != nil && p.Profile != nil && p.Profile.Elapsed > latest.Elapsed {
			s.hold(p)
		}
		s.mu.Unlock()
		w.releaseHeld(s)
	}
}

// Abandon closes the recording of a program that could not be started. If nothing has been recorded, the path is left
// as Create found it.
func (w *Writer) Abandon() { _ = w.close() }

func (w *Writer) close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file != nil {
		w.err = cmp.Or(w.err, w.file.Close())
		w.file = nil
	}
	return w.err
}
