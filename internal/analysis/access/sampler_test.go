package access_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/access"
	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/perf"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv"
	"memtrack/wire"
)

const itemSite, itemSize = 7, 24

var (
	itemStack = []model.Frame{{Function: "allocate"}, {Function: "main"}}
	inItems   = model.Data{Location: model.InHeap, Stack: itemStack}
)

// A shop is a running testdata/shop.c, as an access.Process and an access.Feed.
type shop struct {
	*access.Sampler
	path     string
	pid      int
	at       map[string]uint64
	mappings []proc.Mapping
	memory   *place.Map
	items    heap.Block
	library  span.Range
	foreign  bool
	events   []perf.Event
	clock    uint64
}

func startShop(t *testing.T, log *access.Log) *shop {
	s := &shop{path: filepath.Join(t.TempDir(), "shop"), at: map[string]uint64{}}
	compiler := exec.Command(testenv.Program(t, "gcc"), "-g", "-O2", "-fcf-protection=none", "testdata/shop.c", "-o", s.path)
	messages, err := compiler.CombinedOutput()
	require.NoError(t, err, "%s", messages)

	program := exec.Command(s.path)
	input, err := program.StdinPipe()
	require.NoError(t, err)
	output, err := program.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, program.Start())
	t.Cleanup(func() {
		require.NoError(t, input.Close())
		require.NoError(t, program.Wait())
	})
	listing, err := io.ReadAll(output)
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		var name string
		var address uint64
		_, err := fmt.Sscan(line, &name, &address)
		require.NoError(t, err)
		s.at[name] = address
	}
	s.pid = program.Process.Pid
	s.items = heap.Block{Address: s.at["items"], Size: 4 * itemSize, Ordinal: 3, Site: itemSite}
	listing, err = os.ReadFile(fmt.Sprintf("/proc/%d/maps", s.pid))
	require.NoError(t, err)
	s.mappings, err = proc.ParseMaps(listing)
	require.NoError(t, err)

	resolver := symbol.NewResolver(symbol.Config{})
	s.memory = place.New(libc.Of(new(wire.Layout)), func(m *proc.Mapping) *symbol.Object { return resolver.Open(m.Path, "") })
	s.Sampler = access.NewSampler(s, s, s.memory, log)
	t.Cleanup(s.Sampler.Close)
	return s
}

func (s *shop) Read([]byte, uint64) error      { return unix.EFAULT }
func (s *shop) IsMemtrack(address uint64) bool { return s.library.Contains(address) }
func (s *shop) Libc() span.Range               { return span.Range{} }
func (s *shop) IsOwn() bool                    { return !s.foreign }
func (s *shop) Stack(uint32) []model.Frame     { return itemStack }
func (s *shop) Close()                         {}

func (s *shop) Survey(m *place.Map) {
	m.Update(s.mappings)
	m.Allocator = span.Of(s.memory.Mapping(s.at["items"]).Range)
}

func (s *shop) Block(address uint64) (heap.Block, bool) {
	return s.items, address-s.items.Address < s.items.Size
}

func (s *shop) Calls(uint32) (function string, stack []symbol.Call) {
	call := arch.CallSite(s.at["allocating_call"])
	module := s.memory.Module(call)
	return "calloc", []symbol.Call{{Object: module.Object, Address: call - module.Bias}}
}

func (s *shop) Take(events []perf.Event) []perf.Event {
	events = append(events, s.events...)
	s.events = nil
	return events
}

// add queues an event, one nanosecond after the last.
func (s *shop) add(e perf.Event) *perf.Event {
	s.clock++
	e.Time, e.PID, e.TID = s.clock, int32(s.pid), int32(s.pid)
	s.events = append(s.events, e)
	return &s.events[len(s.events)-1]
}

// tick queues a timer sample at a label. Every register but the stack pointer holds the argument.
func (s *shop) tick(label string, argument uint64) *perf.Event {
	registers := arch.Registers{PC: s.at[label]}
	for number := range registers.General {
		registers.General[number] = argument
	}
	registers.General[arch.SP] = s.at["&local"]
	return s.add(perf.Event{Kind: perf.Tick, PC: registers.PC, Sample: &perf.Sample{Registers: registers}})
}

func TestSamplesAddUpByMemberAcrossAnArray(t *testing.T) {
	s := startShop(t, nil)
	s.tick("load_price", s.at["items"])
	s.tick("load_price", s.at["items"]+3*itemSize)
	s.tick("store_stock", s.at["items"]+itemSize)
	s.tick("load_long", s.at["sales"]+16)
	s.tick("load_long", s.at["sales"]+40)
	got := s.Finish(nil)

	require.Equal(t, uint64(5), got.Samples)
	require.Empty(t, got.Unresolved)
	require.Equal(t, []model.Access{
		{Data: inItems, Type: "struct item", Member: "price", Offset: 8, Loads: 2},
		{Data: inItems, Type: "struct item", Member: "stock", Offset: 16, Stores: 1},
		{Data: model.Data{Location: model.InStatic, Symbol: "sales", Module: s.path}, Type: "long", Loads: 2},
	}, got.Entries)
	require.Equal(t, []model.HotStruct{{Type: "struct item", Size: itemSize, Members: []model.HotMember{
		{Name: "next", Size: 8}, {Name: "price", Offset: 8, Size: 8, Loads: 2}, {Name: "stock", Offset: 16, Size: 8, Stores: 1},
	}}}, got.Structs)
}

