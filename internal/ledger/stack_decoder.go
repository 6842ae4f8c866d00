package ledger

import (
	"fmt"

	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// A stackDecoder rebuilds the stacks of one ring. A record keeps some outer frames of the previous stack, spells out
// the rest, and gives the result a number.
type stackDecoder struct {
	// path[:depth] holds the nodes of the last stack that the ring sent, outermost first.
	path  [wire.MaxFrames]stacks.Node
	depth int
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
	kept := word.Kept()
	if kept > d.depth || uint(kept+len(frames)-1) >= wire.MaxFrames {
		return fmt.Errorf("%w: a stack keeps %d of %d frames and adds %d", wire.ErrCorrupt, kept, d.depth, len(frames))
	}
	node := stacks.Whole
	if kept > 0 {
		node = d.path[kept-1]
	} else if word.Cut() {
		node = stacks.Cut
	}
	for i, pc := range frames {
		node, err = tree.Child(node, pc)
		if err != nil {
			return err
		}
		d.path[kept+i] = node
	}
	d.depth = kept + len(frames)
	if missing := word.Number() + 1 - len(d.numbered); missing > 0 {
		d.numbered = append(d.numbered, make([]numberedStack, missing)...)
	}
	d.numbered[word.Number()] = numberedStack{node: node}
	return nil
}
