package main

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// markForMusl renames and hides the two symbols that libc_musl.c describes.
func (l *library) markForMusl() error {
	const symbolBytes, visibilityOffset = 24, 5
	finalNames := map[string]string{"stdjM": "stdin", "__libc_start_majM": "__libc_start_main"}
	table, names := l.Section(".dynsym"), l.Section(".dynstr")
	if table == nil || names == nil {
		return errors.New("it has no dynamic symbols")
	}
	for entry := range slices.Chunk(l.image[table.Offset:][:table.Size], symbolBytes) {
		name := l.image[names.Offset+uint64(binary.LittleEndian.Uint32(entry)):]
		if final, found := finalNames[string(name[:slices.Index(name, 0)])]; found {
			copy(name, final)
			entry[visibilityOffset] = byte(elf.STV_HIDDEN)
		}
	}
	return nil
}
