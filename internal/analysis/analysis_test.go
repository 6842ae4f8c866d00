package analysis_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/analysis"
	"memtrack/internal/base/span"
	"memtrack/internal/ledger"
	"memtrack/internal/model"
	"memtrack/internal/platform/libc"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol"
	"memtrack/internal/testenv/wiretest"
	"memtrack/wire"
)

// The process of these tests has one mapping of data and one of heap.
const (
	data, heap, mappingSize = 0x100000, 0x200000, 0x10000

	kept, lost, heldByLost = heap + 0x100, heap + 0x200, heap + 0x300
)

// memory holds the words that are not zero.
type memory struct {
	words  map[uint64]uint64
	broken bool
}

func (m *memory) Read(buffer []byte, address uint64) error {
	if m.broken {
		return errors.New("it has been killed")
	}
	clear(buffer)
	for at, word := range m.words {
		if at >= address && at+8 <= address+uint64(len(buffer)) {
			binary.LittleEndian.PutUint64(buffer[at-address:], word)
		}
	}
	return nil
}

func (*memory) KnowsPages() bool               { return false }
func (*memory) Touched(r span.Range) span.Set  { return span.Of(r) }
func (*memory) Copied(r span.Range) span.Set   { return span.Of(r) }
func (*memory) Filled(r span.Range) span.Set   { return span.Of(r) }
func (*memory) Resident(r span.Range) span.Set { return span.Of(r) }

// rules suppress the leaks that were allocated at one address.
type rules struct{ suppressed model.Address }

func (rules) HostsOwnCode() bool                    { return false }
func (rules) InOwnModule([]model.Frame) bool        { return true }
func (rules) MayBeOwn() bool                        { return true }
func (rules) NewMarker() func(*model.Frame)         { return func(*model.Frame) {} }
func (rules) MarkOwn([]model.Frame, bool)           {}
func (rules) Blame(stack []model.Frame) model.Frame { return stack[1] }
func (r rules) HasSuppressions() bool               { return r.suppressed != 0 }

func (rules) BuiltInSuppression(model.Kind, []model.Frame, uint64) string { return "" }

func (r rules) Suppression(_ model.Kind, stack []model.Frame) string {
	if stack[1].Address == r.suppressed {
		return "known"
	}
	return ""
}

type marker struct{}

func (marker) AddFrame(*model.Frame)         {}
func (marker) AddCall(model.Call)            {}
func (marker) Fingerprint(call int32) string { return fmt.Sprint(call) }

// newSnapshot returns a process with three blocks of three sites: one that a variable points to, and a lost one that
// points to the third.
func newSnapshot(t *testing.T) *analysis.Snapshot {
	l, ring := ledger.New(1, nil), new(wiretest.Ring)
	ring.Alloc(1, kept, 16, 0, 0x4001)
	ring.Alloc(2, lost, 24, 0, 0x5001)
	ring.Alloc(3, heldByLost, 32, 0, 0x6001)
	merger := wire.Merger{Readers: []*wire.Reader{ring.Reader(l.NewRingSink())}, Discover: func() error { return nil }}
	_, err := merger.Drain()
	require.NoError(t, err)
	p := &analysis.Process{Name: "shop (pid 7)", PID: 7, Ledger: l.View()}
	p.Libc = libc.Of(&p.Layout)
	return &analysis.Snapshot{
		Process: p, Blocks: p.Ledger.Index(), OuterTIDs: func() map[int]int { return nil },
		Memory: &memory{words: map[uint64]uint64{data + 8: kept, lost: heldByLost}},
		Mappings: []proc.Mapping{
			{Range: span.Range{Start: data, End: data + mappingSize}, Readable: true, Writable: true},
			{Range: span.Range{Start: heap, End: heap + mappingSize}, Readable: true, Writable: true, Path: "[heap]"},
		},
	}
}

func symbolizer(p *analysis.Process, r rules) *analysis.Symbolizer {
	return &analysis.Symbolizer{
		Sites: p.Ledger.Sites, Stacks: p.Ledger.Stacks, Layout: &p.Layout, Libc: p.Libc, Rules: r,
		Files: &analysis.Files{Resolver: symbol.NewResolver(symbol.Config{})}, CallTable: analysis.NewCallTable(marker{}),
	}
}

