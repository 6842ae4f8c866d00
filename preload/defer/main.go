// Command defer rewrites a freshly linked libmemtrack.so so that the loader leaves the Go half unrelocated.
//
// That half has some 50,000 relocations. Applying them would cost every host more time and memory than all the rest of
// the library's start, for code that never runs there. This command moves them to the front of their table and points
// the dynamic section past them. When the library runs as a collector, entry_collector.c applies them itself. The
// library works without this step, but starts more slowly.
//
// It also finishes the symbols of libc_musl.c.
//
// Usage: defer LINKED OUTPUT
package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"memtrack/internal/platform/arch"
)

const relocationBytes = 24

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: defer LINKED OUTPUT")
		os.Exit(2)
	}
	if err := rewrite(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "cannot defer the relocations of %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func rewrite(input, output string) error {
	image, err := os.ReadFile(input)
	if err != nil {
		return err
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return err
	}
	linked := &library{file, image}
	if err := errors.Join(linked.deferRelocations(), linked.markForMusl()); err != nil {
		return err
	}
	// Programs may have the old file mapped, so it is replaced rather than written over.
	if err := os.WriteFile(output+".new", image, 0o644); err != nil {
		return err
	}
	return os.Rename(output+".new", output)
}

type library struct {
	*elf.File
	image []byte
}

func (l *library) address(name string) (uint64, error) {
	symbols, err := l.Symbols()
	if err != nil {
		return 0, err
	}
	at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if at < 0 {
		return 0, fmt.Errorf("it has no symbol %s", name)
	}
	return symbols[at].Value, nil
}

// at returns the file's bytes from an address on.
func (l *library) at(address uint64) []byte {
	for _, segment := range l.Progs {
		if segment.Type == elf.PT_LOAD && address-segment.Vaddr < segment.Filesz {
			return l.image[segment.Off+address-segment.Vaddr:]
		}
	}
	return nil
}

func (l *library) deferRelocations() error {
	mark, err := l.address("mt_deferred_relocations")
	if err != nil {
		return err
	}
	table, dynamic, note := l.Section(".rela.dyn"), l.Section(".dynamic"), l.at(mark)
	constants, data := l.Section(".go.relro"), l.Section(".go.data")
	if table == nil || dynamic == nil || note == nil || constants == nil || data == nil {
		return errors.New("its sections are not laid out as expected")
	}
	var deferred, kept []byte
	for entry := range slices.Chunk(l.image[table.Offset:][:table.Size], relocationBytes) {
		place, kind := binary.LittleEndian.Uint64(entry), elf.R_TYPE64(binary.LittleEndian.Uint64(entry[8:]))
		isGo := place-constants.Addr < constants.Size || place-data.Addr < data.Size
		if kind == arch.RelocRelative && isGo {
			deferred = append(deferred, entry...)
		} else {
			kept = append(kept, entry...)
		}
	}
	copy(l.image[table.Offset:], slices.Concat(deferred, kept))
	size := int64(len(deferred))
	changes := map[elf.DynTag]int64{elf.DT_RELA: size, elf.DT_RELASZ: -size, elf.DT_RELACOUNT: -size / relocationBytes}
	for entry := range slices.Chunk(l.image[dynamic.Offset:][:dynamic.Size], 16) {
		change := changes[elf.DynTag(binary.LittleEndian.Uint64(entry))]
		binary.LittleEndian.PutUint64(entry[8:], binary.LittleEndian.Uint64(entry[8:])+uint64(change))
	}
	binary.LittleEndian.PutUint64(note, table.Addr)
	binary.LittleEndian.PutUint64(note[8:], table.Addr+uint64(size))
	return nil
}
