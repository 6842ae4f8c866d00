// Package stacks keeps a process's allocation stacks as a tree, in which stacks share their outer frames. Each frame
// records the module that was loaded at its address when the frame was seen.
package stacks

import (
	"errors"
	"slices"
	"sort"

	"memtrack/internal/base/lists"
	"memtrack/wire"
)

// A Module is one load of an executable or a library.
type Module struct {
	wire.Range
	// Bias is what the loader added to the addresses in the file.
	Bias uint64
	// Name is the path as the loader has it, which is empty for the executable.
	Name    string
	BuildID string
}

// A Node is a frame together with all the frames outside it.
type Node uint32

// The tree has two roots: Whole for complete stacks, and Cut for those whose outermost frames are missing.
const (
	Whole Node = iota
	Cut
	firstFrame
)

// maxNodes lets the ledger pack a node, an allocation function and a 32-bit number into 64 bits.
const maxNodes = 1 << (32 - wire.FunctionBits)

// NoModule is the module of a frame in generated code.
const NoModule = -1

var errTooMany = errors.New("more than 134 million distinct stack frames")

type frame struct {
	pc     uint64
	parent Node
	module int32
}

// A Tree holds the stacks of one process.
type Tree struct {
	// Modules lists each distinct load once; frames refer to it by index.
	Modules []Module
	// loaded holds the indexes of the modules that are loaded now, sorted by address.
	loaded []int32
	// reloaded is set once a module has been unloaded or replaced. From then on, Child must also compare modules.
	reloaded bool

	frames lists.Chunked[frame]
	// A stack's new frames get consecutive numbers, so most nodes come right after their parent, and are found there.
	// branches finds the others.
	branches branchTable
}

// New returns a tree with no stacks.
func New() *Tree {
	t := &Tree{branches: branchTable{cells: make([]uint32, 64)}}
	for range firstFrame {
		t.frames.Add()
	}
	return t
}

func (t *Tree) frame(node Node) *frame { return t.frames.At(uint32(node)) }

// Len returns one more than the highest node.
func (t *Tree) Len() int { return t.frames.Len() }

// Load notes a module, which replaces any that it overlaps. It reports whether Modules has gained an entry.
func (t *Tree) Load(module Module) bool {
	index := slices.Index(t.Modules, module)
	isNew := index < 0
	if isNew {
		index = len(t.Modules)
		t.Modules = append(t.Modules, module)
	}
	t.loaded = slices.DeleteFunc(t.loaded, func(other int32) bool {
		overlaps := t.Modules[other].Start < module.End && module.Start < t.Modules[other].End
		t.reloaded = t.reloaded || overlaps && int(other) != index
		return overlaps
	})
	t.loaded = slices.Insert(t.loaded, t.firstAbove(module.Start), int32(index))
	return isNew
}

// Unload notes that the module at an address is gone. Its frames stay.
func (t *Tree) Unload(start uint64) {
	t.loaded = slices.DeleteFunc(t.loaded, func(index int32) bool { return t.Modules[index].Start == start })
	t.reloaded = true
}

func (t *Tree) firstAbove(address uint64) int {
	return sort.Search(len(t.loaded), func(i int) bool { return t.Modules[t.loaded[i]].Start > address })
}

// moduleAt looks up the call before a return address, since a call can be the last instruction of its module.
func (t *Tree) moduleAt(pc uint64) int32 {
	if i := t.firstAbove(pc - 1); i > 0 && t.Modules[t.loaded[i-1]].Contains(pc-1) {
		return t.loaded[i-1]
	}
	return NoModule
}

// Child returns the node for a call from parent that returns to pc.
func (t *Tree) Child(parent Node, pc uint64) (Node, error) {
	next := parent + 1
	if int(next) == t.Len() { // The newest node has no child yet.
		return t.add(parent, pc)
	}
	if f := t.frame(next); f.pc == pc && f.parent == parent && next != Cut && t.isCurrent(f) {
		return next, nil
	}
	return t.branch(parent, pc)
}

// isCurrent reports whether a frame's module is the one that is loaded at its address now.
func (t *Tree) isCurrent(f *frame) bool { return !t.reloaded || f.module == t.moduleAt(f.pc) }

func (t *Tree) add(parent Node, pc uint64) (Node, error) {
	node := Node(t.Len())
	if node >= maxNodes {
		return 0, errTooMany
	}
	// Most calls stay in their module, which saves the search.
	module := t.frame(parent).module
	if parent < firstFrame || module == NoModule || t.reloaded || !t.Modules[module].Contains(pc-1) {
		module = t.moduleAt(pc)
	}
	*t.frames.Add() = frame{pc, parent, module}
	return node, nil
}

// A Frame is a return address and the index of its module, or NoModule.
type Frame struct {
	PC     uint64
	Module int
}

// FrameAt returns the frame of a return address, in the module that is loaded there now.
func (t *Tree) FrameAt(pc uint64) Frame { return Frame{pc, int(t.moduleAt(pc))} }

// Frozen returns a read-only tree of the stacks so far. Another goroutine may read it while this tree grows.
func (t *Tree) Frozen() *Tree {
	return &Tree{Modules: slices.Clip(t.Modules), loaded: slices.Clone(t.loaded), frames: t.frames}
}

// Caller returns a node's own frame, and the node outside it. Whole and Cut have neither.
func (t *Tree) Caller(node Node) (own Frame, outside Node, ok bool) {
	f := t.frame(node)
	return Frame{f.pc, int(f.module)}, f.parent, node >= firstFrame
}

// Innermost returns the return address of a node's own frame.
func (t *Tree) Innermost(node Node) uint64 { return t.frame(node).pc }

// Stack returns a node's frames, innermost first, and whether outer ones are missing.
func (t *Tree) Stack(node Node) (frames []Frame, cut bool) {
	depth := 0
	for at := node; at >= firstFrame; at = t.frame(at).parent {
		depth++
	}
	return t.AppendStack(slices.Grow(frames, depth), node)
}

// AppendStack is [Tree.Stack] for a caller that has room for the frames.
func (t *Tree) AppendStack(frames []Frame, node Node) (_ []Frame, cut bool) {
	for ; node >= firstFrame; node = t.frame(node).parent {
		f := t.frame(node)
		frames = append(frames, Frame{f.pc, int(f.module)})
	}
	return frames, node == Cut
}

// Through tells for each node whether any of its frames lies in a range of code.
func (t *Tree) Through(code wire.Range) []bool {
	through := make([]bool, t.Len())
	for node := firstFrame; int(node) < t.Len(); node++ {
		f := t.frame(node)
		through[node] = through[f.parent] || code.Contains(f.pc)
	}
	return through
}
