package ledger

import (
	"fmt"

	"memtrack/internal/ledger/stacks"
	"memtrack/wire"
)

// A stackDecoder rebuilds the stacks of one ring's allocations. A record either names an entry of the ring's stack
// cache, or keeps some outer frames of the previous stack and spells out the rest.
type stackDecoder struct {
	// path[:depth] holds the nodes of the last stack that the ring spelled out, outermost first.
	path  [wire.MaxFrames]stacks.Node
	depth int
	// cache mirrors the library's stack cache. uncached holds a stack that the library did not put there.
	cache    [wire.CachedStacks]cachedStack
	uncached cachedStack
}

// A cachedStack also remembers the site that it last led to, which holds as long as the tag is the same.
type cachedStack struct {
	tag  siteKey
	site uint32
	node stacks.Node
}

// cachedSite returns the site of a record that repeats a cached stack with the same tag, or else 0.
func (d *stackDecoder) cachedSite(word wire.SizeWord, tag siteKey) uint32 {
	if number := word.Kept() - wire.FirstCached; number >= 0 && d.cache[number].tag == tag {
		return d.cache[number].site
	}
	return 0
}

// decode returns a record's stack, and adds its new frames to the tree.
func (d *stackDecoder) decode(tree *stacks.Tree, word wire.SizeWord, frames []uint64) (stack *cachedStack, err error) {
	kept, knownFunction := word.Kept(), word.Function() < wire.Functions
	if number := kept - wire.FirstCached; number >= 0 && knownFunction && d.cache[number].node != stacks.Whole {
		return &d.cache[number], nil
	}
	stack = &d.uncached
	if last := len(frames) - 1; word.Numbered() && last >= 0 {
		stack = &d.cache[frames[last]%wire.CachedStacks]
		frames = frames[:last]
	}
	if kept > d.depth || uint(kept+len(frames)-1) >= wire.MaxFrames || !knownFunction {
		return nil, fmt.Errorf("%w: an allocation keeps %d of %d frames and adds %d",
			wire.ErrCorrupt, kept, d.depth, len(frames))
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
			return nil, err
		}
		d.path[kept+i] = node
	}
	d.depth = kept + len(frames)
	*stack = cachedStack{node: node}
	return stack, nil
}
