// Package coroutine finds the stacks of coroutines, and the part of each that lies below its stack pointer. That part
// is full of stale pointers, which would hide leaks.
//
// It knows the contexts of ucontext and of Boost.Context. Old contexts of a stack may lie about, so the stack is live
// from the lowest stack pointer that anything has saved. If no saved context stands up to a check, all of it is live.
package coroutine

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"memtrack/internal/analysis/leak"
	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/proc"
)

const (
	// minStack and maxStack bound the size of a stack.
	minStack, maxStack = 2 << 10, 1 << 32
	// keptBytes at the far end of a stack stay live. A pool links its free stacks there, and some libraries keep their
	// record of a coroutine there.
	keptBytes = 512
)

// A Finder watches a scan for the records that say where a coroutine's stack is.
type Finder struct {
	memory proc.Reader
	// code holds the read-only parts of modules.
	code span.Set

	mu sync.Mutex
	// contexts has the addresses of what may be a ucontext_t, and records those of what may be Boost's record.
	contexts, records []uint64
}

// Watch returns a finder that sees what the next scan of a process reads.
func Watch(p *leak.Process) *Finder {
	f := &Finder{memory: p.Memory, code: p.Constant}
	p.Watch, p.MinWatched = f.watch, contextBytes
	return f
}

func (f *Finder) note(list *[]uint64, address uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*list = append(*list, address)
}

// Stacks returns the stacks that the scan has come across, in address order. It leaves out any that overlap, since one
// of them may be gone, or be an array in a frame of the other.
func (f *Finder) Stacks() (stacks []span.Range) {
	var all []span.Range
	for _, address := range f.contexts {
		all = append(all, f.stackOfContext(address))
	}
	for _, address := range f.records {
		all = append(all, f.stackOfRecord(address))
	}
	all = slices.DeleteFunc(all, func(r span.Range) bool { return r == span.Range{} })
	slices.SortFunc(all, func(a, b span.Range) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
	})
	all = slices.Compact(all)
	end := uint64(0)
	for i, r := range all {
		if r.Start >= end && (i+1 == len(all) || all[i+1].Start >= r.End) {
			stacks = append(stacks, r)
		}
		end = max(end, r.End)
	}
	return stacks
}

// A mention is a word that points into a stack, and so may be its saved stack pointer.
type mention struct {
	// next is the word after the one at the address at. Both are 0 for a register.
	at, value, next uint64
	// isMangled is set if the word is encrypted, as in a jmp_buf.
	isMangled bool
}

// Dead returns the dead parts of the contexts, and of stacks, which are in address order. It reads all the process's
// memory again.
func (f *Finder) Dead(p *leak.Process, stacks []span.Range, threads []proc.Thread) (span.Set, error) {
	if len(threads) == 0 {
		return nil, nil
	}
	mentions, err := mentionsOf(p, stacks, proc.Word(f.memory, threads[0].ThreadPointer+pointerGuard))
	var dead []span.Range
	for _, context := range f.contexts {
		dead = append(dead, f.deadRegisters(context)...)
	}
	for i, stack := range stacks {
		lowest, isKnown := f.lowestSaved(mentions[i], stack)
		for _, thread := range threads {
			if stack.Contains(thread.StackPointer) {
				lowest, isKnown = min(lowest, thread.StackPointer), true
				if thread.WholeStack {
					lowest = stack.Start
				}
			}
		}
		if isKnown {
			dead = append(dead, span.Range{Start: stack.Start + keptBytes, End: lowest})
		}
	}
	return span.Of(dead...), err
}

// mentionsOf returns the mentions of each stack. key is what glibc mangles pointers with.
func mentionsOf(p *leak.Process, stacks []span.Range, key uint64) ([][]mention, error) {
	var mu sync.Mutex
	mentions := make([][]mention, len(stacks))
	low, extent := stacks[0].Start, stacks[len(stacks)-1].End-stacks[0].Start
	add := func(m mention) {
		i := sort.Search(len(stacks), func(i int) bool { return stacks[i].End > m.value })
		// A word that lies in the stack below where it points would be dead if it were the stack pointer.
		if stack := stacks[i]; m.value >= stack.Start+keptBytes && m.value%8 == 0 && (m.at < stack.Start || m.at >= m.value) {
			mu.Lock()
			defer mu.Unlock()
			mentions[i] = append(mentions[i], m)
		}
	}
	visit := func(s *leak.Stretch) {
		next := s.Next
		for i, word := range slices.Backward(s.Words) {
			if word-low < extent {
				add(mention{at: s.Address + 8*uint64(i), value: word, next: next})
			} else if plain := unmangle(word, key); plain-low < extent {
				add(mention{at: s.Address + 8*uint64(i), value: plain, isMangled: true})
			}
			next = word
		}
	}
	// Boost's handle is just the stack pointer, so it may be in a register and nowhere else.
	for _, word := range p.Registers {
		if word-low < extent {
			add(mention{value: word})
		}
	}
	return mentions, leak.Sweep(p, func() func(*leak.Stretch) { return visit })
}

// lowestSaved returns the lowest address that a saved context may need, and whether any context is beyond doubt.
func (f *Finder) lowestSaved(mentions []mention, stack span.Range) (lowest uint64, isKnown bool) {
	lowest = stack.End
	slices.SortFunc(mentions, func(a, b mention) int { return cmp.Compare(a.value, b.value) })
	for _, m := range mentions {
		switch {
		case m.isMangled:
			lowest = min(lowest, m.value-arch.RedZone)
		case f.isSwapped(m), f.isBoostContext(m.value):
			return min(lowest, m.value), true
		case f.isMachineContext(m):
			lowest = min(lowest, m.value-arch.RedZone)
		}
	}
	return lowest, false
}
