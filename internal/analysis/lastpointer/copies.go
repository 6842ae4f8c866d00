package lastpointer

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/debugger"
	"memtrack/internal/platform/proc"
)

const (
	maxCopies = 16
	// neighbourhood is how far from its last holder the pointer is looked for, before all memory is.
	neighbourhood = 4096
)

// A finder finds the copies of the pointer, by the cheapest means that will do.
type finder struct {
	*pursuit
	copies copies
	// isAlone is set while it is certain that no block or global holds the pointer, other than those in copies.
	isAlone bool
	// mapped is the memory outside blocks in which the latest search has found holders.
	mapped span.Set
}

// copies are the words outside the stacks in which the pointer has been seen. They may have changed since.
type copies struct {
	// words are in the order of preference.
	words []word
	// inRuntime are the words of the C library's own data, which often keeps a pointer that it has finished with.
	inRuntime []word
	last      word
	// isResizing is set while last's block is being given to realloc.
	isResizing bool
}

func (c *copies) add(w word) {
	isKnown := slices.ContainsFunc(c.words, func(known word) bool { return known.address == w.address })
	if !isKnown && len(c.words) < maxCopies {
		c.words = append(c.words, w)
	}
}

// moveTo expects the last holder in the block that realloc has returned.
func (c *copies) moveTo(block uint64) {
	c.isResizing = false
	c.add(word{address: block + c.last.address - c.last.block.Address})
}

// hasCopyNearby reports whether a known copy is still there, or else finds one next to the last holder. It leaves that
// copy first in the list.
func (fi *finder) hasCopyNearby() bool {
	c := &fi.copies
	for ; len(c.words) > 0; c.words = c.words[1:] {
		if w, ok := fi.classify(c.words[0].address); ok {
			c.words[0] = w
			return true
		}
	}
	// Steps see every store, so the neighbours need another look only after the program has run freely.
	if fi.stepper.flight.steps > 0 || fi.isAlone {
		return false
	}
	near := span.Range{
		Start: max(c.last.region.Start, c.last.address-neighbourhood),
		End:   min(c.last.region.End, c.last.address+neighbourhood),
	}
	for _, w := range fi.wordsIn(near) {
		if w.value == c.last.value {
			c.add(w)
		}
	}
	return len(c.words) > 0
}

// addressesIn returns the words of a small range that have the pointer. They are aligned as the range is.
func (fi *finder) addressesIn(r span.Range) (addresses []uint64) {
	if r.End < r.Start+arch.WordSize {
		return nil
	}
	buffer := make([]byte, span.Len(r))
	if fi.memory.Read(buffer, r.Start) != nil {
		return nil
	}
	for at := 0; at+arch.WordSize <= len(buffer); at += arch.WordSize {
		if fi.subject.has(binary.NativeEndian.Uint64(buffer[at:])) {
			addresses = append(addresses, r.Start+uint64(at))
		}
	}
	return addresses
}

// wordsIn returns the holders in a small range, as far as they can be told without a snapshot.
func (fi *finder) wordsIn(r span.Range) (words []word) {
	for _, address := range fi.addressesIn(r) {
		if w, ok := fi.classify(address); ok && len(words) < maxCopies {
			words = append(words, w)
		}
	}
	return words
}

// classify reports whether a word has the pointer, and is known to be a holder. It is one in a live block outside the
// subject, in a module's data, or in the memory that the latest search has found to be the program's.
func (fi *finder) classify(address uint64) (w word, isHolder bool) {
	w = word{address: address, value: fi.word(address)}
	if !fi.subject.has(w.value) {
		return w, false
	}
	if module := fi.layout.Module(address); module != nil {
		w.region = module.Range
		return w, !isRuntime(module)
	}
	if block, ok := fi.host.Block(address); ok {
		w.block, w.region = block, extentOf(block)
		return w, fi.isInBlockThatHolds(&w)
	}
	if rest := fi.mapped.From(address); rest.Contains(address) {
		w.region = rest[0]
		return w, true
	}
	return w, false
}

func (fi *finder) isInBlockThatHolds(w *word) bool {
	if fi.subject.includes(w.block) {
		// The other blocks of a cycle are in the subject only once a search has gathered them.
		fi.isAlone = fi.isAlone && fi.subject.isStart(w.block.Address)
		return false
	}
	// A coroutine's stack may be a block. Its frames are described like those of any other stack.
	return w.address+arch.WordSize <= w.region.End && !fi.isStackInUse(w.region)
}

func (fi *finder) isStackInUse(r span.Range) bool {
	for _, thread := range fi.runnable() {
		if r.Contains(thread.State().StackPointer()) {
			return true
		}
	}
	return false
}

// threadsWithPointer returns a thread that has just stopped, and the others that have the pointer anywhere in their
// registers or frames. That is cheaper to tell than which of their variables has it.
func (fi *finder) threadsWithPointer(first *debugger.Thread) (threads []*debugger.Thread) {
	if !first.IsExiting() {
		threads = append(threads, first)
	}
	for _, thread := range fi.runnable() {
		if thread != first && (fi.inRegisters(thread) || len(fi.stackCopies(thread)) > 0) {
			threads = append(threads, thread)
		}
	}
	return threads
}

func (fi *finder) inRegisters(thread *debugger.Thread) bool {
	return slices.ContainsFunc(thread.State().Words(), fi.subject.has)
}

// stackCopies returns the addresses of a thread's stack that have the pointer, from the outermost frame inward.
func (fi *finder) stackCopies(thread *debugger.Thread) (addresses []uint64) {
	used := fi.usedStack(thread)
	for i, value := range slices.Backward(proc.Words(fi.memory, used.Start, int((used.End-used.Start)/arch.WordSize))) {
		if fi.subject.has(value) {
			addresses = append(addresses, used.Start+uint64(i)*arch.WordSize)
		}
	}
	return addresses
}
