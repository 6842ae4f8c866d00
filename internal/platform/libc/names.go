package libc

import (
	"path/filepath"
	"slices"
	"strings"
)

// The names in this file serve code that has only a stack to go by, perhaps from a recording made on another machine.
// So they are not chosen for each process, and must cover every supported library.

func hasFilePrefix(path string, prefixes ...string) bool {
	name := filepath.Base(path)
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// isThreadLibrary recognises libpthread, which held glibc's thread functions before version 2.34.
func isThreadLibrary(path string) bool { return hasFilePrefix(path, "libpthread") }

// IsLibrary reports whether a path names the C library itself, or its thread library.
func IsLibrary(path string) bool {
	return hasFilePrefix(path, "libc.so", "libc-") || isThreadLibrary(path)
}

// IsLoader reports whether a path or a soname names the dynamic loader.
func IsLoader(path string) bool { return hasFilePrefix(path, "ld-linux", "ld-2.") }

// IsComponent reports whether a path names any module that is part of the C library, including the loader and the
// name service plugins.
func IsComponent(path string) bool {
	return IsLoader(path) || isThreadLibrary(path) ||
		hasFilePrefix(path, "libc.so", "libc-2.", "libdl.so", "libdl-2.", "libnss_", "libresolv")
}

// Unsupported returns the name of the C library that a loader belongs to if memtrack cannot run with it, or else "".
func Unsupported(loader string) string {
	if hasFilePrefix(loader, "ld-musl-") {
		return "musl"
	}
	return ""
}

// MainStarters are the functions that run main, and ThreadStarters those that run a thread's start function.
var (
	MainStarters   = []string{"__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl", "_start"}
	ThreadStarters = []string{"start_thread", "clone", "clone3", "__clone", "__clone3"}
)

// WithoutInternalPrefix removes the prefix of the aliases through which glibc calls its own functions.
func WithoutInternalPrefix(symbol string) string { return strings.TrimPrefix(symbol, "__GI_") }

// PublicName returns the name by which programs call a function of the C library. A function has several aliases, and
// each tool prints another: __GI___strdup and __strdup are both strdup.
func PublicName(symbol string) string {
	name := WithoutInternalPrefix(symbol)
	for _, prefix := range []string{"_IO_new_", "_IO_", "__libc_", "__"} {
		name = strings.TrimPrefix(name, prefix)
	}
	name, _, _ = strings.Cut(name, "_2_") // The version in __pthread_create_2_1.
	return name
}

// AllocatesStreamBuffer reports whether a function of the C library allocates the buffer of a stdio stream.
func AllocatesStreamBuffer(function string) bool {
	return strings.HasSuffix(function, "doallocate") || strings.HasSuffix(function, "pbackfail")
}

// KeepsAll reports whether a function of the C library is known to allocate only for the library itself.
func KeepsAll(function string) bool { return function == "pthread_create" || function == "setlocale" }

// fclose is among these because it gives the text of an open_memstream its last size.
var callerFrees = strings.Fields(`strdup strndup wcsdup getline getdelim realpath canonicalize_file_name getcwd
	get_current_dir_name tempnam backtrace_symbols fopen fdopen fmemopen memstream fclose popen tmpfile setmntent opendir
	scandir fts_ tsearch hcreate obstack argz_ envz_ getifaddrs if_nameindex spawn_file_actions sched_cpualloc`)

// CallerFrees reports whether a function of the C library, under any alias, returns memory that its caller must free.
// It leaves out those of [CallerFreesOrCaches].
func CallerFrees(function string) bool {
	return slices.ContainsFunc(callerFrees, func(part string) bool { return strings.Contains(function, part) })
}
