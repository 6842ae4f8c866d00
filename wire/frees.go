package wire

// A ReleaseWord describes a call that releases a block. It is 0 if nothing is known of the call.
type ReleaseWord uint64

// Stack returns the number of the call's stack.
func (w ReleaseWord) Stack() int { return StackWord(w).Number() }

// Releaser returns one of the Releaser constants.
func (w ReleaseWord) Releaser() uint32 { return SizeWord(w).Function() }

// Family returns one of the Family constants.
func (w ReleaseWord) Family() uint32 { return uint32(w>>ReleaseFamilyShift) % (1 << FamilyBits) }

// Size returns the size that the call gives, if it gives one.
func (w ReleaseWord) Size() (size uint64, ok bool) {
	return uint64(w) >> ReleaseSizeShift, w&ReleaseIsSized != 0
}

// Matches reports whether the call may release a block of that size from that allocation function.
func (w ReleaseWord) Matches(function uint32, size uint64) bool {
	family, given := FamilyOf(function), w.Family()
	if family == FamilyAny || given == FamilyAny {
		return true
	}
	told, isSized := w.Size()
	return family == given && (!isSized || told == size)
}

// FamilyOf returns the family of an allocation function. The operators new alternate with their array forms.
func FamilyOf(function uint32) uint32 {
	switch {
	case function < FunctionNew:
		return FamilyMalloc
	case function < FunctionMallocx:
		return FamilyNew + (function-FunctionNew)%2
	}
	return FamilyAny
}
