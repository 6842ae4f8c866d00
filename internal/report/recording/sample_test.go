package recording

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

var (
	mallocFrame = model.Frame{Function: "malloc", Module: "/lib/libmemtrack.so", Address: 0x1a40}
	mainFrame   = model.Frame{Function: "main", File: "/src/app.c", Line: 30, Module: "/src/app", Address: 0x1189, Own: true}
	oddFrame    = model.Frame{Function: "load\xff\n", LinkageName: "_Z4load", Module: "/src/app", Address: 1<<64 - 1, Inlined: true, Own: true}
)

// young returns a process at its first update, and grown the same one at its end.
func young(image uint64) *model.Process {
	return &model.Process{
		Image: image, PID: 400 + int(image), Exe: "/src/app", Argv: []string{"./app"}, End: model.Running, PeakBytes: 64,
		Profile: &model.Profile{
			Frames:   []model.Frame{mainFrame, mallocFrame},
			Calls:    []model.Call{{Caller: model.Outermost, Frame: 0}, {Caller: 0, Frame: 1}},
			Sites:    []model.Site{{Call: 1, Fingerprint: "aa", Allocated: model.Amount{Bytes: 64, Blocks: 2}, Live: model.Amount{Bytes: 64, Blocks: 2}}},
			Modules:  []model.Module{{Path: "/src/app", BuildID: "abcd"}},
			Actors:   []model.Owner{{Name: "main", Thread: true}},
			Sizes:    []model.Amount{{}, {Bytes: 64, Blocks: 2}},
			Start:    time.Unix(1_700_000_000, 5),
			Elapsed:  time.Second,
			Timeline: []model.Moment{{Time: 1, Heap: 32, Highest: 32}, {Time: 2, Heap: 64, Highest: 64, Resident: 4096}},
		},
	}
}

func grown(image uint64) *model.Process {
	process := young(image)
	process.End, process.Status, process.Scanned, process.Own, process.PeakBytes = model.Exited, new(0), true, true, 100
	p := process.Profile
	p.Frames = append(p.Frames, oddFrame)
	p.Calls = append(p.Calls, model.Call{Caller: model.CutOff, Frame: 2}, model.Call{Caller: 2, Frame: 1})
	p.Sites[0].Live, p.Sites[0].Leaked = model.Amount{Bytes: 32, Blocks: 1}, model.Amount{Bytes: 32, Blocks: 1}
	p.Sites = append(p.Sites, model.Site{
		Call: 3, Actor: 1, Space: "pool", Fingerprint: "bb", Growth: 7, OwnPeak: model.Amount{Bytes: 8, Blocks: 9},
		Allocated: model.Amount{Bytes: 1<<64 - 1, Blocks: 3}, Peak: model.Amount{Bytes: 4, Blocks: 5}, Temporary: model.Amount{Bytes: 6, Blocks: 7},
	})
	p.Actors = []model.Owner{{Name: "renamed", Thread: true}, {Name: "parser"}}
	p.Elapsed, p.PeakTime = 2*time.Second, 3
	p.Timeline = []model.Moment{p.Timeline[0], {Time: 5, Heap: 32, Highest: 100, Resident: 8192}}
	return process
}

func leakOf(process int) model.Leak {
	return model.Leak{
		Process: process, PID: 400 + process, Kind: model.Definite, Bytes: 32, Blocks: 1, Own: true, Fingerprint: "aa",
		Stack: []model.Frame{mallocFrame, mainFrame},
	}
}

// runOf lists images under their own numbers, each with one leak that is allowed.
func runOf(images ...uint64) *model.Run {
	run := &model.Run{Version: model.Version, Verdict: model.Clean, SampleInterval: 1, Processes: []model.Process{}, Leaks: []model.Leak{}}
	for _, image := range images {
		process := grown(image)
		process.ID = int(image)
		run.Processes, run.Leaks = append(run.Processes, *process), append(run.Leaks, leakOf(process.ID))
	}
	return run
}

var sampleEvents = []model.Event{
	{Thread: 1, Ordinal: 1, Address: 0x1000, Size: 32},
	{Thread: 1, Ordinal: 2, Address: 0x1030, Size: 32},
	{Free: true, Thread: 2, Ordinal: 1, Address: 0x1000, Size: 32},
	{Thread: 2, Ordinal: 1, Address: 0x1000, Size: 30, Site: 1},
	{Free: true, Thread: 2, Ordinal: 9, Address: 0x9000, Size: 1, Site: 1},
}

// record returns the file that write makes.
func record(t testing.TB, write func(*Writer) *model.Run) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "app.mtrk")
	w, err := Create(path, 1, true)
	require.NoError(t, err)
	require.NoError(t, w.Close(write(w)))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func sampleFile(t testing.TB) []byte {
	return record(t, func(w *Writer) *model.Run {
		w.Update(young(1))
		w.Update(young(2))
		events := w.Events(1)
		for _, event := range sampleEvents {
			events.Add(event)
		}
		events.Flush()
		w.End(grown(2), []model.Leak{leakOf(2)})
		w.End(grown(1), []model.Leak{leakOf(1)})
		return runOf(1, 2)
	})
}

func mustRead(t testing.TB, file []byte) *Recording {
	t.Helper()
	r, err := Read(bytes.NewReader(file))
	require.NoError(t, err)
	return r
}

func eventsOf(r *Recording, file []byte) (all []model.Event, err error) {
	err = r.Events(bytes.NewReader(file), func(_ *model.Process, events []model.Event) error {
		all = append(all, events...)
		return nil
	})
	return all, err
}

// A piece is a chunk before it is packed.
type piece struct {
	kind     kind
	contents []byte
}

func piecesOf(t testing.TB, file []byte) (pieces []piece) {
	chunks, err := openChunks(bytes.NewReader(file))
	require.NoError(t, err)
	for chunks.next(func(kind) bool { return true }) == nil {
		contents, err := chunks.contents(maxChunk)
		require.NoError(t, err)
		pieces = append(pieces, piece{chunks.kind, slices.Clone(contents)})
	}
	return pieces
}

// fileOf packs any contents into a file with valid checksums.
func fileOf(pieces ...piece) []byte {
	file := binary.LittleEndian.AppendUint32([]byte(Magic), Version)
	for _, p := range pieces {
		file = append(file, pack(p.kind, p.contents)...)
	}
	return file
}
