package lastpointer

import (
	"encoding/binary"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
)

const (
	maxCopies = 16
	// neighbourhood is how far from its last holder the pointer is looked for, before all memory is.
	neighbourhood = 4096
)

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
	if len(c.words) < maxCopies && !slices.ContainsFunc(c.words, func(known word) bool { return known.address == w.address }) {
		c.words = append(c.words, w)
	}
}

// moveTo expects the last holder in the block that realloc has returned.
func (c *copies) moveTo(block uint64) {
	c.isResizing = false
	c.add(word{address: block + c.last.address - c.last.block.Address})
}

// holdCopy takes a holder that needs no search.
func (t *trail) holdCopy() bool {
	if !t.hasCopyNearby() {
		return false
	}
	w := t.copies.words[0]
	t.copies.words = t.copies.words[1:]
	t.hold(w)
	return true
}

// hasCopyNearby reports whether a known copy is still there, or else finds one next to the last holder. It leaves that
// copy first in the list.
func (t *trail) hasCopyNearby() bool {
	c := &t.copies
	for ; len(c.words) > 0; c.words = c.words[1:] {
		if w, ok := t.classify(c.words[0].address); ok {
			c.words[0] = w
			return true
		}
	}
	// Steps see every store, so the neighbours need another look only after the program has run freely.
	if t.flight.steps > 0 || t.isAlone {
		return false
	}
	near := span.Range{
		Start: max(c.last.region.Start, c.last.address-neighbourhood), End: min(c.last.region.End, c.last.address+neighbourhood),
	}
	for _, w := range t.wordsIn(near) {
		if w.value == c.last.value {
			c.add(w)
		}
	}
	return len(c.words) > 0
}

// addressesIn returns the words of a small range that have the pointer. They are aligned as the range is.
func (t *trail) addressesIn(r span.Range) (addresses []uint64) {
	if r.End < r.Start+arch.WordSize {
		return nil
	}
	buffer := make([]byte, span.Len(r))
	if t.memory.Read(buffer, r.Start) != nil {
		return nil
	}
	for at := 0; at+arch.WordSize <= len(buffer); at += arch.WordSize {
		if t.subject.has(binary.NativeEndian.Uint64(buffer[at:])) {
			addresses = append(addresses, r.Start+uint64(at))
		}
	}
	return addresses
}

// wordsIn returns the holders in a small range, as far as they can be told without a snapshot.
func (t *trail) wordsIn(r span.Range) (words []word) {
	for _, address := range t.addressesIn(r) {
		if w, ok := t.classify(address); ok && len(words) < maxCopies {
			words = append(words, w)
		}
	}
	return words
}

// classify reports whether a word has the pointer, and is known to be a holder. It is one in a live block outside the
// subject, in a module's data, or in the memory that the latest search has found to be the program's.
func (t *trail) classify(address uint64) (w word, isHolder bool) {
	w = word{address: address, value: t.word(address)}
	if !t.subject.has(w.value) {
		return w, false
	}
	if module := t.layout.Module(address); module != nil {
		w.region = module.Range
		return w, !isRuntime(module)
	}
	if block, ok := t.host.Block(address); ok {
		w.block, w.region = block, extentOf(block)
		return w, t.isInBlockThatHolds(&w)
	}
	if rest := t.mapped.From(address); rest.Contains(address) {
		w.region = rest[0]
		return w, true
	}
	return w, false
}

func (t *trail) isInBlockThatHolds(w *word) bool {
	if t.subject.includes(w.block) {
		// The other blocks of a cycle are in the subject only once a search has gathered them.
		t.isAlone = t.isAlone && t.subject.isStart(w.block.Address)
		return false
	}
	// A coroutine's stack may be a block. Its frames are described like those of any other stack.
	return w.address+arch.WordSize <= w.region.End && !t.isStackInUse(w.region)
}

func (t *trail) isStackInUse(r span.Range) bool {
	for _, thread := range t.runnable() {
		if r.Contains(thread.State().StackPointer()) {
			return true
		}
	}
	return false
}

// holdInRuntime waits for the C library to use a copy that it keeps: the argument or the result of a thread, or a word of
// its own data.
func (t *trail) holdInRuntime() bool {
	for len(t.copies.inRuntime) > 0 {
		w := t.copies.inRuntime[0]
		t.copies.inRuntime = t.copies.inRuntime[1:]
		switch function, isArgument := t.startFunctionOf(&w); {
		case function != 0 && t.frames.IsInstruction(function):
			t.awaitThreadStart(function)
			return true
		case !isArgument && t.subject.isStart(w.value):
			t.awaitAccess(w.address)
			return true
		}
	}
	return false
}
