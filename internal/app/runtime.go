package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"memtrack/internal/platform/proc"
)

// ballast keeps the garbage collector from running often. It is never touched, so it costs no memory.
var ballast []byte //nolint:unused // It works by being held.

// The live tables are most of the heap, and the default percentage would let that double.
const gcPercent, frugalGCPercent = 35, 10

var tuning sync.Once

// tuneRuntime fits Go's runtime to a collector's work. A frugal collector spends some time to leave less garbage,
// for a program whose guards take much memory. Only the first call counts.
func tuneRuntime(mayBeShort, isFrugal bool) {
	tuning.Do(func() {
		switch {
		case !proc.IsUnlimited(unix.RLIMIT_AS) || !proc.IsUnlimited(unix.RLIMIT_DATA):
			debug.SetGCPercent(gcPercent)
		case isFrugal:
			putOffFirstCollection(8<<20, beFrugal)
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

// beFrugal also unmaps the collector's own code and constants. Its start has mapped all 13 MiB of them, and the kernel
// maps again the half that a busy collector uses.
func beFrugal() {
	debug.SetGCPercent(frugalGCPercent)
	const path = "/proc/self/maps"
	text, _ := os.ReadFile(path)
	mappings, _ := proc.ParseMaps(text)
	code, _, _, _ := runtime.Caller(0)
	for _, address := range []uintptr{code, uintptr(unsafe.Pointer(unsafe.StringData(path)))} {
		if m := proc.Find(mappings, uint64(address)); m != nil && !m.Writable && !m.Anonymous() {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(m.Start), uintptr(m.End-m.Start), unix.MADV_DONTNEED)
		}
	}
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
