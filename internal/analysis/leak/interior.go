package leak

import (
	"memtrack/internal/base/span"
	"memtrack/internal/ledger/heap"
	"memtrack/internal/platform/proc"
)

// A node has a block's state in its low bits, and its traits above them. A trait lets certain interior pointers count
// as pointers to the start, because the program could free the block through them.
type node uint8

const (
	// keptAt8 is a block that begins with its length or with the element count of a new[].
	keptAt8 node = (1 + iota) << stateBits
	// polymorphic is an object that begins with a pointer to a virtual table. A pointer to any of its base classes
	// keeps it.
	polymorphic
	// padded is a block that begins with the cookie of a new[] whose elements are aligned to 16 bytes or more.
	padded
	// headMask selects one of the three traits above, which exclude each other.
	headMask = 3 << stateBits
)

const (
	// keptAt24 is a reference-counted std::string.
	keptAt24 node = 4 << (stateBits + iota)
	// keptByAnyPointer is an exempt or inherited block, the stack of a coroutine, or a C++ exception, which the runtime
	// holds by pointers into its headers.
	keptByAnyPointer
	// doubted is not a trait. It marks a block that a root or a reachable block has an interior or disguised pointer
	// to.
	doubted
)

// maxCookie is the widest cookie that is recognised. A cookie is as wide as the alignment of the array's elements, and
// has their count in its last word.
const maxCookie = 4096

// The C++ runtimes write one of these classes in word exceptionClassWord of an exception's header.
const (
	gnuException       = 0x474e5543432b2b00 // "GNUCC++\0"
	llvmException      = 0x434c4e47432b2b00 // "CLNGC++\0"
	exceptionClassWord = 12
)

// traitsOf takes the range in which all virtual tables lie.
func traitsOf(words []uint64, size uint64, constant span.Range) (traits node) {
	if size < 16 || len(words) < 2 {
		return 0
	}
	first := words[0]
	switch {
	case isBlank(first):
		if size%16 == 0 && hasWideCookie(words, size) {
			traits |= padded // A node has no room for the width, so isCookieBefore checks that when it matters.
		}
	case first-1 < size-8:
		if (size-8)%first == 0 {
			traits |= keptAt8
		}
	case first-constant.Start < span.Len(constant):
		traits |= polymorphic // This is a cheap guess, which isBaseAt checks when it matters.
	}
	if size == 24+words[1]+1 && first <= words[1] {
		traits |= keptAt24
	}
	if len(words) > exceptionClassWord &&
		(words[exceptionClassWord] == gnuException || words[exceptionClassWord] == llvmException) {
		traits |= keptByAnyPointer
	}
	return traits
}

// isBlank reports whether a word may be as the hooks cleared it: to zeros, or to the byte of MALLOC_PERTURB_.
func isBlank(word uint64) bool { return word == word&0xff*0x0101_0101_0101_0101 }

// hasWideCookie relies on the hooks having cleared the block, since new[] does not write the padding.
func hasWideCookie(words []uint64, size uint64) bool {
	for width := uint64(16); width <= maxCookie && width/8 < uint64(len(words)) && width < size; width *= 2 {
		if count := words[width/8-1]; count != words[0] {
			return countsElements(count, width, size)
		}
	}
	return false
}

// countsElements reports whether that many elements, each aligned to the cookie's width, can fill the rest of a block.
func countsElements(count, width, size uint64) bool {
	return count-1 < size-width && (size-width)%(count*width) == 0
}

// holdsWhole reports whether a pointer to that offset in a block is as good as one to its start.
func (g *graph) holdsWhole(id, offset uint32) bool {
	n := g.nodes[id]
	return n.isKeptAt(offset) ||
		n.mayHaveBaseAt(offset) && g.isBaseAt(g.Blocks.Block(id).Address, uint64(offset)) ||
		n.mayHaveCookieBefore(offset) && g.isCookieBefore(g.Blocks.Block(id), uint64(offset))
}

func (n node) isKeptAt(offset uint32) bool {
	return n&keptByAnyPointer != 0 || offset == 8 && n&headMask == keptAt8 || offset == 24 && n&keptAt24 != 0
}

func (n node) mayHaveBaseAt(offset uint32) bool { return n&headMask == polymorphic && offset%8 == 0 }

func (n node) mayHaveCookieBefore(offset uint32) bool {
	return n&headMask == padded && offset >= 16 && offset <= maxCookie && offset&(offset-1) == 0
}

// isCookieBefore reports whether the word before an offset counts the elements of an array that begins there.
func (g *graph) isCookieBefore(block heap.Block, offset uint64) bool {
	return countsElements(proc.Word(g.Memory, block.Address+offset-8), offset, block.Size)
}

// isBaseAt reports whether a base class lies at that offset of an object. Each base starts with a pointer to a virtual
// table, and the second word before that table is the negated offset of the base.
func (g *graph) isBaseAt(object, offset uint64) bool {
	table := proc.Word(g.Memory, object+offset)
	return table%8 == 0 && g.Constant.Contains(table-16) && proc.Word(g.Memory, table-16) == -offset
}
