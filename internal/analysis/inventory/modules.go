package inventory

import (
	"debug/elf"
	"encoding/binary"

	"memtrack/internal/base/span"
	"memtrack/internal/model"
	"memtrack/internal/platform/proc"
	"memtrack/wire"
)

const (
	// Words of struct link_map. l_real points to the struct itself.
	nextModuleWord, realModuleWord, moduleWords = 3, 5, 128
	// tlsSurplus is what the loader adds to static TLS for the libraries that may be opened later.
	tlsSurplus = 2 << 10
	// maxTLS bounds what damaged program headers can make the auditor read for each thread.
	maxTLS = 64 << 20
	// maxLoaderSpare is how much the loader's allocator leaves unused, or uses for nothing that is recognised.
	maxLoaderSpare = 3 * wire.Page
)

// modules returns the loaded ELF files, with the zeroed data that follows each in an anonymous mapping.
func (a *auditor) modules() span.Set {
	var ranges []span.Range
	for i := range a.Mappings {
		first, executable := &a.Mappings[i], false
		if first.Anonymous() || first.Offset != 0 || first.Shared || !first.Readable {
			continue
		}
		var parts []span.Range
		for j := i; j < len(a.Mappings) && (j == i || continues(first, &a.Mappings[j])); j++ {
			parts, executable = append(parts, a.Mappings[j].Range), executable || a.Mappings[j].Executable
		}
		// A file that is only read is no module, and may be a device.
		if executable {
			if segments := a.segments(first.Start); segments != nil {
				ranges = append(append(ranges, parts...), segments...)
			}
		}
	}
	return span.Of(ranges...)
}

func continues(first, m *proc.Mapping) bool {
	return m.Inode == first.Inode && m.Path == first.Path && m.Offset != 0
}

// segments returns the pages that the program headers of the ELF file at an address ask for, and counts its TLS.
func (a *auditor) segments(start uint64) (ranges []span.Range) {
	page := make([]byte, wire.Page)
	var header elf.Header64
	if a.Memory.Read(page, start) != nil || string(page[:len(elf.ELFMAG)]) != elf.ELFMAG {
		return nil
	}
	_, _ = binary.Decode(page, binary.LittleEndian, &header) // A page is long enough.
	programs := make([]elf.Prog64, header.Phnum)
	table := make([]byte, binary.Size(programs))
	if a.Memory.Read(table, start+header.Phoff) != nil {
		return nil
	}
	_, _ = binary.Decode(table, binary.LittleEndian, programs)
	var bias uint64
	for _, program := range programs {
		switch elf.ProgType(program.Type) {
		case elf.PT_LOAD:
			if ranges == nil {
				bias = start - program.Vaddr&^(wire.Page-1)
			}
			ranges = append(ranges, span.Pages(span.Range{Start: bias + program.Vaddr, End: bias + program.Vaddr + program.Memsz}))
		case elf.PT_TLS:
			a.tlsBytes = min(a.tlsBytes+min(program.Memsz+program.Align, maxTLS), maxTLS)
		}
	}
	return ranges
}

// staticTLS returns the addresses of a thread's variables, and perhaps some below.
func (a *auditor) staticTLS(threadPointer uint64) span.Range {
	return span.Range{Start: (threadPointer - min(threadPointer, a.tlsBytes+tlsSurplus)) &^ 7, End: threadPointer &^ 7}
}

// loaderRecords returns the memory that the loader mapped for itself before there was a malloc: the pages that its
// data and its list of modules point to, the first thread's TLS, and the scraps beside those.
func (a *auditor) loaderRecords() span.Set {
	const threadRecordBytes = 3 << 10
	tls := a.staticTLS(a.Layout.MainThreadPointer)
	pages := []span.Range{span.Pages(span.Range{Start: tls.Start, End: tls.End + threadRecordBytes})}
	mark := func(address uint64) {
		if a.unsorted.Contains(address) {
			pages = append(pages, span.Pages(span.Range{Start: address, End: address + 1}))
		}
	}
	// Other mappings may lie between the loader's segments.
	loader := span.Of(span.Pages(a.Layout.Loader)).Within(a.uses[model.ModuleUse])
	data := proc.Select(a.Mappings, func(m *proc.Mapping) bool { return m.Readable && m.Writable }).Within(loader)
	visited := map[uint64]bool{}
	for _, r := range data {
		for _, word := range proc.Words(a.Memory, r.Start, int(lengthOf(r)/8)) {
			// A pointer to the start of a page may be one past the end of the loader's memory.
			if word%wire.Page != 0 {
				mark(word)
			}
			for module := word; !visited[module] && (a.anonymous.Contains(module) || data.Contains(module)); {
				visited[module] = true
				fields := proc.Words(a.Memory, module, moduleWords)
				if fields == nil || fields[realModuleWord] != module {
					break
				}
				for _, field := range fields {
					mark(field)
				}
				module = fields[nextModuleWord]
			}
		}
	}
	known := span.Of(pages...).Within(a.unsorted)
	var scraps []span.Range
	for _, r := range a.unsorted.Without(known) {
		if lengthOf(r) <= maxLoaderSpare && (known.Contains(r.Start-1) || known.Contains(r.End)) {
			scraps = append(scraps, r)
		}
	}
	return known.With(scraps...)
}
