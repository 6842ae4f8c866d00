package app

import (
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
)

// ballast keeps the garbage collector from running often. It is never touched, so it costs no memory.
var ballast []byte //nolint:unused // It works by being held.

// The live tables are most of the heap, and the default percentage would let that double.
const gcPercent = 35

var tuning sync.Once

// tuneRuntime fits Go's runtime to a collector's work. Only the first call counts.
func tuneRuntime(mayBeShort bool) {
	tuning.Do(func() {
		switch {
		case !proc.IsUnlimited(unix.RLIMIT_AS) || !proc.IsUnlimited(unix.RLIMIT_DATA):
			debug.SetGCPercent(gcPercent)
		case mayBeShort:
			putOffFirstCollection()
		default:
			takeBallast()
		}
		// Each live process keeps a thread asleep on its futex.
		debug.SetMaxThreads(1 << 20)
		// The spare Ps drain the rings while a scan or a slow system call holds the others.
		runtime.GOMAXPROCS(runtime.NumCPU() + 2)
	})
}

func takeBallast() {
	ballast = make([]byte, 64<<20)
	debug.SetGCPercent(gcPercent)
}

// putOffFirstCollection spares a short run all garbage collection. The ballast comes only after the first one, since to
// allocate it starts another.
func putOffFirstCollection() {
	// The first collection comes when the heap is this percentage of 4 MiB.
	debug.SetGCPercent(600)
	runtime.AddCleanup(new(*int), func(struct{}) { takeBallast() }, struct{}{})
}
