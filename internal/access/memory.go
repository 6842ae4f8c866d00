package access

import (
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
	"memtrack/internal/perf"
	"memtrack/internal/place"
	"memtrack/internal/span"
	"memtrack/internal/symbol"
	"memtrack/internal/symbol/ctype"
)

// In nanoseconds. Only new code is announced, so the map is also read again when it is this old, or fails to explain an address.
const (
	surveyLifetime = 250e6
	// searchPause follows a search for a chunk's header that has found none.
	searchPause = 100e6
	// largestUnsampled is as far as that search goes. Larger blocks are all but certain to be sampled.
	largestUnsampled = 8 << 20
)

// A memoryMap keeps a map in step with a process that does not stand still.
type memoryMap struct {
	Process
	*place.Map
	resolver *place.Resolver
	// surveyed is when the map was read, and changed when the process last mapped code.
	surveyed, changed, searchAfter uint64
	threads                        map[int32]bool
	// chunks are blocks that glibc has mapped one by one, and that a sampled run has not recorded.
	chunks span.Set
	stacks map[uint32][]model.Frame
}

func newMemoryMap(process Process, m *place.Map) memoryMap {
	return memoryMap{Process: process, Map: m, resolver: process.Resolver(m), threads: map[int32]bool{}, stacks: map[uint32][]model.Frame{}}
}

// now is on the samples' clock.
func now() uint64 {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t)
	return uint64(t.Nano())
}

// surveySince reads the map, unless that has been done since a time. It reports whether it did.
func (m *memoryMap) surveySince(time uint64) bool {
	if m.surveyed > time {
		return false
	}
	m.surveyed, m.chunks = max(now(), time+1), nil
	m.Survey(m.Map)
	return true
}

// enter makes the map good for a sample's thread and code, and returns the module of that.
func (m *memoryMap) enter(e *perf.Event) *place.Module {
	const mostThreads = 1 << 14
	m.surveySince(max(m.changed, e.Time-min(e.Time, surveyLifetime)))
	if !m.threads[e.TID] || m.Mapping(e.PC) == nil {
		if len(m.threads) > mostThreads {
			clear(m.threads)
		}
		m.threads[e.TID] = true
		m.surveySince(e.Time)
	}
	m.AddThread(place.Thread{ID: int(e.TID), StackPointer: e.Registers[perf.SP]}, nil)
	return m.Module(e.PC)
}

// isMemtracksDoing also recognises memset and memcmp, by which the library clears new blocks: they have no frame.
func (m *memoryMap) isMemtracksDoing(e *perf.Event) bool {
	return m.IsMemtrack(e.PC) || len(e.Stack) >= 8 && m.IsMemtrack(binary.LittleEndian.Uint64(e.Stack))
}

func (m *memoryMap) resolve(t *touch, time uint64) place.Place {
	if !t.Known {
		return place.Place{Location: model.TLSMemory}
	}
	query := place.Query{Address: t.Address, Block: t.block, PC: t.PC, Registers: symbol.Registers{SP: t.SP, BP: t.BP}}
	// The allocator's own types would only be noise.
	if t.block.Site == 0 && m.Untracked == "" && m.Allocator.Contains(t.Address) {
		query.PC = 0
	}
	p := m.resolver.Resolve(query)
	if p.Location != model.UnknownMemory && p.Location != model.MappedMemory {
		return p
	}
	if mapping := m.Mapping(t.Address); (mapping == nil || !mapping.Readable) && m.surveySince(time) {
		p = m.resolver.Resolve(query)
	}
	if p.Location == model.MappedMemory && m.Untracked != "" && m.isChunk(t.Address, time) {
		p.Location = model.HeapMemory
	}
	return p
}

// nearby reads a process down to an address.
type nearby struct {
	place.Memory
	lowest uint64
}

var errTooFar = errors.New("too far")

func (n nearby) Read(buffer []byte, address uint64) error {
	if address < n.lowest {
		return errTooFar
	}
	return n.Memory.Read(buffer, address)
}

