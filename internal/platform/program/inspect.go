package program

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/arch"
	"memtrack/internal/platform/libc"
)

// Inspect says in one line why the library cannot be preloaded into the program at path, which will therefore run
// unchecked. It returns "" if the headers show no obstacle.
func Inspect(path string) (problem string) {
	executable, h := resolve(path)
	if !h.elf {
		return ""
	}
	cause := obstacle(h)
	if cause == "" {
		cause = privilege(executable)
	}
	switch {
	case cause == "":
		return ""
	case executable != path:
		return fmt.Sprintf("%q cannot be checked: its interpreter %q %s", path, executable, cause)
	}
	return fmt.Sprintf("%q cannot be checked: it %s", path, cause)
}

// RejectsLibrary reports whether the program's loader would warn or fail if the library were in LD_PRELOAD.
func RejectsLibrary(path string) bool {
	_, h := resolve(path)
	return h.elf && (h.foreign || h.narrow || libc.Unsupported(h.loader) != "")
}

// NeverReports reports whether a program may end without a word to the collector, though it was given the library. The
// library stays off in memtrack's own programs. The loader and Valgrind may have been asked to run nothing.
func NeverReports(path string) bool {
	if h := readHeader(path); h.elf && (libc.IsLoader(h.soname) || h.loader == "" && strings.Contains(path, "valgrind")) {
		return true
	}
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	symbols, _ := file.DynamicSymbols()
	return slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "memtrack_is_collector" })
}

// resolve follows #! lines to the executable that will interpret path. It looks through env if that is given only a
// name to find in PATH.
func resolve(path string) (string, header) {
	h := readHeader(path)
	for hops := 0; h.interpreter != "" && hops < maxInterpreters; hops++ {
		path = h.interpreter
		if filepath.Base(path) == "env" {
			if found, err := Find(h.argument); err == nil {
				path = found
			}
		}
		h = readHeader(path)
	}
	return path, h
}

func obstacle(h header) string {
	switch {
	case h.foreign:
		machine := strings.ToLower(strings.TrimPrefix(h.machine.String(), "EM_"))
		return fmt.Sprintf("is built for another processor (%s); build it for %s", machine, arch.Name)
	case h.narrow:
		return "is a 32-bit program; build it for " + arch.Name
	case libc.Unsupported(h.loader) != "":
		return "uses the " + libc.Unsupported(h.loader) + " C library; build it against glibc"
	case h.loader == "" && !libc.IsLoader(h.soname): // The loader, run by hand, does preload.
		return "is statically linked, so no library can be preloaded; link it dynamically"
	}
	return ""
}

// privilege says what would put the loader in secure mode, where it ignores LD_PRELOAD.
func privilege(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || mountedWith(path, unix.ST_NOSUID) {
		return ""
	}
	const setgid = unix.S_ISGID | unix.S_IXGRP // Without the execute bit, S_ISGID means something else.
	confined, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	switch {
	case confined != 1 && stat.Mode&unix.S_ISUID != 0 && int(stat.Uid) != os.Getuid():
		return "is setuid, so the loader ignores LD_PRELOAD; run it as its owner, or run a copy without that bit"
	case confined != 1 && stat.Mode&setgid == setgid && int(stat.Gid) != os.Getgid():
		return "is setgid, so the loader ignores LD_PRELOAD; run it under its group, or run a copy without that bit"
	case os.Getuid() != 0 && gainsCapabilities(path):
		return "has file capabilities, so the loader ignores LD_PRELOAD; run it as root, or run a copy, which has none"
	}
	return ""
}

// gainsCapabilities reads struct vfs_cap_data: flags, then a permitted and an inheritable word for each 32 bits.
func gainsCapabilities(path string) bool {
	const effective = 1
	var data [24]byte
	if _, err := unix.Getxattr(path, "security.capability", data[:]); err != nil {
		return false
	}
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(data[4*i:]) }
	return word(0)&effective|word(1)|word(3) != 0
}
