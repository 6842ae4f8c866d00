package access

import (
	"bytes"
	"encoding/binary"
	"encoding/json"

	"memtrack/internal/analysis/place"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
	"memtrack/internal/symbol/cfi"
)

const (
	lineVersion = 1
	maxFrames   = 256
	// maxRemembered bounds each cache.
	maxRemembered = 1 << 14
)

// A line is one sample in the log. Its fields may be added to, never changed.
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

// A lineWriter remembers the JSON of the frames and the sites that it has met.
type lineWriter struct {
	frames map[frameKey]*frame
	sites  map[uint32]json.RawMessage
	stack  []byte
	out    bytes.Buffer
}

// A frameKey tells the modules apart that have had one address in turn.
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

func (w *lineWriter) line(f *finding, key entryKey, source model.AccessSource) []byte {
	t, e := &f.touch, &f.event
	var allocation []model.Frame
	if key.site != 0 {
		allocation = f.origin.stack
	}
	if w.frames == nil || len(w.frames) > maxRemembered || len(w.sites) > maxRemembered {
		w.frames, w.sites = map[frameKey]*frame{}, map[uint32]json.RawMessage{}
	}
	l := line{
		Version: lineVersion, Source: source, Time: e.Time, PID: e.PID, TID: e.TID, Access: "load", Inferred: t.inferred,
		Data: key.describe(allocation), Type: key.kind, Member: key.member, Offset: key.offset,
	}
	if t.Store {
		l.Access = "store"
	}
	if t.Known && !t.inferred {
		if l.Address = new(model.Address(t.Address)); t.block.Site != 0 {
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
	l.Stack, l.StackCut = w.unwind(f.memory, t.PC, e)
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
		f.text, w.frames[key] = list[1:len(list)-1], f
	}
	return f
}

// dwarfOrder gives the processor's number of each of DWARF's registers.
var dwarfOrder = [...]int{0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15}

// unwind walks the sample's copy of the stack. The innermost frame is that of the access, if it is in the same function.
func (w *lineWriter) unwind(m *place.Map, access uint64, e *perf.Event) (stack []byte, cut bool) {
	var registers [cfi.Columns]uint64
	for column, number := range dwarfOrder {
		registers[column] = e.Registers[number]
	}
	read := func(address uint64) (uint64, bool) {
		if offset := address - e.Registers[perf.SP]; offset < uint64(len(e.Stack)) && offset+8 <= uint64(len(e.Stack)) {
			return binary.LittleEndian.Uint64(e.Stack[offset:]), true
		}
		return 0, false
	}
	f := w.frameAt(m, e.Next)
	w.stack = append(w.stack[:0], '[')
	if module := m.Module(e.Next); module != nil && inOneFunction(module, access, e.Next) {
		w.stack = append(w.stack, w.frameAt(m, access).text...)
	} else {
		w.stack = append(w.stack, f.text...)
	}
	for frames := 1; frames < maxFrames && f.hasRow && !f.row.IsOutermost() && f.row.Unwind(&registers, read); frames++ {
		if address := registers[cfi.PC]; f.row.IsSignalFrame {
			f = w.frameAt(m, address)
		} else {
			f = w.frameAt(m, address-1)
		}
		w.stack = append(append(w.stack, ','), f.text...)
	}
	w.stack = append(w.stack, ']')
	return w.stack, !f.hasRow || !f.row.IsOutermost()
}

func inOneFunction(module *place.Module, a, b uint64) bool {
	start, end, ok := module.Object.FunctionAt(a - module.Bias)
	return ok && b-module.Bias-start < end-start
}
