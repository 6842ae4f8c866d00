package coroutine

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"memtrack/internal/base/span"
	"memtrack/internal/platform/arch/vector"
	"memtrack/internal/platform/proc"
)

// These are byte offsets in a ucontext_t.
const (
	stackField = 0x10 // uc_stack: the start, flags and the size.
	spField    = 0xa0 // The saved stack pointer, which the saved instruction pointer follows.
	// fpField points to the saved floating-point state, which getcontext and swapcontext put at fpState.
	fpField, fpState = 0xe0, 0x1a8
	contextBytes     = 0x3a8
)

// Boost keeps a record at the top of each stack, which begins with the stack's size and its end. The first frame lies
// recordGap bytes below it, and has a return address in its last frameWords.
const recordAlignment, recordGap, maxRecord, frameWords = 256, 64, 64 << 10, 4

// pointerGuard is the offset from the thread pointer of the key with which glibc mangles the pointers in a jmp_buf.
const pointerGuard = 0x30

func unmangle(word, key uint64) uint64 { return bits.RotateLeft64(word, -17) ^ key }

// The function of a coroutine returns to code that begins like this.
var (
	contextEnd = []byte{0x48, 0x89, 0xdc}       // mov %rbx,%rsp
	boostEnd   = []byte{0x48, 0x31, 0xff, 0xe8} // xor %rdi,%rdi; call _exit
	endBranch  = []byte{0xf3, 0x0f, 0x1e, 0xfa} // endbr64, which may come first.
)

// watch runs on most of the memory of every process, so it only compares words with their own addresses.
func (f *Finder) watch(words []uint64, address uint64) {
	const stride = 512
	for rest, self := words, address+fpState-fpField; len(rest) > 0; self += 8 * stride {
		some := rest[:min(stride, len(rest))]
		var marks [stride / 64]uint64
		vector.Filter{Keep: math.MaxUint64, Low: self, Extent: 8 * stride}.Mark(marks[:], some)
		for i := range vector.Marks(marks[:]).All() {
			if some[i] == self+8*uint64(i) {
				f.note(&f.contexts, some[i]-fpState)
			}
		}
		rest = rest[len(some):]
	}
	for i := -address % recordAlignment / 8; i+1 < uint64(len(words)); i += recordAlignment / 8 {
		if at := address + 8*i; words[i+1]-at-1 < maxRecord && isStackSize(words[i]) && f.mayHaveFrame(words[:i]) {
			f.note(&f.records, at)
		}
	}
}

// mayHaveFrame takes the words before what may be Boost's record. It spares most false ones a read of their own.
func (f *Finder) mayHaveFrame(before []uint64) bool {
	start := len(before) - recordGap/8 - frameWords
	return start < 0 || slices.ContainsFunc(before[start:start+frameWords], f.code.Contains)
}

func isStackSize(size uint64) bool { return size >= minStack && size <= maxStack }

// stackOfContext returns the stack that makecontext gave a context, if its coroutine has not ended, or the zero range.
func (f *Finder) stackOfContext(context uint64) span.Range {
	// The return address lies below the link to the next context, and any arguments after the sixth.
	const topWords = 16
	fields := proc.Words(f.memory, context+stackField, 3)
	if fields == nil || !isStackSize(fields[2]) {
		return span.Range{}
	}
	stack := span.Range{Start: fields[0], End: fields[0] + fields[2]}
	return f.ifReturnsTo(contextEnd, stack, proc.Words(f.memory, stack.End&^7-8*topWords, topWords))
}

// stackOfRecord returns the stack that a record of Boost's is at the top of, or the zero range.
func (f *Finder) stackOfRecord(record uint64) span.Range {
	words := proc.Words(f.memory, record-recordGap-8*frameWords, frameWords+recordGap/8+2)
	if words == nil {
		return span.Range{}
	}
	size, end := words[len(words)-2], words[len(words)-1]
	return f.ifReturnsTo(boostEnd, span.Range{Start: end - size, End: end}, words[:frameWords])
}

// ifReturnsTo returns the stack if one of the words at its top points to that code, and otherwise the zero range.
func (f *Finder) ifReturnsTo(code []byte, stack span.Range, top []uint64) span.Range {
	if stack.Start >= stack.End || !slices.ContainsFunc(top, func(word uint64) bool { return f.pointsTo(code, word) }) {
		return span.Range{}
	}
	return stack
}

func (f *Finder) pointsTo(code []byte, word uint64) bool {
	found := make([]byte, len(endBranch)+len(code))
	return f.code.Contains(word) && f.memory.Read(found, word) == nil &&
		bytes.HasPrefix(bytes.TrimPrefix(found, endBranch), code)
}

// isSwapped reports whether swapcontext saved a stack pointer, and its caller has made no other call since. The saved
// instruction pointer is then still on the stack, as the call's return address.
func (f *Finder) isSwapped(m mention) bool {
	return f.code.Contains(m.next) && proc.Word(f.memory, m.value-8) == m.next
}

// deadRegisters returns the places in which swapcontext has saved registers that no caller expects to get back. They
// have whatever the last function left in them. makecontext puts a coroutine's arguments in the same places.
func (f *Finder) deadRegisters(context uint64) []span.Range {
	const r8, afterR9, rdx, afterRCX = 0x28, 0x38, 0x88, 0xa0
	saved := proc.Words(f.memory, context+spField, 2)
	if saved == nil || !f.isSwapped(mention{value: saved[0], next: saved[1]}) ||
		f.pointsTo(contextEnd, proc.Word(f.memory, saved[0])) {
		return nil
	}
	return []span.Range{{Start: context + r8, End: context + afterR9}, {Start: context + rdx, End: context + afterRCX}}
}

// isMachineContext reports whether a word may be the stack pointer in a ucontext_t, such as the one of a signal.
// Its floating-point state then lies a little above it.
func (f *Finder) isMachineContext(m mention) bool {
	const maxDistance = 4 << 10
	return proc.Word(f.memory, m.at-spField+fpField)-m.at < maxDistance
}

// isBoostContext reports whether the stack at an address has what jump_fcontext pushes: the two floating-point control
// words, six registers and a return address. Later versions add a word for the stack protector or a shadow stack.
func (f *Finder) isBoostContext(address uint64) bool {
	words := proc.Words(f.memory, address, 10)
	return words != nil && slices.ContainsFunc(words[:2], isControlWords) &&
		slices.ContainsFunc(words[7:], f.code.Contains)
}

// isControlWords checks the reserved bits of MXCSR, and of the x87 control word after it.
func isControlWords(word uint64) bool {
	return word&0xe0c0_ffff_0000 == 0x0040_0000_0000 && word&0x1f80 != 0
}
