package recording

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"memtrack/internal/model"
)

func TestRoundTrip(t *testing.T) {
	file := sampleFile(t)
	r := mustRead(t, file)
	require.Equal(t, runOf(1, 2), r.Run)
	require.False(t, r.Cut)
	require.True(t, r.HasEvents)
	events, err := eventsOf(r, file)
	require.NoError(t, err)
	require.Equal(t, sampleEvents, events)
}

func TestAnyEventsSurvive(t *testing.T) {
	// Few values, so that forecasts both hit and miss.
	number := rapid.OneOf(rapid.SampledFrom([]uint64{0, 1, 2, 32, 64, 1<<64 - 1}), rapid.Uint64())
	rapid.Check(t, func(t *rapid.T) {
		var events []model.Event
		for range rapid.IntRange(1, 200).Draw(t, "count") {
			event := model.Event{
				Ordinal: number.Draw(t, "ordinal"), Address: number.Draw(t, "address"), Size: number.Draw(t, "size"), Site: uint32(number.Draw(t, "site")),
			}
			if len(events) > 0 && rapid.Bool().Draw(t, "known") {
				event = rapid.SampledFrom(events).Draw(t, "block")
			}
			event.Free, event.Thread = rapid.Bool().Draw(t, "free"), uint32(number.Draw(t, "thread"))
			events = append(events, event)
		}
		file := append(fileOf(piece{startChunk, []byte{1, hasEvents}}), packEvents(1, events)...)
		r, err := Read(bytes.NewReader(file))
		require.NoError(t, err)
		got, err := eventsOf(r, file)
		require.NoError(t, err)
		require.Equal(t, events, got)
	})
}

func TestBatchesKeepTheirOrder(t *testing.T) {
	var want []model.Event
	file := record(t, func(w *Writer) *model.Run {
		events := w.Events(1)
		for i := range uint64(3*batchSize + 5) {
			want = append(want, model.Event{Free: i%2 == 1, Thread: 1, Ordinal: i/2 + 1, Address: 0x1000, Size: 24})
			events.Add(want[i])
		}
		events.Flush()
		w.End(grown(1), nil)
		return runOf(1)
	})
	got, err := eventsOf(mustRead(t, file), file)
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.Less(t, len(file), len(want)/100, "a loop is nearly free")
}

func TestAnUpdateHoldsOnlyWhatChanged(t *testing.T) {
	process := young(1)
	for range 5000 {
		process.Profile.Sites = append(process.Profile.Sites, model.Site{Call: 1, Allocated: model.Amount{Bytes: rand.Uint64()}})
	}
	file := record(t, func(w *Writer) *model.Run {
		w.Update(process)
		process.Profile.Elapsed += time.Second
		process.Profile.Sites[4000].Live.Bytes = 9
		w.Update(process)
		return runOf()
	})
	require.Less(t, len(piecesOf(t, file)[2].contents), 80)
	require.Equal(t, process.Profile, mustRead(t, file).Run.Processes[0].Profile)
}

func TestAnOldImageIsWrittenOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "app.mtrk")
		w, err := Create(path, 1, false)
		require.NoError(t, err)
		defer w.Abandon()
		process := young(1)
		for second := range 150 {
			process.Profile.Elapsed = time.Hour + time.Duration(second)*time.Second
			w.Update(process)
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Len(t, piecesOf(t, file), 1+4, "at 0, 60 and 120 seconds, and the last when its time has come")
		require.Equal(t, process.Profile, mustRead(t, file).Run.Processes[0].Profile)
	})
}

func TestEndedImagesAreForgottenButStillRead(t *testing.T) {
	const images = 200
	file := record(t, func(w *Writer) *model.Run {
		var group sync.WaitGroup
		for image := range uint64(images) {
			group.Go(func() {
				w.Update(young(image + 1))
				w.End(grown(image+1), []model.Leak{leakOf(0)})
			})
		}
		group.Wait()
		require.Empty(t, w.streams)
		return runOf(1)
	})
	all := make([]uint64, images)
	for i := range all {
		all[i] = uint64(i + 1)
	}
	require.Equal(t, runOf(all...), mustRead(t, file).Run)
}

func TestAnOldRecordingLastsUntilThereIsANewOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.mtrk")
	w, err := Create(path, 1, false)
	require.NoError(t, err)
	w.Abandon()
	require.NoFileExists(t, path)

	old := sampleFile(t)
	require.NoError(t, os.WriteFile(path, old, 0o600))
	w, err = Create(path, 1, false)
	require.NoError(t, err)
	_, err = Create(path, 1, false)
	require.ErrorContains(t, err, "another memtrack is writing to it")
	w.Abandon()
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, old, kept)

	w, err = Create(path, 1, false)
	require.NoError(t, err)
	require.NoError(t, w.Close(runOf()))
	replaced, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, runOf(), mustRead(t, replaced).Run)
}

func TestThePIDGoesIntoTheNameOnly(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "100%p")
	require.NoError(t, os.Mkdir(directory, 0o700))
	w, err := Create(filepath.Join(directory, "%p-%%p"), 1, false)
	require.NoError(t, err)
	require.NoError(t, w.Close(runOf()))
	require.FileExists(t, filepath.Join(directory, strconv.Itoa(os.Getpid())+"-%p"))
}

func TestPathsThatCannotBeWritten(t *testing.T) {
	_, err := Create(filepath.Join(t.TempDir(), "missing", "app.mtrk"), 1, false)
	require.ErrorContains(t, err, "create its directory")
	_, err = Create(t.TempDir(), 1, false)
	require.ErrorContains(t, err, "name a file")

	w, err := Create("/dev/full", 1, false)
	require.NoError(t, err)
	w.Update(young(1))
	require.EqualError(t, w.Close(runOf(1)),
		`the recording is cut short: cannot write "/dev/full": no space left on device; free some space or choose another path`)
}

func TestFIFO(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer func() { _ = pipe.Close() }()
	w, err := Create(path, 1, false)
	require.NoError(t, err)
	w.End(grown(1), nil)
	require.NoError(t, w.Close(runOf(1)))
	file, err := io.ReadAll(pipe)
	require.NoError(t, err)
	require.Equal(t, runOf(1), mustRead(t, file).Run)
}
