package suppress

import (
	"path/filepath"
	"slices"
	"strings"

	"memtrack/internal/model"
)

// Fontconfig names the built-in suppression of the blocks that fontconfig links by offsets, which no scan can follow.
const Fontconfig = "(held by fontconfig)"

// The sizes of a pattern's first table of elements, and of one leaf of a character set.
const (
	firstElementsSize = 256
	leafSize          = 32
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
		allocator == "calloc" && size == leafSize
	if slices.Contains(offsetAllocators, caller) || caller == "" && hasShape {
		return Fontconfig
	}
	return ""
}
