package access

import (
	"errors"

	"golang.org/x/sys/unix"

	"memtrack/internal/analysis/place"
	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/perf"
	"memtrack/internal/platform/proc"
	"memtrack/internal/symbol/elffile"
)

// The times are in nanoseconds.
const (
	// surveyLifetime is the age at which the map is read again. The kernel announces only new mappings of code.
	surveyLifetime = 250e6
	// searchPause is how long not to search for a chunk's header, after a search that found none.
	searchPause = 100e6
	// maxUnsampled is how many bytes back that search goes. A larger block is all but certain to have been sampled.
	maxUnsampled = 8 << 20
)

// A memoryMap keeps a [place.Map] up to date while its process runs.
type memoryMap struct {
	Process
	*place.Map
	// frozen is a copy of the map for the symbolizer, or nil if the map has changed since the last copy.
	frozen *place.Map
	// surveyed is when the map was read, changed when the process last mapped code, and searchAfter when searchPause ends.
	surveyed, changed, searchAfter uint64
	threads                        map[int32]bool
	// chunks are blocks that malloc gave a mapping of their own, and that a sampled run has not recorded.
	chunks span.Set
	stacks map[uint32][]model.Frame
}

// now returns the time on the samples' clock.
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
	m.surveyed = max(now(), time+1)
	m.chunks, m.frozen = nil, nil
	m.Survey(m.Map)
	return true
}

// enter updates the map so that it knows a sample's stack and code. It returns the module of that code, or nil.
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
	if thread := (place.Thread{ID: int(e.TID), StackPointer: e.Registers.General[arch.SP]}); !m.KnowsStack(thread) {
		m.AddThread(thread, nil)
		if m.KnowsStack(thread) {
			m.frozen = nil
		}
	}
	return m.Module(e.PC)
}

// isInMemtrack reports whether a sample is in memtrack's library, or in a frameless function of libc that it called.
// The library clears new blocks with memset and memcmp, which are such functions.
func (m *memoryMap) isInMemtrack(e *perf.Event) bool {
	return m.IsMemtrack(e.PC) || m.Libc().Contains(e.PC) && m.IsMemtrack(e.Registers.LeafReturnAddress(e.Stack))
}

// classify says what kind of memory is at an address that is in no block and no module. If the map does not explain the
// address and is older than time, classify reads the map again. It reads no debug information.
func (m *memoryMap) classify(address, time uint64) place.Place {
	resolver, query := place.Resolver{Map: m.Map}, place.Query{Address: address}
	p := resolver.Resolve(query)
	if p.Location != model.UnknownMemory && p.Location != model.MappedMemory {
		return p
	}
	mapping := m.Mapping(address)
	if (mapping == nil || !mapping.Readable) && m.surveySince(time) && m.Module(address) == nil {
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

// A boundedReader refuses to read below an address, which ends a backward search.
type boundedReader struct {
	proc.Reader
	lowest uint64
}

var errTooFar = errors.New("too far")

func (b boundedReader) Read(buffer []byte, address uint64) error {
	if address < b.lowest {
		return errTooFar
	}
	return b.Reader.Read(buffer, address)
}

// isChunk reports whether an address is in a block that malloc gave a mapping of its own.
func (m *memoryMap) isChunk(address, time uint64) bool {
	if !m.chunks.Contains(address) && time >= m.searchAfter {
		reader := boundedReader{m.Process, address - min(address, maxUnsampled)}
		if chunk := m.MappedChunk(reader, address); chunk.Contains(address) {
			m.chunks = m.chunks.With(chunk)
		} else {
			m.searchAfter = time + searchPause
		}
	}
	return m.chunks.Contains(address)
}

// faulted returns the data that a page fault was in. It reads no debug information, because every program faults in
// every one of its libraries.
func (m *memoryMap) faulted(e *perf.Event) data {
	if block, ok := m.Block(e.Address); ok {
		return data{location: model.InHeap, site: block.Site}
	}
	m.surveySince(m.changed)
	recently := e.Time - min(e.Time, surveyLifetime/16)
	if m.Mapping(e.Address) == nil {
		m.surveySince(recently)
	}
	module := m.Module(e.Address)
	if module == nil {
		p := m.classify(e.Address, recently)
		return dataOf(m.Map, &p)
	}
	if mapping := m.Mapping(e.Address); mapping != nil && mapping.Executable {
		return data{location: model.InCode, module: module.Path}
	}
	name := module.Object.OwnSymbol(elffile.Data, e.Address-module.Bias)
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
