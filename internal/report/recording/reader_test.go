package recording

import (
	"bytes"
	"encoding/binary"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/model/diff"
	"memtrack/internal/report"
)

func TestCutAtEveryOffset(t *testing.T) {
	file := sampleFile(t)
	start := len(fileOf(piecesOf(t, file)[0]))
	var states [][3]int
	for length := 1; length < len(file); length++ {
		r, err := Read(bytes.NewReader(file[:length]))
		if length < start {
			require.ErrorContains(t, err, "cut short before anything")
			continue
		}
		require.NoError(t, err)
		require.True(t, r.Cut)
		require.Equal(t, model.Incomplete, r.Run.Verdict)
		require.Contains(t, r.Run.Warnings[0], "cut short")
		events, err := eventsOf(r, file[:length])
		require.NoError(t, err)
		states = append(states, [3]int{len(r.Run.Processes), len(events), len(r.Run.Leaks)})
	}
	require.Equal(t, [][3]int{{0, 0, 0}, {1, 0, 0}, {2, 0, 0}, {2, 5, 0}, {2, 5, 1}, {2, 5, 2}}, slices.Compact(states))
	require.Equal(t, runOf(1, 2).Processes, mustRead(t, file[:len(file)-1]).Run.Processes)
}

func TestEveryDamagedByteIsRefused(t *testing.T) {
	file := sampleFile(t)
	for at := range file {
		damaged := slices.Clone(file)
		damaged[at] ^= 1 << (at % 8)
		_, err := Read(bytes.NewReader(damaged))
		require.Error(t, err, "byte %d", at)
	}
}

func TestLeaksOfACutRecording(t *testing.T) {
	unjudged := model.Leak{Kind: model.Definite, Bytes: 1, Stack: []model.Frame{mallocFrame, mainFrame}}
	unjudged.Stack[1].Own = false
	gating := leakOf(1)
	gating.Gating = true
	cut := func(leak model.Leak) *model.Run {
		file := record(t, func(w *Writer) *model.Run {
			w.End(young(1), []model.Leak{leak})
			return runOf()
		})
		return mustRead(t, file[:len(file)-1]).Run
	}
	run := cut(unjudged)
	require.Equal(t, model.Incomplete, run.Verdict)
	require.True(t, run.Processes[0].Own && run.Leaks[0].Own)
	require.Equal(t, mainFrame, run.Leaks[0].Stack[1])
	require.Len(t, run.Leaks[0].Fingerprint, 16)
	require.Equal(t, model.Leaks, cut(gating).Verdict)
}

func TestLaterAdditionsAreSkipped(t *testing.T) {
	pieces := slices.Insert(piecesOf(t, sampleFile(t)), 2, piece{'x', []byte("of a later writer")})
	for i := range pieces {
		pieces[i].contents = append(pieces[i].contents, "more"...)
	}
	file := fileOf(pieces...)
	r := mustRead(t, file)
	require.Equal(t, runOf(1, 2), r.Run)
	events, err := eventsOf(r, file)
	require.NoError(t, err)
	require.Equal(t, sampleEvents, events)
}

