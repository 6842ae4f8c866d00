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
const gcPercent, frugalGCPercent = 35, 15

var tuning sync.Once

// tuneRuntime fits Go's runtime to a collector's work. A frugal collector spends some time to leave less garbage,
// for a program whose guards take much memory. Only the first call counts.
func tuneRuntime(mayBeShort, isFrugal bool) {
	tuning.Do(func() {
		switch {
		case !proc.IsUnlimited(unix.RLIMIT_AS) || !proc.IsUnlimited(unix.RLIMIT_DATA):
			debug.SetGCPercent(gcPercent)
		case isFrugal:
			putOffFirstCollection(8<<20, func() { debug.SetGCPercent(frugalGCPercent) })
		case mayBeShort:
			putOffFirstCollection(24<<20, takeBallast)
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

// putOffFirstCollection spares a run all garbage collection until its heap has a size, and calls then after the first.
// The ballast can come only then, since to allocate it starts another.
func putOffFirstCollection(bytes int, then func()) {
	// The first collection comes when the heap is this percentage of 4 MiB.
	debug.SetGCPercent(100 * bytes / (4 << 20))
	runtime.AddCleanup(new(*int), func(struct{}) { then() }, struct{}{})
}
