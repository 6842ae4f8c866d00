// Command preload is libmemtrack.so, built with -buildmode=c-shared.
//
// Inside a program only its C files run: the Go runtime stays dormant. When the loader runs the same file as a program,
// the Go half is the collector that a bare LD_PRELOAD starts for itself. Build it with make, which passes the linker
// the scripts that this takes.
package main

// #cgo CFLAGS: -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -O2
// #cgo CFLAGS: -fno-builtin-malloc -fno-builtin-calloc -fno-stack-protector -fasynchronous-unwind-tables
// #cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter
import "C"

import "memtrack/internal/app"

//export memtrack_collect
func memtrack_collect() C.int { //nolint:revive // C calls it by this name.
	return C.int(app.ServeAlone())
}

func main() {}
