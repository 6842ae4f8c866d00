package analysis

import (
	"encoding/binary"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/ledger"
	"memtrack/wire"
)

// DropStalePointers is for a first thread that gives up in a function which it has called since an allocation failed,
// such as errx. That function's buffers still hold what the failed call had on the stack, and would hide what it has
// lost. So those later frames count as roots only for the blocks that came after the failure.
func (s *Snapshot) DropStalePointers(later wire.LaterFrames, failed ledger.Offer) {
	const maxBytes = 1 << 20
	thread, sites := &s.Threads[0], s.Process.Ledger.Sites
	if later.End <= thread.StackPointer || later.End-thread.StackPointer > maxBytes {
		return
	}
	memory := make([]byte, later.End-thread.StackPointer)
	if s.Memory.Read(memory, thread.StackPointer) != nil {
		return
	}
	isStale := func(word uint64) bool {
		id, _, found := s.Blocks.Find(word)
		if !found { // A pointer that has been partly overwritten looks like a tagged one.
			id, _, found = s.Blocks.Find(leak.Untagged(word))
		}
		if !found {
			return false
		}
		block := s.Blocks.Block(id)
		return sites.Contains(block.Site) && sites.Thread(block.Site) == int(failed.Thread) && block.Ordinal < failed.Ordinal
	}
	thread.StackPointer, thread.Registers = later.End, append(thread.Registers, later.Registers[:]...)
	for ; len(memory) >= 8; memory = memory[8:] {
		if word := binary.NativeEndian.Uint64(memory); !isStale(word) {
			thread.Registers = append(thread.Registers, word)
		}
	}
}
