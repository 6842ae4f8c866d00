package app

import (
	"runtime"
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"
)

// ballast keeps the garbage collector from running in a short run. It is never touched, so it costs no memory.
var ballast []byte //nolint:unused // It works by being held.

// tuneRuntime fits Go's runtime to a collector's work.
var tuneRuntime = sync.OnceFunc(func() {
	if isUnlimited(unix.RLIMIT_AS) && isUnlimited(unix.RLIMIT_DATA) {
		ballast = make([]byte, 64<<20)
	}
	// The live tables are most of the heap, and the default would let that double.
	debug.SetGCPercent(35)
	// Each live process keeps a thread asleep on its futex.
	debug.SetMaxThreads(1 << 20)
	// A goroutine that sleeps on a futex keeps its P until the runtime notices, which can take milliseconds.
	runtime.GOMAXPROCS(runtime.NumCPU() + 6)
})

func isUnlimited(resource int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) != nil || limit.Cur == unix.RLIM_INFINITY
}
