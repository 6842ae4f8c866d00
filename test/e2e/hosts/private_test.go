package hosts

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

var asPlugin = []string{"-shared", "-fPIC"}

// bindings has the flags for each way in which a call can reach another module.
var bindings = map[string][]string{
	"lazy": {"-Wl,-z,lazy"}, "now": {"-Wl,-z,now"}, "no PLT": {"-O2", "-fno-plt"}, "no PIE": {"-O0", "-fno-pie", "-no-pie"},
}

func mimalloc(t *testing.T) string {
	return testenv.File(t, "libmimalloc-dev", "/usr/lib/x86_64-linux-gnu/libmimalloc.so", "/usr/lib64/libmimalloc.so")
}

// opened returns a command line that opens a plugin from a C program. opener.c has the arguments.
func opened(t *testing.T, plugin string, arguments ...string) []string {
	return append([]string{rig.Compile(t, "allocators/opener.c", "-ldl"), plugin}, arguments...)
}

// library builds a shared library, and gives it a name.
func library(t *testing.T, name, source string, flags ...string) string {
	contents := rig.ReadFile(t, rig.Compile(t, source, slices.Concat(asPlugin, flags)...))
	return rig.WriteFile(t, filepath.Join(rig.Directory(t), name), contents, 0o755)
}

// expectOnly checks for exactly these leaks. A free of an unknown block would give a warning.
func expectOnly(t *testing.T, result rig.Result, leaks ...string) {
	t.Helper()
	result.Expect(t, 23, leaks...)
	require.Empty(t, result.Report.Warnings)
}

func expectError(t *testing.T, result rig.Result, cause string) {
	t.Helper()
	result.Expect(t, 125)
	require.Equal(t, model.Error, result.Report.Verdict)
	require.Contains(t, strings.Join(result.Report.Errors, "\n"), cause)
}

var mimallocLeaks = []string{
	"definite 101 1 in lose_malloc", "definite 102 1 in lose_calloc", "definite 103 1 in lose_aligned",
	"definite 5000 1 in lose_realloc", "definite 8 1 in lose_strdup", "definite 105 1 in lose_new",
	"definite 106 1 in lose_in_heap", "definite 107 1 in lose_behind_stale_pointer",
}

func TestMimallocCalls(t *testing.T) {
	const source = "allocators/mimalloc.c"
	for name, flags := range bindings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := rig.Compile(t, source, append([]string{"-DMIXED", mimalloc(t)}, flags...)...)
			rig.EachWay(t, func(t *testing.T, way stage.Way) { expectOnly(t, way(t, program).Run(t), mimallocLeaks...) })
		})
	}
	t.Run("after libc", func(t *testing.T) {
		t.Parallel()
		program := rig.Compile(t, source, "-Wl,--no-as-needed", "-lc", mimalloc(t))
		expectOnly(t, rig.Collect(t, program).Run(t), mimallocLeaks...)
	})
	t.Run("behind a wrapper", func(t *testing.T) {
		t.Parallel()
		wrapper := library(t, "libwrapalloc.so", "allocators/wrapper.c", "-O2", mimalloc(t))
		program := rig.Compile(t, source, "-DMIXED", "-Wl,--no-as-needed", wrapper, mimalloc(t))
		expectOnly(t, rig.Collect(t, program).Run(t), mimallocLeaks...)
	})
	for _, mode := range []string{"now", "lazy", "deep", "lazy deep"} {
		t.Run("opened "+mode, func(t *testing.T) {
			t.Parallel()
			argv := opened(t, rig.Compile(t, source, append([]string{mimalloc(t)}, asPlugin...)...), mode)
			expectOnly(t, rig.Collect(t, argv...).Run(t), mimallocLeaks...)
			preloaded := rig.Alone(t, argv...).With("LD_PRELOAD=" + rig.Library() + ":" + mimalloc(t))
			expectOnly(t, preloaded.Run(t), mimallocLeaks...)
		})
	}
}

func TestRecentMimallocCalls(t *testing.T) {
	t.Parallel()
	const source = "allocators/recent_mimalloc.c"
	program := rig.Compile(t, source, "-DUSER", library(t, "libmimalloc.so", source))
	expectOnly(t, rig.Collect(t, program).Run(t),
		"definite 3 1 in lose_json", "definite 101 1 in lose_umalloc", "definite 5000 1 in lose_urealloc")
}

func TestMimallocCallsAreSampled(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/mimalloc.c", "-DMIXED", mimalloc(t))
	// At this interval every block is picked, but for a chance below one in a billion.
	result := rig.Collect(t, "--sample", "2", program).Succeed(t)
	var functions []string
	for _, leak := range result.Report.Leaks {
		functions = append(functions, rig.Unqualified(rig.OwnFunction(leak.Stack)))
	}
	require.Subset(t, functions, []string{"lose_malloc", "lose_realloc", "lose_new"})
	require.NotContains(t, functions, "free_everything")
}

func TestMimallocOperators(t *testing.T) {
	t.Parallel()
	const source = "allocators/mimalloc_new.cc"
	check := func(t *testing.T, result rig.Result) {
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Empty(t, result.Report.Warnings)
		require.Len(t, result.Report.Leaks, 1)
		require.EqualValues(t, 40, result.Report.Leaks[0].Bytes)
		require.Subset(t, functions(result.Report.Leaks[0]), []string{"mi_new", "lose_array"})
	}
	program := rig.Compile(t, source, mimalloc(t))
	rig.EachWay(t, func(t *testing.T, way stage.Way) { check(t, way(t, program).Run(t)) })
	plugin := rig.Compile(t, source, append([]string{mimalloc(t)}, asPlugin...)...)
	check(t, rig.Collect(t, opened(t, plugin, "now")...).Run(t))
}

