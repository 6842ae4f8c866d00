package access

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/perf"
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
	// frozen is nil if the map has changed since it was copied.
	frozen *place.Map
	// surveyed is when the map was read, and changed when the process last mapped code.
	surveyed, changed, searchAfter uint64
	threads                        map[int32]bool
	// chunks are blocks that glibc has mapped one by one, and that a sampled run has not recorded.
	chunks span.Set
	stacks map[uint32][]model.Frame
}

func newMemoryMap(process Process, m *place.Map) memoryMap {
	return memoryMap{Process: process, Map: m, threads: map[int32]bool{}, stacks: map[uint32][]model.Frame{}}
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
	m.surveyed, m.chunks, m.frozen = max(now(), time+1), nil, nil
	m.Survey(m.Map)
	return true
}

// enter makes the map good for a sample's thread and code, and returns the module of that.
func (m *memoryMap) enter(e *perf.Event) *place.Module {
	const maxThreads = 1 << 14
	m.surveySince(max(m.changed, e.Time-min(e.Time, surveyLifetime)))
	if !m.threads[e.TID] || m.Mapping(e.PC) == nil {
		if len(m.threads) > maxThreads {
			clear(m.threads)
		}
		m.threads[e.TID] = true
		m.surveySince(e.Time)
	}
	if thread := (place.Thread{ID: int(e.TID), StackPointer: e.Registers[perf.SP]}); !m.KnowsStack(thread) {
		if m.AddThread(thread, nil); m.KnowsStack(thread) {
			m.frozen = nil
		}
	}
	return m.Module(e.PC)
}

// isMemtracksDoing also recognises memset and memcmp, by which the library clears new blocks: they have no frame.
func (m *memoryMap) isMemtracksDoing(e *perf.Event) bool {
	return m.IsMemtrack(e.PC) || m.Libc().Contains(e.PC) && len(e.Stack) >= 8 && m.IsMemtrack(binary.LittleEndian.Uint64(e.Stack))
}

// outline says what sort of memory lies at an address that is in no block and no module. It reads no debug information.
func (m *memoryMap) outline(address, time uint64) place.Place {
	resolver, query := place.Resolver{Map: m.Map}, place.Query{Address: address}
	p := resolver.Resolve(query)
	if p.Location != model.UnknownMemory && p.Location != model.MappedMemory {
		return p
	}
	if mapping := m.Mapping(address); (mapping == nil || !mapping.Readable) && m.surveySince(time) && m.Module(address) == nil {
		p = resolver.Resolve(query)
	}
	if p.Location == model.MappedMemory && m.Untracked != "" && m.isChunk(address, time) {
		p.Location = model.HeapMemory
	}
	return p
}

// freeze returns a copy of the map as it is now.
func (m *memoryMap) freeze() *place.Map {
	if m.frozen == nil {
		m.frozen = m.Frozen()
	}
	return m.frozen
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
		p := m.outline(e.Address, e.Time-min(e.Time, surveyLifetime/16))
		return dataOf(m.Map, &p)
	}
	if mapping := m.Mapping(e.Address); mapping != nil && mapping.Executable {
		return data{location: model.InCode, module: module.Path}
	}
	name, _, _ := module.Object.DataSymbol(e.Address - module.Bias)
	return data{location: model.InStatic, symbol: name, module: module.Path}
}

func (m *memoryMap) stack(site uint32) []model.Frame {
	stack, known := m.stacks[site]
	if !known && site != 0 {
		stack = m.Stack(site)
		m.stacks[site] = stack
	}
	return stack
}
