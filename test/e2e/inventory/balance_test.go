package inventory

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func requireAsMallinfo(t *testing.T, result rig.Result, inventory *model.Inventory) {
	t.Helper()
	require.Equal(t, printed(t, result, "system"), inventory.SystemBytes)
	// mallinfo counts the chunks in thread caches as in use.
	require.Equal(t, printed(t, result, "free"), *inventory.FreeBytes-inventory.Free.ThreadCacheBytes)
	require.Equal(t, printed(t, result, "fast"), inventory.Free.FastBinBytes)
}

func TestTheInventoryAgreesWithMallinfo(t *testing.T) {
	program := rig.Compile(t, "inventory/varied.c")
	for name, tc := range map[string]struct {
		threads, tunables string
		caches            bool
	}{
		"one thread":            {"0", "", true},
		"an arena a thread":     {"3", "", true},
		"threads share arenas":  {"3", "glibc.malloc.arena_max=2", true},
		"no thread caches":      {"1", "glibc.malloc.tcache_count=0", false},
		"no blocks are mapped":  {"0", "glibc.malloc.mmap_max=0", true},
		"long lists of caching": {"1", "glibc.malloc.tcache_count=100", true},
	} {
		t.Run(name, func(t *testing.T) {
			rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
				result := way(t, program, tc.threads).With("MEMTRACK_INVENTORY=1", "MEMTRACK_FAIL_ON=none", "GLIBC_TUNABLES="+tc.tunables).Run(t)
				inventory := inventoryOf(t, result)
				requireBalanced(t, inventory)
				requireAsMallinfo(t, result, inventory)
				require.Equal(t, result.Report.Processes[0].LiveBytes, inventory.LiveBytes)
				require.Equal(t, tc.caches, inventory.Free.ThreadCacheBytes > 0)
				require.Contains(t, result.Stderr, "Inventory of varied")
			})
		})
	}
}

func scene(t *testing.T, program, name string) (rig.Result, *model.Inventory) {
	t.Helper()
	result := atExit(t, program, name).Run(t)
	return result, inventoryOf(t, result)
}

func compileScenes(t *testing.T) string { return rig.Compile(t, "inventory/scenes.c", "-Wl,-z,now") }

func TestMemoryTakenBehindTheHooksIsUnaccounted(t *testing.T) {
	program := compileScenes(t)
	for name, want := range map[string]model.Region{
		"unseen_malloc":       {Bytes: 100 * 50000, Use: model.HeapUse},
		"unseen_large_malloc": {Bytes: 8 * mib, Use: model.UnclaimedUse},
		"raw_mmap":            {Bytes: 8 * mib, Use: model.UnclaimedUse},
		"raw_brk":             {Bytes: 8 * mib, Use: model.HeapUse},
	} {
		t.Run(name, func(t *testing.T) {
			result, inventory := scene(t, program, name)
			require.EqualValues(t, want.Bytes, *inventory.UnaccountedBytes)
			require.Len(t, inventory.Unclaimed, 1)
			want.Start, want.ResidentBytes = model.Address(printed(t, result, "start")), inventory.Unclaimed[0].ResidentBytes
			require.Equal(t, want, inventory.Unclaimed[0])
			require.Contains(t, result.Stderr, "Regions that nothing claims:\n  "+want.Start.String())
		})
	}
}

