package inventory

import (
	"debug/elf"
	"encoding/binary"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

// maxTLS bounds how much damaged program headers can make the inventory read for each thread.
const maxTLS = 64 << 20

// modules returns the loaded ELF files, with the zeroed data that follows each in an anonymous mapping.
func (a *auditor) modules() span.Set {
	var ranges []span.Range
	for i := range a.Mappings {
		first := &a.Mappings[i]
		if first.Anonymous() || first.Offset != 0 || first.Shared || !first.Readable {
			continue
		}
		var parts []span.Range
		executable := false
		for j := i; j < len(a.Mappings) && (j == i || continues(first, &a.Mappings[j])); j++ {
			parts = append(parts, a.Mappings[j].Range)
			executable = executable || a.Mappings[j].Executable
		}
		// A file without code is no module. It may be a device, so it must not be read.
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

// segments returns the pages that the ELF file at an address occupies, according to its program headers. It adds the
// file's TLS to a.tlsBytes.
func (a *auditor) segments(start uint64) (ranges []span.Range) {
	page := make([]byte, arch.PageSize)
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
				bias = start - program.Vaddr&^(arch.PageSize-1)
			}
			at := bias + program.Vaddr
			ranges = append(ranges, span.Pages(span.Range{Start: at, End: at + program.Memsz}))
		case elf.PT_TLS:
			a.tlsBytes = min(a.tlsBytes+min(program.Memsz+program.Align, maxTLS), maxTLS)
		}
	}
	return ranges
}
