package model

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"memtrack/internal/base/funcname"
)

// A Frame is one function of a stack. The functions inlined at one address each have a frame.
type Frame struct {
	// Function is demangled, with its parameter list.
	Function string `json:"function,omitempty"`
	// LinkageName is the mangled name, where it differs from Function.
	LinkageName string `json:"linkage_name,omitempty"`
	File        string `json:"file,omitempty"`
	Line        int    `json:"line,omitempty"`
	// Module is empty for generated code.
	Module string `json:"module"`
	// Address is the virtual address in the module's ELF file, so it does not depend on where that was loaded.
	Address Address `json:"address"`
	Inlined bool    `json:"inlined,omitempty"`
	// Own is set when the module is the user's and the source is not a system header.
	Own bool `json:"own,omitempty"`
	// Unloaded is set if the frame has no module, or that is no longer loaded. Only suppressions are told that.
	Unloaded bool `json:"-"`
	// ActsFor is set only in the first frame of a stack, and only if the code was read. It is the index of the first
	// function that keeps or drops the block: those before it only hand the block on, as xmalloc does. In the stack of a
	// [Loss], those before it only pass a pointer on to free.
	ActsFor int `json:"acts_for,omitempty"`
}

// An Address is written in hexadecimal, because JSON numbers cannot hold 64 bits.
type Address uint64

func (a Address) String() string { return "0x" + strconv.FormatUint(uint64(a), 16) }

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Address) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	value, err := strconv.ParseUint(digits, 16, 64)
	if !prefixed || err != nil {
		return fmt.Errorf("address %q is not 0x and up to 16 hexadecimal digits", text)
	}
	*a = Address(value)
	return nil
}

// HasLine reports whether the frame's source file and line are known.
func (f *Frame) HasLine() bool { return f.File != "" && f.Line > 0 }

// IsHook reports whether the frame is in memtrack's own library, as the allocation function of every stack is.
func (f *Frame) IsHook() bool { return strings.HasPrefix(filepath.Base(f.Module), "libmemtrack") }

// Library names the frame's module without its directory and version: "libc" for /usr/lib/libc.so.6.
func (f *Frame) Library() string {
	name, _, _ := strings.Cut(filepath.Base(f.Module), ".so")
	return name
}

// LineKey is equal for the copies that inlining and loop unrolling make of one source line.
func (f *Frame) LineKey() string {
	key := f.Module + "\x00" + f.Function + "\x00" + f.File + "\x00" + strconv.Itoa(f.Line)
	if f.Function == "" {
		key += "\x00" + f.Address.String()
	}
	return key
}

// wrapperWords are the parts of a function's name that give it away as a wrapper of the allocator.
var wrapperWords = []string{
	"malloc", "calloc", "realloc", "zalloc", "memalign", "strdup", "strndup", "memdup", "operator new",
}

// HasWrapperName reports whether the function's name says that it only allocates for its callers, as xmalloc does.
// That is a guess, for where the code cannot be read or leaves a doubt.
func (f *Frame) HasWrapperName() bool {
	name := strings.ToLower(funcname.Plain(f.Function))
	return name == "allocate" || strings.HasSuffix(name, "alloc") ||
		slices.ContainsFunc(wrapperWords, func(word string) bool { return strings.Contains(name, word) })
}

var (
	runtimeLibraries = []string{"libc", "libstdc++", "libc++", "libc++abi", "libgcc_s"}
	runtimeScopes    = []string{"std::", "__gnu_cxx::", "alloc::", "core::", "__rust_", "__rdl_"}
)

// IsRuntime reports whether the frame is in the loader, the start-up code, or the standard library of C, C++ or Rust.
func (f *Frame) IsRuntime() bool {
	library := f.Library()
	if slices.Contains(runtimeLibraries, library) || strings.HasPrefix(library, "ld-linux") || f.Function == "_start" {
		return true
	}
	// An inlined template has no scope in its name, but its file is one of the library's headers.
	if strings.Contains(f.File, "/include/c++/") || strings.HasPrefix(f.File, "/rustc/") {
		return true
	}
	name := strings.TrimPrefix(strings.ToLower(funcname.Brief(f.Function)), "<")
	return slices.ContainsFunc(runtimeScopes, func(scope string) bool { return strings.HasPrefix(name, scope) })
}
