package symbol

import (
	"debug/elf"

	"memtrack/internal/symbol/elffile"
)

// maxMiniDebugInfo bounds what a hostile .gnu_debugdata can unpack to.
const maxMiniDebugInfo = 256 << 20

// tables is the symbol tables that a module carries in its own file.
type tables struct {
	file          *elffile.File
	full, dynamic *elffile.Table
	mini          *elffile.Table
	miniRead      bool
}

func newTables(file *elffile.File) *tables {
	return &tables{file: file, full: file.Table(elf.SHT_SYMTAB), dynamic: file.Table(elf.SHT_DYNSYM)}
}

func (t *tables) find(class elffile.Class, address uint64) (elffile.Symbol, bool) {
	if symbol, ok := t.full.Find(class, address); ok {
		return symbol, true
	}
	if symbol, ok := t.dynamic.Find(class, address); ok {
		return symbol, true
	}
	if !t.miniRead {
		t.miniRead = true
		t.mini = miniDebugInfo(t.file)
	}
	return t.mini.Find(class, address)
}

// miniDebugInfo unpacks the table of the functions that .dynsym lacks, or returns nil.
func miniDebugInfo(file *elffile.File) *elffile.Table {
	section := file.Section(".gnu_debugdata")
	if section == nil {
		return nil
	}
	data, err := unpackXZ(section.Bytes(), maxMiniDebugInfo)
	if err != nil {
		return nil
	}
	embedded, err := elffile.Parse(data)
	if err != nil {
		return nil
	}
	return embedded.Table(elf.SHT_SYMTAB)
}