func TestScenes(t *testing.T) {
	program := compileScenes(t)
	t.Run("a block freed unseen is counted twice", func(t *testing.T) {
		result, inventory := scene(t, program, "unseen_free")
		require.EqualValues(t, -50000, *inventory.UnaccountedBytes)
		require.Regexp(t, `unaccounted +-49 KiB .* counted twice`, result.Stderr)
	})
	t.Run("the program's mappings are its own", func(t *testing.T) {
		_, inventory := scene(t, program, "own_mappings")
		requireBalanced(t, inventory)
		require.Equal(t, model.MemoryRow{Use: model.ProgramUse, MappedBytes: 18 * mib, ResidentBytes: new(uint64(18 * mib))}, row(inventory, model.ProgramUse))
		require.EqualValues(t, 4096, row(inventory, model.FileUse).MappedBytes)
	})
	t.Run("the main arena goes on in mappings", func(t *testing.T) {
		result, inventory := scene(t, program, "blocked_break")
		requireBalanced(t, inventory)
		requireAsMallinfo(t, result, inventory)
	})
	t.Run("a child has inherited blocks", func(t *testing.T) {
		result, inventory := scene(t, program, "forked")
		require.Len(t, result.Report.Processes, 2)
		requireBalanced(t, inventory)
		require.EqualValues(t, 1000*1000+777, inventory.LiveBytes)
		require.Equal(t, model.WastefulSite{WastedBytes: 8000, Bytes: 1000 * 1000, Blocks: 1000, Inherited: true, Stack: []model.Frame{}}, inventory.SlopSites[0])
	})
	t.Run("one block pins the heap below it", func(t *testing.T) {
		_, inventory := scene(t, program, "plugged")
		require.Len(t, inventory.PinningSites, 1)
		require.Equal(t, "plug", caller(inventory.PinningSites[0]))
		require.EqualValues(t, 100*50000, inventory.PinningSites[0].WastedBytes)
	})
	t.Run("nothing is left", func(t *testing.T) {
		_, inventory := scene(t, program, "nothing_left")
		requireBalanced(t, inventory)
		require.Zero(t, inventory.LiveBytes)
		require.NotZero(t, *inventory.FreeBytes)
	})
	t.Run("an overflow costs one header", func(t *testing.T) {
		_, inventory := scene(t, program, "overflow")
		require.EqualValues(t, 8, *inventory.UnaccountedBytes)
		require.EqualValues(t, 20*2000, inventory.Free.BinBytes)
		require.Contains(t, inventory.Notes[0], "past the end of a block")
	})
	t.Run("a list that loops is unaccounted", func(t *testing.T) {
		_, inventory := scene(t, program, "cycle")
		require.EqualValues(t, 2*208, *inventory.UnaccountedBytes)
		require.Contains(t, inventory.Notes[0], "written to a freed block")
	})
}

func TestCorruptHeapsGetAnInventory(t *testing.T) {
	program := rig.Compile(t, "inventory/scribble.c")
	for seed := range 8 {
		result := atExit(t, program, strconv.Itoa(seed)).Run(t)
		inventory := inventoryOf(t, result)
		require.Equal(t, result.Report.Processes[0].LiveBytes, inventory.LiveBytes)
		require.NotZero(t, *inventory.UnaccountedBytes)
		require.NotEmpty(t, inventory.Notes)
	}
}

func TestSampledRunMeasuresFreeAndEstimatesLive(t *testing.T) {
	program := rig.Compile(t, "inventory/varied.c")
	exact := inventoryOf(t, atExit(t, program, "2").Run(t))
	// At the larger interval most of the mapped blocks go unsampled.
	for _, interval := range []string{"64K", "1024M"} {
		result := atExit(t, "--sample", interval, program, "2").Run(t)
		inventory := inventoryOf(t, result)
		requireAsMallinfo(t, result, inventory)
		require.True(t, inventory.Estimated)
		require.Nil(t, inventory.UnaccountedBytes)
		require.Nil(t, inventory.PinningSites)
		require.Regexp(t, `live +~.*\n.*slop +~.*\n.*free +\d.*\n.*unaccounted +unknown`, result.Stderr)
		if interval == "64K" {
			require.InEpsilon(t, exact.LiveBytes, inventory.LiveBytes, 0.05)
		}
	}
}

func TestOtherAllocatorsLeaveRowsUnknown(t *testing.T) {
	program := rig.Compile(t, "inventory/varied.c")
	for provider, file := range map[string]string{
		"libjemalloc2": "libjemalloc.so.2", "libtcmalloc-minimal4": "libtcmalloc_minimal.so.4", "libmimalloc2.0": "libmimalloc.so.2",
	} {
		t.Run(file, func(t *testing.T) {
			library := testenv.File(t, provider, "/usr/lib/x86_64-linux-gnu/"+file, "/usr/lib64/"+file, "/usr/lib/"+file)
			result := atExit(t, program, "1").With("LD_PRELOAD=" + library).Run(t)
			inventory := inventoryOf(t, result)
			require.Contains(t, inventory.Allocator, file)
			require.Equal(t, result.Report.Processes[0].LiveBytes, inventory.LiveBytes)
			require.Greater(t, row(inventory, model.HeapUse).MappedBytes, inventory.LiveBytes)
			require.Nil(t, inventory.SlopBytes)
			require.Nil(t, inventory.FreeBytes)
			require.Nil(t, inventory.UnaccountedBytes)
			require.Regexp(t, `free +unknown`, result.Stderr)
		})
	}
}

func TestAProgramThatNeverAllocatesHasAnInventory(t *testing.T) {
	inventory := inventoryOf(t, atExit(t, "true").Run(t))
	requireBalanced(t, inventory)
	require.Zero(t, inventory.SystemBytes)
}

func TestNoInventoryUnlessAsked(t *testing.T) {
	result := rig.Collect(t, compileScenes(t), "plugged").Run(t)
	require.Nil(t, result.Report.Processes[0].Inventory)
	require.NotContains(t, result.Stderr, "Inventory")
}
