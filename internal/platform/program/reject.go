package program

import "memtrack/internal/platform/libc"

// RejectsLibrary reports whether the program's loader would complain of the library in LD_PRELOAD, or die of it.
func RejectsLibrary(path string) bool {
	_, h := resolve(path)
	return h.elf && (h.foreign || h.narrow || libc.Unsupported(h.loader) != "")
}

// IsScript reports whether another program would interpret the file.
func IsScript(path string) bool {
	interpreter, _ := resolve(path)
	return interpreter != path
}