func TestRefusals(t *testing.T) {
	whole := sampleFile(t)
	start := piecesOf(t, whole)[0]
	with := func(change func(*model.Profile)) []byte {
		return record(t, func(w *Writer) *model.Run {
			process := grown(1)
			change(process.Profile)
			w.End(process, nil)
			return runOf(1)
		})
	}
	deepen := func(p *model.Profile, depth int) {
		for range depth {
			p.Calls = append(p.Calls, model.Call{Caller: int32(len(p.Calls) - 1)})
		}
	}
	// An update of image 1 with no times, up to its count of frames.
	frames := func(count uint64, rest []byte) []byte {
		contents := binary.AppendUvarint([]byte{1, firstUpdate | withProfile, 2, '{', '}', 0, 0, 0}, count)
		return fileOf(start, piece{updateChunk, append(contents, rest...)})
	}
	runOfJSON := func(document string) []byte {
		e := encoder{data: []byte{0, 0, 0, 0}}
		e.bytes([]byte(document))
		return fileOf(start, piece{runChunk, e.data})
	}
	claiming := func(size uint32) []byte {
		return append(fileOf(start), seal(updateChunk, pack(updateChunk, make([]byte, 1<<20)), size)...)
	}
	for name, tc := range map[string]struct {
		file []byte
		want string
	}{
		"empty":                  {nil, "not a memtrack recording"},
		"a picture":              {[]byte("\x89PNG\r\n\x1a\n\x00\x00\x00\x0d"), "not a memtrack recording"},
		"line ends converted":    {bytes.ReplaceAll(whole, []byte("\r\n"), []byte("\n")), "took it for text"},
		"newer":                  {[]byte(Magic + "\x02\x00\x00\x00"), "has version 2, and this memtrack reads up to 1; upgrade"},
		"two in a row":           {slices.Concat(whole, whole), "more follows its end"},
		"no start":               {fileOf(piece{updateChunk, nil}), "one start"},
		"two starts":             {fileOf(start, start), "one start"},
		"update of nothing":      {fileOf(start, piece{updateChunk, []byte{1, 0, 0}}), "a process that it does not have"},
		"gigabytes claimed":      {claiming(1<<32 - 1), "too large"},
		"bomb":                   {claiming(1 << 29), "too large"},
		"bomb in disguise":       {claiming(10), "does not inflate to the size"},
		"huge count":             {frames(1<<62, nil), "holds less than it says"},
		"millions of frames":     {frames(8<<20, make([]byte, 8<<20)), "too large"},
		"millions of processes":  {runOfJSON(`{"processes":[` + strings.Repeat("0,", 4<<20) + `0]}`), "too large"},
		"unknown verdict":        {runOfJSON(`{"verdict":"fine"}`), `unknown verdict "fine"`},
		"cycle":                  {with(func(p *model.Profile) { p.Calls[1].Caller = 1 }), "a caller"},
		"caller to come":         {with(func(p *model.Profile) { p.Calls[0].Caller = 1 }), "a caller"},
		"frame out of range":     {with(func(p *model.Profile) { p.Calls[1].Frame = 3 }), "a frame"},
		"stack out of range":     {with(func(p *model.Profile) { p.Sites[0].Call = 4 }), "a stack"},
		"site without a stack":   {with(func(p *model.Profile) { p.Sites[0].Call = model.Outermost }), "lacks its stack"},
		"actor out of range":     {with(func(p *model.Profile) { p.Sites[0].Actor = 2 }), "an actor"},
		"sizes beyond 64 bits":   {with(func(p *model.Profile) { p.Sizes = make([]model.Amount, 66) }), "a size"},
		"time running backwards": {with(func(p *model.Profile) { p.Timeline[1].Time = 0 }), "backwards"},
		"absurd depth":           {with(func(p *model.Profile) { deepen(p, maxWeight) }), "deeper than any"},
		"many deep stacks": {with(func(p *model.Profile) {
			deepen(p, 60_000)
			p.Sites = slices.Repeat([]model.Site{{Call: 60_000}}, 50_000)
		}), "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Read(bytes.NewReader(tc.file))
			runtime.ReadMemStats(&after)
			require.ErrorContains(t, err, tc.want)
			require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<20))
		})
	}
}

// FuzzRead changes what one chunk inflates to, and so gets past the checksums. What opens must be safe to show.
func FuzzRead(f *testing.F) {
	pieces := piecesOf(f, sampleFile(f))
	chunks := make([][]byte, len(pieces))
	for i, p := range pieces {
		chunks[i] = pack(p.kind, p.contents)
		f.Add(uint8(i), false, p.contents)
		f.Add(uint8(i), true, p.contents)
	}
	f.Fuzz(func(t *testing.T, index uint8, last bool, contents []byte) {
		at, changed := int(index)%len(pieces), slices.Clone(chunks)
		changed[at] = pack(pieces[at].kind, contents)
		if last {
			changed = changed[:at+1]
		}
		file := append(fileOf(), slices.Concat(changed...)...)
		r, err := Read(bytes.NewReader(file))
		if err != nil {
			return
		}
		require.False(t, r.Cut && r.Run.Verdict == model.Clean)
		for _, format := range []report.Format{report.Text, report.JSON, report.Pprof, report.Folded} {
			require.NoError(t, report.Write(io.Discard, format, r.Run, report.Options{SourceRoot: "/src"}))
		}
		require.Empty(t, diff.Compare(r.Run, r.Run).Sites)
		if err := r.Events(bytes.NewReader(file), report.NewEventPrinter(io.Discard).Print); err != nil {
			require.ErrorContains(t, err, "damaged")
		}
	})
}
