package leak

import "encoding/binary"

// A node is a block's state in its low bits, and above them the traits that let a pointer into its middle count as
// one to its start, because the program could free the block from it.
type node uint8

const (
	// keptAt8 is a block that begins with its length or with the element count of a new[].
	keptAt8 node = 1 << (stateBits + iota)
	// keptAt24 is a reference-counted std::string.
	keptAt24
	// polymorphic is an object that begins with a pointer to a virtual table, and may be held by another of its bases.
	polymorphic
	// keptByAnyPointer is an exception, which the runtime holds by its headers, or a block that is exempt or inherited.
	keptByAnyPointer
	// doubted is no trait: it marks a block that something reachable points into the middle of.
	doubted
)

// The classes that the C++ runtimes write in the header of an exception, and the word in which each does.
const (
	gnuException       = 0x474e5543432b2b00 // "GNUCC++\0"
	llvmException      = 0x434c4e47432b2b00 // "CLNGC++\0"
	exceptionClassWord = 12
)

func (g *graph) traitsOf(words []uint64, size uint64) (traits node) {
	if size < 16 || len(words) < 2 {
		return 0
	}
	first := words[0]
	switch {
	case first-1 < size-8:
		if (size-8)%first == 0 {
			traits |= keptAt8
		}
	case len(g.Constant) > 0 && first-g.Constant[0].Start < g.Constant[len(g.Constant)-1].End-g.Constant[0].Start:
		traits |= polymorphic // Perhaps: holdsWhole looks closer.
	}
	if size == 24+words[1]+1 && first <= words[1] {
		traits |= keptAt24
	}
	if len(words) > exceptionClassWord && (words[exceptionClassWord] == gnuException || words[exceptionClassWord] == llvmException) {
		traits |= keptByAnyPointer
	}
	return traits
}

// holdsWhole reports whether a pointer to that offset in a block is as good as one to its start.
func (g *graph) holdsWhole(id, offset uint32) bool {
	n := g.nodes[id]
	return n.isKeptAt(offset) || n.mayHaveBaseAt(offset) && g.isBaseAt(g.Blocks.Block(id).Address, uint64(offset))
}

func (n node) isKeptAt(offset uint32) bool {
	return n&keptByAnyPointer != 0 || offset == 8 && n&keptAt8 != 0 || offset == 24 && n&keptAt24 != 0
}

func (n node) mayHaveBaseAt(offset uint32) bool { return n&polymorphic != 0 && offset%8 == 0 }

// isBaseAt reports whether a base class lies at that offset of an object. Two words before its first entry, a
// virtual table says how far its part of the object is from the start.
func (g *graph) isBaseAt(object, offset uint64) bool {
	table, ok := g.wordAt(object + offset)
	if !ok || table%8 != 0 || !g.Constant.Contains(table-16) {
		return false
	}
	toTop, ok := g.wordAt(table - 16)
	return ok && toTop == -offset
}

func (g *graph) wordAt(address uint64) (uint64, bool) {
	var word [8]byte
	err := g.Memory.Read(word[:], address)
	return binary.LittleEndian.Uint64(word[:]), err == nil
}
