package ledger

import (
	"fmt"

	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// shortenedFrames is how many of its innermost frames are kept of a transient stack.
const shortenedFrames = 4

// A stackDecoder rebuilds the stacks of one ring. A record keeps some outer frames of the previous stack, spells out
// the rest, and gives the result a number.
type stackDecoder struct {
	// The last stack that the ring sent is, outermost first, the nodes in path[1:depth+1] and then the return addresses
	// in pending, which only a transient stack has. path[0] is its root.
	path    [wire.MaxFrames + 1]stacks.Node
	depth   int
	pending []uint64
	// shortened stands for that stack if it is transient, and is otherwise stacks.Whole.
	shortened stacks.Node
	// numbered holds the stacks by their numbers. The node of an unused number is stacks.Whole.
	numbered []numberedStack
}

// A numberedStack also remembers the site that it last led to, which holds as long as the tag is the same.
type numberedStack struct {
	tag  siteKey
	site uint32
	node stacks.Node
}

// knownSite returns the site that a stack last had with the same tag, or else 0.
func (d *stackDecoder) knownSite(number int, tag siteKey) uint32 {
	if number < len(d.numbered) && d.numbered[number].tag == tag {
		return d.numbered[number].site
	}
	return 0
}

// stackOf returns the stack that a size word names.
func (d *stackDecoder) stackOf(word wire.SizeWord) (*numberedStack, error) {
	number := word.Stack()
	if number >= len(d.numbered) || d.numbered[number].node == stacks.Whole || word.Function() >= wire.Functions {
		return nil, fmt.Errorf("%w: stack %d or function %d is unknown", wire.ErrCorrupt, number, word.Function())
	}
	return &d.numbered[number], nil
}

// decode applies the record of a stack, and adds its new frames to the tree.
func (d *stackDecoder) decode(tree *stacks.Tree, word wire.StackWord, frames []uint64) (err error) {
	kept, had := word.Kept(), d.depth+len(d.pending)
	if kept > had || uint(kept+len(frames)-1) >= wire.MaxFrames {
		return fmt.Errorf("%w: a stack keeps %d of %d frames and adds %d", wire.ErrCorrupt, kept, had, len(frames))
	}
	if kept == 0 {
		d.path[0] = stacks.Whole
		if word.Cut() {
			d.path[0] = stacks.Cut
		}
	}
	d.depth = min(d.depth, kept)
	d.pending, d.shortened = append(d.pending[:kept-d.depth], frames...), stacks.Whole
	var node stacks.Node
	if word.Transient() {
		node, err = d.shorten(tree)
	} else {
		node, err = d.complete(tree)
	}
	if err != nil {
		return err
	}
	if missing := word.Number() + 1 - len(d.numbered); missing > 0 {
		d.numbered = append(d.numbered, make([]numberedStack, missing)...)
	}
	d.numbered[word.Number()] = numberedStack{node: node}
	return nil
}

// complete adds all of the last stack to the tree, and returns its node.
func (d *stackDecoder) complete(tree *stacks.Tree) (node stacks.Node, err error) {
	node = d.path[d.depth]
	for i, pc := range d.pending {
		node, err = tree.Child(node, pc)
		if err != nil {
			return 0, err
		}
		d.path[d.depth+i+1] = node
	}
	d.depth, d.pending = d.depth+len(d.pending), d.pending[:0]
	return node, nil
}

// shorten adds the innermost frames of the last stack to the tree, as a stack that is cut.
func (d *stackDecoder) shorten(tree *stacks.Tree) (node stacks.Node, err error) {
	node, length := stacks.Cut, d.depth+len(d.pending)
	for i := max(length-shortenedFrames, 0); i < length && err == nil; i++ {
		if i < d.depth {
			node, err = tree.Child(node, tree.Innermost(d.path[i+1]))
		} else {
			node, err = tree.Child(node, d.pending[i-d.depth])
		}
	}
	d.shortened = node
	return node, err
}

// callOf returns the call that a release word describes. A damaged word gives the unknown call.
func (d *stackDecoder) callOf(word wire.ReleaseWord) Call {
	if releaser := word.Releaser(); releaser-1 < wire.Releasers-1 && word.Stack() < len(d.numbered) {
		return Call{d.numbered[word.Stack()].node, releaser}
	}
	return Call{}
}

// wholeCallOf is callOf with every frame, even if the stack is transient.
func (d *stackDecoder) wholeCallOf(tree *stacks.Tree, word wire.ReleaseWord) Call {
	call := d.callOf(word)
	if call.Stack == d.shortened && call.Stack != stacks.Whole {
		// If the tree is full, the innermost frames must do.
		if node, err := d.complete(tree); err == nil {
			call.Stack = node
		}
	}
	return call
}
