package suppress

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// Fontconfig names the built-in suppression of the blocks that fontconfig links by offsets, which no scan can follow.
const Fontconfig = "(held by fontconfig)"

// These are the sizes of a pattern's first table of elements, and of a character set's parts: one leaf, the first table
// of leaves, and the first table of their numbers.
const (
	firstElementsSize = 256
	leafSize          = 32
	firstLeavesSize   = 64
	firstNumbersSize  = 16
)

// offsetAllocators allocate those blocks. The library does not export them, so they have names only with debug symbols.
var offsetAllocators = strings.Fields(`FcPatternObjectInsertElt FcCharSetPutLeaf FcCharSetFindLeafCreate
	FcCharSetInsertLeaf FcCharSetAddLeaf`)

// HasBuiltIn reports whether a built-in suppression applies to the blocks that a module allocates.
func HasBuiltIn(module string) bool { return isFontconfig(module) || isGLib(module) }

func isFontconfig(module string) bool {
	return strings.HasPrefix(filepath.Base(module), "libfontconfig")
}

// BuiltIn returns the name of the built-in suppression that matches a block, or "". It never matches an FcPattern or an
// FcCharSet itself, so one that the program loses is still a leak.
func BuiltIn(kind model.Kind, stack []model.Frame, size uint64) string {
	if kind == model.Definite && isQuarkTable(stack, size) {
		return GLibQuarks
	}
	if kind != model.Definite && kind != model.Possible || len(stack) < 2 || !isFontconfig(stack[1].Module) {
		return ""
	}
	allocator, caller := stack[0].Function, stack[1].Function
	hasShape := allocator == "realloc" || allocator == "malloc" && size == firstElementsSize ||
		allocator == "calloc" && size == leafSize ||
		allocator == "malloc" && (size == firstLeavesSize || size == firstNumbersSize) && mayAddLeaf(stack[1:])
	if slices.Contains(offsetAllocators, caller) || caller == "" && hasShape {
		return Fontconfig
	}
	return ""
}

// mayAddLeaf tells the callers that add a leaf to a character set from those that make a string of the same size. It
// goes by the innermost function that has a name. FcCharSetUnion and its like end in a tail call and so leave no name,
// but they lie deeper in the library than the makers of strings do.
func mayAddLeaf(callers []model.Frame) bool {
	const deep = 3
	for depth, frame := range callers {
		if !isFontconfig(frame.Module) {
			return depth >= deep
		}
		if frame.Function != "" {
			return depth >= deep || strings.Contains(frame.Function, "CharSet")
		}
	}
	return false
}