func TestASampleSeesTheHeapOfItsOwnTime(t *testing.T) {
	s := startShop(t, nil)
	s.tick("load_price", s.at["items"])
	freed := s.tick("load_price", s.at["items"]).Time
	s.Gather()
	require.Equal(t, freed, s.Reach(freed), "the second sample waits")
	s.items = heap.Block{}
	require.Equal(t, uint64(math.MaxUint64), s.Reach(freed+1))

	entries := s.Finish(nil).Entries
	require.Len(t, entries, 2)
	require.Equal(t, inItems, entries[0].Data)
	require.Equal(t, model.Data{Location: model.InOther, Detail: "allocator or freed"}, entries[1].Data)
}

func TestSamplesWithoutAnAddressAreCountedByReason(t *testing.T) {
	s := startShop(t, nil)
	s.library = span.Range{Start: s.at["allocate"], End: s.at["allocate"] + 1}
	s.tick("allocate", 0)
	s.tick("do_nothing", 0)
	s.tick("do_nothing", 0)
	s.tick("items", 0) // As if the heap held generated code.
	_, err := s.Drain(func() (uint64, error) { return 0, nil })
	require.NoError(t, err)
	s.foreign = true
	s.tick("load_price", s.at["items"])

	got := s.Finish(nil)
	require.Empty(t, got.Entries)
	require.Equal(t, map[string]uint64{"in_memtrack": 1, "no_access": 2, "unknown_code": 1, "not_yours": 1}, got.Unresolved)
}

func TestAPreciseSampleGivesItsOwnAddressAndLevel(t *testing.T) {
	const storeThatHitL2 = unix.PERF_MEM_OP_STORE | (unix.PERF_MEM_LVL_L2|unix.PERF_MEM_LVL_HIT)<<unix.PERF_MEM_LVL_SHIFT
	s := startShop(t, nil)
	e := s.tick("store_stock", 0)
	e.Kind, e.Address, e.Source = perf.Precise, s.at["items"]+16, storeThatHitL2
	require.Equal(t, []model.Access{
		{Data: inItems, Type: "struct item", Member: "stock", Offset: 16, Stores: 1, Levels: map[string]uint64{"L2": 1}},
	}, s.Finish(nil).Entries)
}

func TestPageFaultsDoNotCountAsUse(t *testing.T) {
	sites := [][]access.Site{{{Number: itemSite, PeakBytes: 3 << 20, LiveBytes: 1 << 20}, {Number: 8, PeakBytes: 1 << 20}}}
	for _, sampled := range []bool{false, true} {
		s := startShop(t, nil)
		for _, address := range slices.Repeat([]uint64{s.at["items"], s.at["items"], s.at["sales"]}, 10) {
			s.add(perf.Event{Kind: perf.Fault, PC: s.at["load_long"], Address: address})
		}
		want := []model.UntouchedSite{{Stack: itemStack, PeakBytes: 4 << 20, LiveBytes: 1 << 20, Faults: 20}}
		if sampled {
			s.tick("load_price", s.at["items"])
			want = nil
		}
		got := s.Finish(sites)
		require.Equal(t, want, got.Untouched)
		require.Equal(t, []model.FirstTouch{{Data: inItems, Faults: 20}}, got.FirstTouches, "ten faults are too few")
	}
}

func TestTheLogHasALineWithTheStackOfEachSample(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := access.OpenLog(path, model.SourceTimer)
	require.NoError(t, err)
	s := startShop(t, log)
	e := s.tick("load_price", s.at["items"]+itemSize)
	// As if main had called load_price, and the copy of the stack ended at the return address.
	e.Stack = binary.LittleEndian.AppendUint64(nil, s.at["allocating_call"])
	s.Finish(nil)
	require.NoError(t, log.Close())

	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var line struct {
		Source, Access, Type, Member string
		Address                      model.Address
		Block                        struct{ Size, Ordinal uint64 }
		Stack                        []model.Frame
		StackCut                     bool          `json:"stack_cut"`
		AllocationStack              []model.Frame `json:"allocation_stack"`
	}
	require.NoError(t, json.Unmarshal(text, &line))
	require.Equal(t, []string{"timer", "load", "struct item", "price"}, []string{line.Source, line.Access, line.Type, line.Member})
	require.Equal(t, model.Address(s.at["items"]+itemSize+8), line.Address)
	require.Equal(t, []uint64{4 * itemSize, 3}, []uint64{line.Block.Size, line.Block.Ordinal})
	require.Len(t, line.Stack, 2)
	require.Equal(t, []string{"load_price", "main"}, []string{line.Stack[0].Function, line.Stack[1].Function})
	require.True(t, line.StackCut)
	require.Equal(t, itemStack, line.AllocationStack)
}
