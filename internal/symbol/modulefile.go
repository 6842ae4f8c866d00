package symbol

import (
	"debug/elf"
	"sync"

	"memtrack/internal/symbol/elffile"
)

// maxMiniDebugInfo bounds what a hostile .gnu_debugdata can unpack to.
const maxMiniDebugInfo = 256 << 20

// A moduleFile is a module's own ELF file and the symbol tables in it. It maps the file on first use, and stops reading
// it once it has been overwritten in place. It is safe for concurrent use.
type moduleFile struct {
	handle *elffile.Handle // Nil if no candidate could be opened.

	mu      sync.Mutex // Guards the fields below.
	buildID string
	// tried is set once mapping has been attempted. lost is set if the file is missing, closed or overwritten.
	tried, lost bool
	file        *elffile.File
	// full is .symtab and dynamic is .dynsym. mini is from .gnu_debugdata, and is unpacked only when both miss.
	full, dynamic, mini *elffile.Table
	triedMini           bool
}

// current returns the file, or nil if it is lost, and the module's build ID.
func (m *moduleFile) current() (file *elffile.File, buildID string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	file = m.currentLocked()
	return file, m.buildID
}

func (m *moduleFile) currentLocked() *elffile.File {
	m.lost = m.lost || m.handle == nil || !m.handle.Intact(m.buildID)
	if m.lost {
		return nil
	}
	if !m.tried {
		m.tried = true
		if m.buildID == "" {
			m.buildID = m.handle.BuildID()
		}
		if file, err := m.handle.Map(); err == nil {
			m.file = file
			elffile.Guard(func() { m.full, m.dynamic = file.Table(elf.SHT_SYMTAB), file.Table(elf.SHT_DYNSYM) })
		}
	}
	return m.file
}

// read calls a function with the file, under the lock and inside a guard. It does nothing if the file is lost.
func (m *moduleFile) read(read func(*elffile.File)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if file := m.currentLocked(); file != nil {
		elffile.Guard(func() { read(file) })
	}
}

func (m *moduleFile) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.file != nil {
		m.file.Close()
	}
	if m.handle != nil {
		m.handle.Close()
	}
	m.file, m.full, m.dynamic, m.mini = nil, nil, nil, nil
	m.lost = true
}

// symbolAt returns the symbol that covers an address.
func (m *moduleFile) symbolAt(class elffile.Class, address uint64) (symbol elffile.Symbol, ok bool) {
	m.read(func(file *elffile.File) {
		symbol, ok = m.full.Find(class, address)
		if !ok {
			symbol, ok = m.dynamic.Find(class, address)
		}
		if !ok && !m.triedMini {
			m.triedMini = true
			m.mini = miniDebugInfo(file)
		}
		if !ok {
			symbol, ok = m.mini.Find(class, address)
		}
	})
	return symbol, ok
}

// FunctionAddress finds a function by its linkage name in the module's own symbol tables.
func (o *Object) FunctionAddress(name string) (address uint64, ok bool) {
	o.own.read(func(*elffile.File) {
		address, ok = o.own.dynamic.Function(name)
		if !ok {
			address, ok = o.own.full.Function(name)
		}
	})
	return address, ok
}

// miniDebugInfo unpacks the table of the functions that .dynsym lacks, or returns nil.
func miniDebugInfo(file *elffile.File) *elffile.Table {
	data, err := unpackXZ(file.Section(".gnu_debugdata").Bytes(), maxMiniDebugInfo)
	if err != nil {
		return nil
	}
	embedded, err := elffile.Parse(data)
	if err != nil {
		return nil
	}
	return embedded.Table(elf.SHT_SYMTAB)
}