func TestTcmallocCalls(t *testing.T) {
	testenv.File(t, "libgoogle-perftools-dev", "/usr/include/gperftools/tcmalloc.h")
	for name, flags := range bindings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flags := append([]string{"-std=c++17", allocator(t, "tcmalloc")}, flags...)
			expectOnly(t, rig.Collect(t, rig.Compile(t, "allocators/tcmalloc.cc", flags...)).Run(t),
				"definite 101 1 in lose_malloc", "definite 5000 1 in lose_realloc", "definite 128 1 in lose_new")
		})
	}
}

func TestWhatCannotBeFollowedIsAnError(t *testing.T) {
	t.Parallel()
	t.Run("mi_heap_destroy", func(t *testing.T) {
		program := rig.Compile(t, "allocators/heap_destroy.c", mimalloc(t))
		expectError(t, rig.Collect(t, program, "destroy").Run(t), "mi_heap_destroy")
		rig.Collect(t, program).Run(t).Expect(t, 0)
	})
	t.Run("an unknown function", func(t *testing.T) {
		later := library(t, "libmimalloc.so", "allocators/later_mimalloc.c")
		program := rig.Compile(t, "allocators/later_mimalloc.c", "-DUSER", later)
		expectError(t, rig.Collect(t, program).Run(t), "calls mi_novel_alloc, a function")
	})
	t.Run("a static allocator", func(t *testing.T) {
		archive := testenv.File(t, "libjemalloc-dev", "/usr/lib/x86_64-linux-gnu/libjemalloc_pic.a")
		plugin := library(t, "libplugin.so", "allocators/embedded.c", archive, "-Wl,--exclude-libs,ALL", "-lm", "-s")
		// jemalloc's thread-local variables need more room than a plugin gets by default.
		const room = "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=16384"
		argv := opened(t, plugin, "now")
		expectError(t, rig.Collect(t, argv...).With(room).Run(t), "a jemalloc that is linked into libplugin.so")
		rig.Collect(t, append([]string{"--skip", plugin}, argv...)...).With(room).Run(t).Expect(t, 0)
		sampled := rig.Collect(t, append([]string{"--sample", "4K"}, argv...)...).With(room).Succeed(t)
		require.Contains(t, strings.Join(sampled.Report.Warnings, "\n"), "a jemalloc that is linked into libplugin.so")
	})
	t.Run("a static allocator in the executable", func(t *testing.T) {
		archive := testenv.File(t, "libjemalloc-dev", "/usr/lib/x86_64-linux-gnu/libjemalloc_pic.a")
		program := rig.Compile(t, "allocators/embedded.c", archive, "-Wl,--exclude-libs,ALL", "-lm")
		expectError(t, rig.Collect(t, program).Run(t), "a jemalloc that is linked into embedded")
	})
}

func TestOtherWaysToFree(t *testing.T) {
	for name, flags := range bindings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const leak = "definite 77 1 in lose_one"
			expectOnly(t, rig.Collect(t, rig.Compile(t, "allocators/wrapped_free.c", flags...)).Run(t), leak)

			sized := library(t, "libsizedalloc.so", "allocators/sized_allocator.c", "-Wl,-z,lazy")
			program := rig.Compile(t, "allocators/free_sized.c", append([]string{"-Wl,--no-as-needed", sized}, flags...)...)
			result := rig.Collect(t, program).Run(t)
			expectOnly(t, result, leak)
			require.Equal(t, "sized\n", result.Stdout)
		})
	}
}

func TestAWrapperOfFreeAloneFindsTheRealOne(t *testing.T) {
	t.Parallel()
	wrapper := library(t, "libwrapfree.so", "allocators/free_wrapper.c", "-ldl")
	program := rig.Compile(t, "allocators/free_sized.c")
	preload := "LD_PRELOAD=" + rig.Library() + ":" + wrapper
	for _, behind := range []string{"", ":" + allocator(t, "jemalloc")} {
		rig.Alone(t, program).With(preload+behind).Run(t).Expect(t, 23, "definite 77 1 in lose_one")
	}
}

func TestProbingForSizedFreesIsUnchanged(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/free_sized.c")
	result := rig.Collect(t, program).Run(t)
	expectOnly(t, result, "definite 77 1 in lose_one")
	require.Equal(t, rig.Command{Argv: []string{program}}.Succeed(t).Stdout, result.Stdout)
}

func TestAPluginKeepsItsOwnOperators(t *testing.T) {
	t.Parallel()
	plugin := rig.Compile(t, "allocators/own_new.cc", asPlugin...)
	for _, mode := range []string{"now", "lazy"} {
		result := rig.Collect(t, opened(t, plugin, mode, "3")...).Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Empty(t, result.Report.Warnings)
		require.EqualValues(t, 60*result.Report.Leaks[0].Blocks, result.Report.Leaks[0].Bytes)
	}
}

func TestSpareBytesOfAnAllocatorBesideLibcs(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/spare_bytes.c", "-Wl,--no-as-needed", "-lc", mimalloc(t))
	rig.Collect(t, program).Run(t).Expect(t, 0)
}