func describe(result *analysis.Result) *analysis.Report {
	defer result.Close()
	report := &analysis.Report{Process: model.Process{Scanned: true, LiveBytes: 72, LiveBlocks: 3}}
	result.Describe(report)
	return report
}

func analyze(t *testing.T, s *analysis.Snapshot, r rules, request analysis.Request) *analysis.Report {
	result, err := analysis.Analyze(s, symbolizer(s.Process, r), request)
	require.NoError(t, err)
	// Describe runs after the process has been resumed, and so must not read it.
	m := s.Memory.(*memory)
	m.broken = true
	defer func() { m.broken = false }()
	return describe(result)
}

func leaks(report *analysis.Report) (list []string) {
	for _, leak := range report.Run.Leaks {
		list = append(list, fmt.Sprintf("%s %d at %s%s", leak.Kind, leak.Bytes, leak.Stack[1].Address, leak.SuppressedBy))
	}
	return list
}

func TestEachAnalysisIsAFunctionOfTheSnapshot(t *testing.T) {
	s := newSnapshot(t)
	first := analyze(t, s, rules{}, analysis.Request{Scan: true})
	require.ElementsMatch(t, []string{"definite 24 at 0x5000", "indirect 32 at 0x6000"}, leaks(first))
	require.EqualValues(t, 16, first.Process.ReachableBytes)

	all := analyze(t, s, rules{}, analysis.Request{Scan: true, Reachable: true})
	require.ElementsMatch(t, append(leaks(first), "reachable 16 at 0x4000"), leaks(all))
	require.Len(t, all.Process.Retainers, 1)

	place := analyze(t, s, rules{}, analysis.Request{Address: new(uint64(lost + 8))}).Place
	require.Equal(t, model.HeapMemory, place.Location)
	require.Equal(t, model.Address(0x5000), place.Stack[1].Address)

	require.Equal(t, first, analyze(t, s, rules{}, analysis.Request{Scan: true}))
}

func TestASubjectSelectsOneBlockAndItsChain(t *testing.T) {
	report := analyze(t, newSnapshot(t), rules{}, analysis.Request{Scan: true, Subject: fmt.Sprintf("%#x", heldByLost+4)})
	require.Equal(t, []string{"indirect 32 at 0x6000"}, leaks(report))
	chain := report.Run.Leaks[0].HeldBy
	require.Len(t, chain, 2)
	require.Equal(t, model.Address(0x5000), chain[0].Frame.Address)
	require.Equal(t, model.Address(heldByLost), chain[1].Address)
}

func TestLostBytesLeavesOutWhatIsSuppressed(t *testing.T) {
	s := newSnapshot(t)
	result, err := analysis.Analyze(s, symbolizer(s.Process, rules{0x6000}), analysis.Request{Scan: true, LostOnly: true})
	require.NoError(t, err)
	defer result.Close()
	require.Equal(t, map[uint32]uint64{s.Process.Ledger.Sites.At(1): 24}, result.LostBytes())
}

func TestNoBlockIsCalledLostWithoutASoundScan(t *testing.T) {
	s := newSnapshot(t)
	unread := describe(analysis.FromRecords(s.Process, symbolizer(s.Process, rules{}), analysis.Request{Scan: true}))
	require.ElementsMatch(t, []string{"unfreed 16 at 0x4000", "unfreed 24 at 0x5000", "unfreed 32 at 0x6000"}, leaks(unread))

	s.Doubt = "could not be stopped"
	doubted := analyze(t, s, rules{}, analysis.Request{Scan: true})
	require.ElementsMatch(t, []string{"unfreed 24 at 0x5000", "unfreed 32 at 0x6000"}, leaks(doubted))
	require.False(t, doubted.Process.Scanned)
	require.Equal(t, []string{"shop (pid 7) could not be stopped"}, doubted.Run.Warnings)
}

func TestUnreadableMemoryIsAnError(t *testing.T) {
	s := newSnapshot(t)
	s.Memory = &memory{broken: true}
	for _, request := range []analysis.Request{{Scan: true}, {Inventory: true}, {Address: new(uint64(kept))}} {
		result, err := analysis.Analyze(s, symbolizer(s.Process, rules{}), request)
		require.ErrorContains(t, err, "it has been killed")
		result.Close()
	}
}
