package shm

import (
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/wire"
)

const tableBytes = int(unsafe.Sizeof(wire.YoungTable{}))

// A Table is one of a region's young tables.
type Table struct {
	*wire.YoungTable
	Index  uint32
	region *Region
	memory []byte
}

func tableOffset(index int) int { return Offset(wire.MaxSlots) + index*tableBytes }

// TakeTable maps a table that no process has. It returns nil if there is none to be had, as in System V memory. The
// caller must close the table before its last slot.
func (r *Region) TakeTable() *Table {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := slices.Index(r.tables, false)
	if index < 0 {
		index = len(r.tables)
	}
	if r.whole != nil || index == wire.YoungTables {
		return nil
	}
	memory, err := r.mapPart(tableOffset(index), tableBytes)
	if err != nil {
		return nil
	}
	if index == len(r.tables) {
		r.tables = append(r.tables, true)
	}
	r.tables[index] = true
	return &Table{(*wire.YoungTable)(unsafe.Pointer(&memory[0])), uint32(index), r, memory}
}

// Discard gives the directory and the cells back to the kernel, which empties them. It reports whether it could: gVisor
// cannot discard shared pages.
func (t *Table) Discard() bool {
	return discard(t.memory[unsafe.Offsetof(wire.YoungTable{}.Directory):]) == nil
}

// Reset makes the table as it was before its first epoch. No writer may be using it. With keepsPages, the memory stays
// resident for the next epoch.
func (t *Table) Reset(keepsPages bool) {
	if keepsPages || !t.Discard() {
		clear(t.Directory[:])
		clear(t.Cells[:(t.Taken()+1)*wire.YoungCells])
	}
	atomic.StoreUint32(&t.PagesTaken, 0)
	atomic.StoreUint32(&t.BooksTaken, 0)
}

// Close unmaps the table. With reuse, another process may get it, which is safe only once no program can write to it.
func (t *Table) Close(reuse bool) {
	if reuse {
		t.Reset(false)
	}
	r := t.region
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unmapPart(t.memory)
	r.tables[t.Index] = !reuse
}

// FenceAll returns once every running thread of every process has passed a memory barrier, which takes about 10 ms. A
// kernel may refuse that. Its timer then does the same within as long a time, by interrupting each busy processor.
func FenceAll() {
	const global = 1
	if _, _, errno := unix.Syscall(unix.SYS_MEMBARRIER, global, 0, 0); errno != 0 {
		time.Sleep(10 * time.Millisecond)
	}
}
