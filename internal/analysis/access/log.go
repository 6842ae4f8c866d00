package access

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/safefile"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol/cfi"
)

const logBufferBytes = 64 << 10

// A Log is the file of --access-log. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex // Guards the fields below.
	file   *safefile.Stream
	source model.AccessSource
	buffer []byte
	// failure is the first error, after which nothing more is written.
	failure error
	closed  bool
}

// OpenLog opens the log. An existing file keeps its contents until there is something to write.
func OpenLog(path string, source model.AccessSource) (*Log, error) {
	file, err := safefile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--access-log: %w", err)
	}
	return &Log{file: file, source: source}, nil
}

func (l *Log) write(line []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.buffer = append(l.buffer, line...)
	if len(l.buffer) >= logBufferBytes {
		l.flush()
	}
}

func (l *Log) flush() {
	if l.failure == nil && !l.closed {
		l.failure = l.file.Append(l.buffer)
	}
	l.buffer = l.buffer[:0]
}

// Close flushes and closes the log, and returns the first error in writing it.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush()
	l.closed = true
	if err := errors.Join(l.failure, l.file.Close()); err != nil {
		return fmt.Errorf("--access-log: %w", err)
	}
	return nil
}

const (
	lineVersion = 1
	maxFrames   = 256
	// maxCached bounds each cache.
	maxCached = 1 << 14
)

// A line is one sample in the log. The format is published: fields may be added, but never changed.
type line struct {
	Version int                `json:"version"`
	Source  model.AccessSource `json:"source"`
	Time    uint64             `json:"time_ns"`
	PID     int32              `json:"pid"`
	TID     int32              `json:"tid"`
	Access  string             `json:"access"`
	// Address is left out if it is inferred, or thread-local.
	Address  *model.Address `json:"address,omitempty"`
	Inferred bool           `json:"inferred,omitempty"`
	model.Data
	Type            string          `json:"type,omitempty"`
	Member          string          `json:"member,omitempty"`
	Offset          uint64          `json:"offset"`
	Block           *blockInLine    `json:"block,omitempty"`
	Hardware        *perf.Hardware  `json:"hardware,omitempty"`
	Stack           json.RawMessage `json:"stack"`
	StackCut        bool            `json:"stack_cut,omitempty"`
	AllocationStack json.RawMessage `json:"allocation_stack,omitempty"`
}

type blockInLine struct {
	Address model.Address `json:"address"`
	Size    uint64        `json:"size"`
	Ordinal uint64        `json:"ordinal"`
}

// A lineWriter formats the lines of the log. It caches the JSON of frames and of allocation stacks.
type lineWriter struct {
	frames map[frameKey]*frame
	sites  map[uint32]json.RawMessage
	stack  []byte
	out    bytes.Buffer
}

// A frameKey includes the module, because another one may later be loaded at the same address.
type frameKey struct {
	module  *place.Module
	address uint64
}

type frame struct {
	// text is the JSON of the functions at the address, without the brackets.
	text   []byte
	row    cfi.Row
	hasRow bool
}

// line returns a sample's line, which is valid until the next call.
func (w *lineWriter) line(j *job, key entryKey, source model.AccessSource) []byte {
	t, e := &j.located, &j.event
	var allocation []model.Frame
	if key.site != 0 {
		allocation = j.origin.stack
	}
	if w.frames == nil || len(w.frames) > maxCached || len(w.sites) > maxCached {
		w.frames, w.sites = map[frameKey]*frame{}, map[uint32]json.RawMessage{}
	}
	l := line{
		Version: lineVersion, Source: source, Time: e.Time, PID: e.PID, TID: e.TID, Access: "load",
		Inferred: t.inferred, Data: key.describe(allocation), Type: key.typeName, Member: key.member, Offset: key.offset,
	}
	if t.Store {
		l.Access = "store"
	}
	if t.Known && !t.inferred {
		l.Address = new(model.Address(t.Address))
		if t.block.Site != 0 {
			l.Block = &blockInLine{model.Address(t.block.Address), t.block.Size, t.block.Ordinal}
		}
	}
	if e.Kind == perf.Precise {
		l.Hardware = new(e.Source.Decode())
		l.Hardware.Latency = e.Latency
	}
	if l.Data.Stack != nil && w.sites[key.site] == nil {
		w.sites[key.site], _ = json.Marshal(l.Data.Stack)
	}
	l.AllocationStack = w.sites[key.site]
	l.Stack, l.StackCut = w.unwind(j.memory, t.PC, e)
	w.out.Reset()
	_ = json.NewEncoder(&w.out).Encode(&l) // Neither these types nor a buffer can fail.
	return w.out.Bytes()
}

func (w *lineWriter) frameAt(m *place.Map, address uint64) *frame {
	key := frameKey{m.Module(address), address}
	f := w.frames[key]
	if f == nil {
		f = new(frame)
		functions := []model.Frame{{Address: model.Address(address)}}
		if module := key.module; module != nil {
			functions = module.Object.Frames(address - module.Bias)
			f.row, f.hasRow = module.Object.FrameRow(address - module.Bias)
		}
		list, _ := json.Marshal(functions)
		f.text = list[1 : len(list)-1]
		w.frames[key] = f
	}
	return f
}

// unwind walks the sample's copy of the stack, and returns the frames as JSON. cut is set if it did not reach the
// outermost. The first frame shows the accessing instruction if that is in the sample's function.
func (w *lineWriter) unwind(m *place.Map, access uint64, e *perf.Event) (stack []byte, cut bool) {
	var registers [cfi.Columns]uint64
	copy(registers[:], e.Registers.General[:])
	sp, pc, size := registers[arch.SP], e.Registers.PC, uint64(len(e.Stack))
	read := func(address uint64) (uint64, bool) {
		if offset := address - sp; offset < size && offset+arch.WordSize <= size {
			return binary.LittleEndian.Uint64(e.Stack[offset:]), true
		}
		return 0, false
	}
	f := w.frameAt(m, pc)
	w.stack = append(w.stack[:0], '[')
	if module := m.Module(pc); module != nil && inOneFunction(module, access, pc) {
		w.stack = append(w.stack, w.frameAt(m, access).text...)
	} else {
		w.stack = append(w.stack, f.text...)
	}
	for range maxFrames - 1 {
		if !f.hasRow || f.row.IsOutermost() || !f.row.Unwind(&registers, read) {
			break
		}
		address := registers[arch.ReturnAddress]
		if !f.row.IsSignalFrame {
			address = arch.CallSite(address)
		}
		f = w.frameAt(m, address)
		w.stack = append(append(w.stack, ','), f.text...)
	}
	w.stack = append(w.stack, ']')
	return w.stack, !f.hasRow || !f.row.IsOutermost()
}

func inOneFunction(module *place.Module, a, b uint64) bool {
	start, end, ok := module.Object.FunctionAt(a - module.Bias)
	return ok && b-module.Bias-start < end-start
}
