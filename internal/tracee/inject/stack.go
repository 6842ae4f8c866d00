package inject

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"

	"memtrack/internal/ledger/stacks"
	"memtrack/internal/tracee/rerun"
)

// A StackID names a stack in every run of the same binaries. Its upper half is that of the stack's signature, by which
// the library knows what to offer. Its lower half tells apart the stacks that share that.
type StackID uint64

const halfBits = 32

// IDOf returns the ID of the stack that ends in a node.
func IDOf(tree *stacks.Tree, node stacks.Node, executable string) StackID {
	frames, _ := tree.Stack(node)
	signature := rerun.StackAt(tree, node).Signature
	return StackID(signature>>halfBits<<halfBits | hashFrames(tree, frames, executable)>>halfBits)
}

// hashFrames does not depend on where the modules are loaded.
func hashFrames(tree *stacks.Tree, frames []stacks.Frame, executable string) uint64 {
	hash := fnv.New64a()
	var text []byte
	for _, frame := range frames {
		if frame.Module != stacks.NoModule {
			module := &tree.Modules[frame.Module]
			text = binary.AppendUvarint(text[:0], frame.PC-module.Bias)
			_, _ = hash.Write(append(text, cmp.Or(module.BuildID, module.Name, executable)...))
		}
	}
	return hash.Sum64()
}

// withoutRecursion goes outward, and jumps from each call to its outermost repetition. It keeps one round of a
// recursion, since the way back through that round has an error path of its own.
func withoutRecursion(frames []stacks.Frame) (kept []stacks.Frame) {
	outermost := make(map[stacks.Frame]int, len(frames))
	for i, frame := range frames {
		outermost[frame] = i
	}
	for i := 0; i < len(frames); i = outermost[frames[i]] + 1 {
		kept = append(kept, frames[i])
	}
	return kept
}
