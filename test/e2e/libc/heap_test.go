package libc

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// A version of glibc ignores the tunables that it does not have.
func TestFreedMemoryIsNoRoot(t *testing.T) {
	program := rig.Compile(t, "libc/freed_owners.c")
	for name, tc := range map[string]struct{ scene, tunables string }{
		"as usual":               {"usual", ""},
		"transparent huge pages": {"usual", "glibc.malloc.hugetlb=1"},
		"huge pages":             {"usual", "glibc.malloc.hugetlb=2"},
		"one arena":              {"usual", "glibc.malloc.hugetlb=2:glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0"},
		"large caches":           {"usual", "glibc.malloc.tcache_max=4000000"},
		"no break":               {"no break", ""},
		"the break is blocked":   {"blocked break", ""},
	} {
		t.Run(name, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				result := way(t, program, tc.scene).With("GLIBC_TUNABLES="+tc.tunables, "MEMTRACK_INVENTORY=1").Run(t)
				result.Expect(t, 23, "definite 1224 17 in give_child")
				require.Empty(t, result.Report.Warnings)
				require.Equal(t, new(int64(0)), result.Report.Processes[0].Inventory.UnaccountedBytes, result.Stderr)
			})
		})
	}
}

// startMapped returns a running program that has a mapped block, its pid, and an address in that block.
func startMapped(t *testing.T, interval string, arguments ...string) (running *rig.Process, pid int, address string) {
	argv := append([]string{"--sample", interval, "--seed", "1", rig.Compile(t, "libc/mapped.c")}, arguments...)
	running = rig.Collect(t, argv...).NeedsPtrace(t).Start(t)
	pid = stage.AwaitPID(t, running, "mapped")
	return running, pid, regexp.MustCompile(`address (\S+)`).FindStringSubmatch(running.Stdout.String())[1]
}

func TestAMappedBlockThatWasNotSampledIsHeap(t *testing.T) {
	_, pid, address := startMapped(t, "1G")
	require.Contains(t, ask("whatis", pid, address).Succeed(t).Stdout, "heap, not sampled")
}

func TestALayoutThatIsNotRecognisedIsUnknown(t *testing.T) {
	running, pid, _ := startMapped(t, "1", "disguised")
	inventory := ask("inventory", pid).Succeed(t).Stdout
	require.Regexp(t, `free +unknown\b.*\n.*unaccounted +unknown`, inventory)
	require.Regexp(t, `arenas\s+is\s+not\s+recognised`, inventory)
	stage.Resume(t, pid)
	result := running.Wait(t)
	result.Expect(t, 0)
	require.Len(t, result.Report.Warnings, 1)
	require.Contains(t, result.Report.Warnings[0], "has a heap whose layout is unknown, so leaks may be missed")
}
