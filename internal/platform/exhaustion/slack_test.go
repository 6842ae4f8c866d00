package exhaustion

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"
)

// A program inherits the timer slack of the thread that starts it. With one P, the monitor thread creates a thread
// whenever it finds another asleep in a system call, and must not pass its own slack on.
func TestOnlyTheMonitorThreadSleepsLate(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var mu sync.Mutex
	var group sync.WaitGroup
	slacks := map[int]bool{}
	for range 20 {
		group.Go(func() {
			slack, _ := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
			mu.Lock()
			slacks[slack] = true
			mu.Unlock()
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 3e8}, nil)
		})
	}
	group.Wait()
	assert.Len(t, slacks, 1)
}
