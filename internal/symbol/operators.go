package symbol

import (
	"slices"
	"strings"

	"memtrack/internal/platform/arch"
	"memtrack/internal/symbol/elffile"
)

// Operators is what a module's file shows of its use of C++'s global operators new and delete.
type Operators struct {
	// Defines is set if a symbol shows that the module has some of its own.
	Defines                   bool
	ImportsNew, ImportsDelete bool
	// IsCxx is set if anything shows that the module has C++ in it. IsStripped is set if the file has no names for its
	// private functions, or cannot be read.
	IsCxx, IsStripped bool
}

// Operators reads the module's symbol tables.
func (o *Object) Operators() Operators {
	found := Operators{IsStripped: true}
	for _, name := range []string{
		"_Znwm", "_Znam", "_ZnwmSt11align_val_t", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvSt11align_val_t",
	} {
		_, isDefined := o.FunctionAddress(name)
		found.Defines = found.Defines || isDefined
	}
	o.own.read(func(file *elffile.File) {
		for r := range file.Relocations(arch.RelocJumpSlot, arch.RelocGlobal) {
			name := r.Symbol.Name
			found.ImportsNew = found.ImportsNew || strings.HasPrefix(name, "_Znw") || strings.HasPrefix(name, "_Zna")
			found.ImportsDelete = found.ImportsDelete || strings.HasPrefix(name, "_Zdl") || strings.HasPrefix(name, "_Zda")
		}
		found.IsStripped = o.own.full == nil
		// A symbol table also names the source files.
		found.IsCxx = slices.ContainsFunc([]string{"\x00_Z", ".cc\x00", ".cpp\x00", ".cxx\x00"}, func(text string) bool {
			return o.own.dynamic.Mentions(text) || o.own.full.Mentions(text)
		})
	})
	found.IsCxx = found.IsCxx || o.HasConstant("bad_alloc")
	return found
}

// Callee returns the name of the imported function that the call leads to, or "" if its code does not show one.
func (c Call) Callee() string {
	if c.Object == nil {
		return ""
	}
	return c.importedCallee()
}
