package inventory

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func requireAsMallinfo(t *testing.T, result rig.Result, books *model.Inventory) {
	t.Helper()
	require.Equal(t, said(t, result, "system"), books.SystemBytes)
	// mallinfo takes the chunks in thread caches to be in use.
	require.Equal(t, said(t, result, "free"), *books.FreeBytes-books.Free.ThreadCacheBytes)
	require.Equal(t, said(t, result, "fast"), books.Free.FastBinBytes)
}

func TestBooksAgreeWithMallinfo(t *testing.T) {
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
				books := booksOf(t, result)
				requireBalanced(t, books)
				requireAsMallinfo(t, result, books)
				require.Equal(t, result.Report.Processes[0].LiveBytes, books.LiveBytes)
				require.Equal(t, tc.caches, books.Free.ThreadCacheBytes > 0)
				require.Contains(t, result.Stderr, "Inventory of varied")
			})
		})
	}
}

func scene(t *testing.T, program, name string) (rig.Result, *model.Inventory) {
	t.Helper()
	result := atExit(t, program, name).Run(t)
	return result, booksOf(t, result)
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
			result, books := scene(t, program, name)
			require.EqualValues(t, want.Bytes, *books.UnaccountedBytes)
			require.Len(t, books.Unclaimed, 1)
			want.Start, want.ResidentBytes = model.Address(said(t, result, "start")), books.Unclaimed[0].ResidentBytes
			require.Equal(t, want, books.Unclaimed[0])
			require.Contains(t, result.Stderr, "Regions that nothing claims:\n  "+want.Start.String())
		})
	}
}

func TestScenes(t *testing.T) {
	program := compileScenes(t)
	t.Run("a block freed unseen is counted twice", func(t *testing.T) {
		result, books := scene(t, program, "unseen_free")
		require.EqualValues(t, -50000, *books.UnaccountedBytes)
		require.Regexp(t, `unaccounted +-49 KiB .* counted twice`, result.Stderr)
	})
	t.Run("the program's mappings are its own", func(t *testing.T) {
		_, books := scene(t, program, "own_mappings")
		requireBalanced(t, books)
		require.Equal(t, model.MemoryRow{Use: model.ProgramUse, MappedBytes: 18 * mib, ResidentBytes: new(uint64(18 * mib))}, row(books, model.ProgramUse))
		require.EqualValues(t, 4096, row(books, model.FileUse).MappedBytes)
	})
	t.Run("the main arena goes on in mappings", func(t *testing.T) {
		result, books := scene(t, program, "blocked_break")
		requireBalanced(t, books)
		requireAsMallinfo(t, result, books)
	})
	t.Run("a child has inherited blocks", func(t *testing.T) {
		result, books := scene(t, program, "forked")
		require.Len(t, result.Report.Processes, 2)
		requireBalanced(t, books)
		require.EqualValues(t, 1000*1000+777, books.LiveBytes)
		require.Equal(t, model.WastefulSite{WastedBytes: 8000, Bytes: 1000 * 1000, Blocks: 1000, Inherited: true, Stack: []model.Frame{}}, books.SlopSites[0])
	})
	t.Run("one block pins the heap below it", func(t *testing.T) {
		_, books := scene(t, program, "plugged")
		require.Len(t, books.PinningSites, 1)
		require.Equal(t, "plug", caller(books.PinningSites[0]))
		require.EqualValues(t, 100*50000, books.PinningSites[0].WastedBytes)
	})
	t.Run("nothing is left", func(t *testing.T) {
		_, books := scene(t, program, "nothing_left")
		requireBalanced(t, books)
		require.Zero(t, books.LiveBytes)
		require.NotZero(t, *books.FreeBytes)
	})
	t.Run("an overflow costs one header", func(t *testing.T) {
		_, books := scene(t, program, "overflow")
		require.EqualValues(t, 8, *books.UnaccountedBytes)
		require.EqualValues(t, 20*2000, books.Free.BinBytes)
		require.Contains(t, books.Notes[0], "past the end of a block")
	})
	t.Run("a list that loops is unaccounted", func(t *testing.T) {
		_, books := scene(t, program, "cycle")
		require.EqualValues(t, 2*208, *books.UnaccountedBytes)
		require.Contains(t, books.Notes[0], "written to a freed block")
	})
}

func TestCorruptHeapsGetAnInventory(t *testing.T) {
	program := rig.Compile(t, "inventory/scribble.c")
	for seed := range 8 {
		result := atExit(t, program, strconv.Itoa(seed)).Run(t)
		books := booksOf(t, result)
		require.Equal(t, result.Report.Processes[0].LiveBytes, books.LiveBytes)
		require.NotZero(t, *books.UnaccountedBytes)
		require.NotEmpty(t, books.Notes)
	}
}

func TestSampledRunMeasuresFreeAndEstimatesLive(t *testing.T) {
	program := rig.Compile(t, "inventory/varied.c")
	exact := booksOf(t, atExit(t, program, "2").Run(t))
	// At the larger interval most of the mapped blocks go unsampled.
	for _, interval := range []string{"64K", "1024M"} {
		result := atExit(t, "--sample", interval, program, "2").Run(t)
		books := booksOf(t, result)
		requireAsMallinfo(t, result, books)
		require.True(t, books.Estimated)
		require.Nil(t, books.UnaccountedBytes)
		require.Nil(t, books.PinningSites)
		require.Regexp(t, `live +~.*\n.*slop +~.*\n.*free +\d.*\n.*unaccounted +unknown`, result.Stderr)
		if interval == "64K" {
			require.InEpsilon(t, exact.LiveBytes, books.LiveBytes, 0.05)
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
			books := booksOf(t, result)
			require.Contains(t, books.Allocator, file)
			require.Equal(t, result.Report.Processes[0].LiveBytes, books.LiveBytes)
			require.Greater(t, row(books, model.HeapUse).MappedBytes, books.LiveBytes)
			require.Nil(t, books.SlopBytes)
			require.Nil(t, books.FreeBytes)
			require.Nil(t, books.UnaccountedBytes)
			require.Regexp(t, `free +unknown`, result.Stderr)
		})
	}
}

func TestAProgramThatNeverAllocatesHasAnInventory(t *testing.T) {
	books := booksOf(t, atExit(t, "true").Run(t))
	requireBalanced(t, books)
	require.Zero(t, books.SystemBytes)
}

func TestNoInventoryUnlessAsked(t *testing.T) {
	result := rig.Collect(t, compileScenes(t), "plugged").Run(t)
	require.Nil(t, result.Report.Processes[0].Inventory)
	require.NotContains(t, result.Stderr, "Inventory")
}
