package libc

import (
	"golang.org/x/sys/unix"

	"memtrack/wire"
)

// Glibc is the GNU C library. It publishes few of the structures that are read here, so the others are recognised by
// their contents before they are believed.
var Glibc Library = glibc{usualThreadFields}

type glibc struct{ thread wire.ThreadFields }

func (glibc) Name() string { return "glibc" }

func (glibc) StopSignal() unix.Signal { return wire.StopSignal }

// TrimStartFrames drops _start, and the one or two functions of the library's that call main or start a thread.
func (glibc) TrimStartFrames(layout *wire.Layout, depth int, frame func(int) (uint64, string)) int {
	inLibc := func(i int) bool {
		pc, module := frame(i)
		return layout.Libc.Contains(pc) || isThreadLibrary(module)
	}
	if depth > 2 && !inLibc(depth-1) && inLibc(depth-2) {
		depth--
	}
	for minDepth := max(1, depth-2); depth > minDepth && inLibc(depth-1); {
		depth--
	}
	return depth
}