func (m *memoryMap) isChunk(address, time uint64) bool {
	if !m.chunks.Contains(address) && time >= m.searchAfter {
		if chunk := m.MappedChunk(nearby{m.Process, address - min(address, largestUnsampled)}, address); chunk.Contains(address) {
			m.chunks = m.chunks.With(chunk)
		} else {
			m.searchAfter = time + searchPause
		}
	}
	return m.chunks.Contains(address)
}

// faulted names the data of a page fault. Every program has some in every library, so it reads no debug information.
func (m *memoryMap) faulted(e *perf.Event) data {
	if block, ok := m.Block(e.Address); ok {
		return data{location: model.InHeap, site: block.Site}
	}
	if m.surveySince(m.changed); m.Mapping(e.Address) == nil {
		m.surveySince(e.Time - min(e.Time, surveyLifetime/16))
	}
	module := m.Module(e.Address)
	if module == nil {
		t := touch{}
		t.Address, t.Known = e.Address, true
		p := m.resolve(&t, e.Time-min(e.Time, surveyLifetime/16))
		return m.dataOf(&p)
	}
	if mapping := m.Mapping(e.Address); mapping != nil && mapping.Executable {
		return data{location: model.InCode, module: module.Path}
	}
	name, _, _ := module.Object.DataSymbol(e.Address - module.Bias)
	return data{location: model.InStatic, symbol: name, module: module.Path}
}

func (m *memoryMap) dataOf(p *place.Place) data {
	d := data{location: model.InOther, symbol: p.Symbol, function: p.Function}
	if p.Module != nil {
		d.module = p.Module.Path
	}
	switch p.Location {
	case model.HeapMemory:
		if d.location, d.site = model.InHeap, p.Block.Site; d.site == 0 {
			d.detail = string(m.Untracked)
		}
	case model.StaticMemory:
		d.location = model.InStatic
	case model.StackMemory:
		d.location = model.InStack
	case model.CodeMemory:
		d.location = model.InCode
	case model.TLSMemory:
		d.detail = "thread-local"
	case model.FreedMemory:
		d.detail = "allocator or freed"
	default:
		if d.detail = "unmapped"; m.Mapping(p.Address) != nil {
			if d.detail = m.Mapping(p.Address).Path; d.detail == "" {
				d.detail = "anonymous mapping"
			}
		}
	}
	return d
}

// keyOf makes one entry of all the elements of an array.
func (m *memoryMap) keyOf(p *place.Place, t *touch) entryKey {
	key := entryKey{data: m.dataOf(p)}
	switch {
	case p.Type != nil:
		key.kind, key.offset = p.Type.Name, inFirstElement(p.Type, p.Part.Offset)
		key.member = strings.TrimPrefix(trimIndexes(p.Part.Pattern), ".")
	case p.Block.Site != 0 && uint64(t.Displacement) == p.Offset:
		// The instruction has the block's start and a constant, as it would for a member.
		key.offset = p.Offset
	}
	return key
}

func trimIndexes(pattern string) string {
	for before := ""; pattern != before; {
		before, pattern = pattern, strings.TrimSuffix(strings.TrimPrefix(pattern, "[]"), "[]")
	}
	return pattern
}

// inFirstElement moves an offset in a type to the first element of each array that it lies in.
func inFirstElement(t *ctype.Type, offset uint64) uint64 {
	if item, _, within := t.Item(offset); item != t {
		return inFirstElement(item, within)
	}
	for i := len(t.Members) - 1; i >= 0 && t.Kind == ctype.Struct; i-- {
		if m := &t.Members[i]; m.Offset <= offset && (offset-m.Offset < m.Size || i == len(t.Members)-1 && m.Size == 0) {
			return m.Offset + inFirstElement(m.Type, offset-m.Offset)
		}
	}
	return offset
}

func (m *memoryMap) stack(site uint32) []model.Frame {
	stack, known := m.stacks[site]
	if !known && site != 0 {
		stack = m.Stack(site)
		m.stacks[site] = stack
	}
	return stack
}
