package lastpointer

import (
	"slices"
	"strings"

	"memtrack/internal/analysis/frames"
	"memtrack/internal/model"
	"memtrack/internal/platform/arch"
)

// maxSiblingDistance covers a struct that keeps a block's start, its end and a few positions in it.
const maxSiblingDistance = 4 * arch.WordSize

// A store is an instruction that has written over a copy of the pointer.
type store struct{ address, pc uint64 }

// nameOverwritten names the word that a stack's last instruction has written over. If the same line has already written
// over the pointer in an earlier member of that struct, it names that one: the first member is the one to free, and the
// others are positions in the block.
func (n *notes) nameOverwritten(stack frames.Stack, address uint64, name func(uint64) string) string {
	own, earlier := name(address), n.lastStore
	n.lastStore = store{address, stack[0].PC}
	if earlier.address >= address || address-earlier.address > maxSiblingDistance || !n.isOnLine(earlier.pc, stack[0]) {
		return own
	}
	sibling := name(earlier.address)
	if structOf(own) == "" || structOf(own) != structOf(sibling) {
		return own
	}
	n.lastStore = earlier
	return sibling
}

// isOnLine reports whether an instruction is on the line that a frame is at. The C library counts as one line.
func (n *notes) isOnLine(pc uint64, f frames.Frame) bool {
	if f.Module == nil || !f.Module.Contains(pc) {
		return false
	}
	other := f
	other.PC = pc
	sameLine := func(a, b model.Frame) bool { return a.LineKey() == b.LineKey() }
	return isRuntime(f.Module) ||
		slices.EqualFunc(n.inspector.Symbolize(frames.Stack{f}), n.inspector.Symbolize(frames.Stack{other}), sameLine)
}

// structOf returns a member's name without its last part, or "" for any other name.
func structOf(name string) string {
	if strings.HasSuffix(name, "]") {
		return ""
	}
	return name[:strings.LastIndexAny(name, ".>:")+1]
}
