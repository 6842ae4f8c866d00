package libc

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

var privateDirty = regexp.MustCompile(`Private_Dirty: +(\d+) kB`)

// privateKiB returns how much memory a process has written and does not share. It returns false once that has ended.
func privateKiB(pid int) (int, bool) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	match := privateDirty.FindSubmatch(text)
	if match == nil {
		return 0, false
	}
	size, err := strconv.Atoi(string(match[1]))
	return size, err == nil
}

func TestAForkKeepsSharingItsHeap(t *testing.T) {
	// This is a quarter of the heap.
	const limitKiB = 8 << 10
	program := rig.Compile(t, "libc/forked_heap.c", "-I", rig.Repository("include"))
	for mode, interval := range map[string]string{"exact": "1", "sampled": "512K"} {
		t.Run(mode, func(t *testing.T) {
			running := rig.Collect(t, "--sample", interval, program).NeedsPtrace(t).Start(t)
			worker := stage.AwaitPID(t, running, "worker")
			requireShared := func(after string) {
				size, alive := privateKiB(worker)
				require.True(t, alive)
				require.Less(t, size, limitKiB, "after %s", after)
			}
			for _, subcommand := range []string{"snapshot", "why", "inventory"} {
				result := ask(subcommand, worker).Run(t)
				require.Contains(t, []int{0, 23}, result.Status, result.Stderr)
				require.NotEmpty(t, result.Stdout)
				requireShared(subcommand)
			}
			// If the parent got copies, the worker would be left alone with the originals.
			ask("snapshot", stage.AwaitPID(t, running, "parent")).Succeed(t)
			requireShared("a snapshot of its parent")

			stage.Resume(t, worker)
			stage.AwaitPID(t, running, "checked")
			requireShared("memtrack_check")

			stage.Resume(t, worker)
			for size, alive := privateKiB(worker); alive; size, alive = privateKiB(worker) {
				require.Less(t, size, limitKiB, "during the scan at its exit")
			}
			result := running.Wait(t)
			require.True(t, result.Report.Processes[1].Scanned)
			if mode == "exact" {
				result.Expect(t, 23, "definite 24 1 in lose_in_worker")
			}
		})
	}
}
