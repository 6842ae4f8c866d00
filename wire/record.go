package wire

import "unsafe"

// A Record is one entry of a ring; records.h gives the fields of each kind. It is valid only until its sink returns.
//
// The program can overwrite the ring at any time. So a Record holds a copy of the header that was checked, and takes
// its length only from that.
type Record struct {
	words      *[RingWords]uint64
	at, header uint64
	// Sequence orders the record among those of all the process's rings.
	Sequence uint64
}

// Kind returns one of the Record constants.
func (r Record) Kind() uint32 { return uint32(r.header % (1 << TypeBits)) }

// Value returns the field that shares the first word with the kind. For most kinds it is an address.
func (r Record) Value() uint64 { return ^r.header >> ValueShift }

func (r Record) length() uint64 { return r.header >> TypeBits % (1 << LengthBits) }

// SizeWord returns that of a RecordAlloc.
func (r Record) SizeWord() SizeWord { return SizeWord(r.words[(r.at+2)%RingWords]) }

// StackWord returns that of a RecordStack.
func (r Record) StackWord() StackWord { return StackWord(r.Value()) }

// Frames returns the frames that a RecordStack spells out, outermost first.
func (r Record) Frames() []uint64 { return r.words[r.at+2 : r.at+r.length()] }

// Tallies returns those of a RecordFold. A RecordTally stands for all the tallies in a row, and returns them.
func (r Record) Tallies() []Tally {
	words := r.words[r.at : r.at+r.length()]
	if r.Kind() == RecordFold {
		words = words[2:]
	}
	return unsafe.Slice((*Tally)(unsafe.SliceData(words)), len(words))
}

// ReleaseWord returns that of a RecordFree or a RecordReallocFree, or 0 if it has none.
func (r Record) ReleaseWord() ReleaseWord {
	if r.length() == 2 {
		return 0
	}
	return ReleaseWord(r.words[(r.at+2)%RingWords])
}

// Body returns a reader of the words that follow the sequence number.
func (r Record) Body() *Body { return &Body{words: r.words[r.at+2 : r.at+r.length()]} }

// A StackWord says how the frames of a RecordStack make a stack.
type StackWord uint64

// Number returns the number by which the ring's later records refer to the stack.
func (w StackWord) Number() int { return int(w % (1 << StackNumberBits)) }

// Kept returns how many outermost frames are those of the ring's previous stack.
func (w StackWord) Kept() int { return int(w >> KeptShift) }

// Cut reports whether the stack's outermost frames are missing.
func (w StackWord) Cut() bool { return w&StackCut != 0 }

// Transient reports whether the stack is only for the release that follows.
func (w StackWord) Transient() bool { return w&StackTransient != 0 }

// A SizeWord packs the size of an allocation with its stack, its function and a flag.
type SizeWord uint64

// Size returns the requested bytes.
func (w SizeWord) Size() uint64 { return uint64(w) >> SizeShift }

// Stack returns the number of the allocation's stack.
func (w SizeWord) Stack() int { return StackWord(w).Number() }

// Function returns which allocation function was called.
func (w SizeWord) Function() uint32 { return uint32(w>>FunctionShift) % (1 << FunctionBits) }

// Ignored reports whether the block was allocated under __lsan_disable.
func (w SizeWord) Ignored() bool { return w&Ignored != 0 }

// A Body reads the fields of a record. Past the end it yields zeros and remembers the fault, so a caller can read every
// field and then check Err once.
type Body struct {
	words []uint64
	short bool
}

// Word reads one word.
func (b *Body) Word() uint64 {
	if len(b.words) == 0 {
		b.short = true
		return 0
	}
	word := b.words[0]
	b.words = b.words[1:]
	return word
}

// Text reads a length and that many bytes.
func (b *Body) Text() string {
	length := b.Word()
	if length > uint64(len(b.words))*8 {
		b.short = true
	}
	if b.short || length == 0 {
		return ""
	}
	text := string(unsafe.Slice((*byte)(unsafe.Pointer(&b.words[0])), length))
	b.words = b.words[(length+7)/8:]
	return text
}

// Err reports whether a read went past the record's end.
func (b *Body) Err() error {
	if b.short {
		return corrupt("it is shorter than its fields")
	}
	return nil
}
