// Package hosts tests memtrack under other allocators, languages, privileges, namespaces, limits and a debugger.
package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var allocators = map[string]struct{ provider, file string }{
	"jemalloc": {"libjemalloc2", "libjemalloc.so.2"},
	"tcmalloc": {"libtcmalloc-minimal4", "libtcmalloc_minimal.so.4"},
	"mimalloc": {"libmimalloc2.0", "libmimalloc.so.2"},
}

func allocator(t *testing.T, name string) string {
	a := allocators[name]
	return testenv.File(t, a.provider, "/usr/lib/x86_64-linux-gnu/"+a.file, "/usr/lib64/"+a.file, "/usr/lib/"+a.file)
}

// underAllocator runs a program under `collect run` and with the library alone, first with an allocator linked and
// then with it preloaded.
func underAllocator(t *testing.T, name, source string, flags []string, check func(*testing.T, rig.Result)) {
	library := allocator(t, name)
	linked, plain := rig.Compile(t, source, slices.Concat(flags, []string{"-Wl,--no-as-needed", library})...), rig.Compile(t, source, flags...)
	t.Run("linked", func(t *testing.T) {
		rig.EachWay(t, func(t *testing.T, way stage.Way) { check(t, way(t, linked).Run(t)) })
	})
	t.Run("preloaded", func(t *testing.T) {
		rig.EachWay(t, func(t *testing.T, way stage.Way) {
			check(t, way(t, plain).With("LD_PRELOAD="+rig.Library()+":"+library).Run(t))
		})
	})
}

func header(t *testing.T, source, key string) (values []string) {
	text, err := os.ReadFile(rig.Repository("test", "c", source))
	require.NoError(t, err)
	for _, match := range regexp.MustCompile(`(?m)^// `+key+`: *(.*?) *$`).FindAllSubmatch(text, -1) {
		values = append(values, string(match[1]))
	}
	return values
}

func TestTheEndOfAStreamsBufferHoldsNoBlock(t *testing.T) {
	for name := range allocators {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			underAllocator(t, name, "hosts/stream_ends.c", nil, func(t *testing.T, result rig.Result) {
				result.Expect(t, 23, result.Stdout)
			})
		})
	}
}

func TestAllocators(t *testing.T) {
	sources := []string{
		"malloc_and_calloc.c", "aligned_allocators.c", "realloc_grow_and_shrink.c", "lost_list_and_tree.c", "huge_blocks.c",
		"pointer_in_freed_block.c", "stale_pointer_in_recycled_block.c", "root_anonymous_mapping.c", "fork_after_leak.c",
		"threads_free_for_each_other.c", "clean_program_using_libc.c", "cxx_new_and_delete_forms.cc", "cxx_aligned_new.cc",
	}
	for name := range allocators {
		for _, source := range sources {
			t.Run(name+"/"+source, func(t *testing.T) {
				t.Parallel()
				source := "leaks/" + source
				leaks, status := header(t, source, "expect"), 23
				if leaks[0] == "none" {
					leaks, status = nil, 0
				}
				flags := strings.Fields(strings.Join(header(t, source, "cflags"), " "))
				underAllocator(t, name, source, flags, func(t *testing.T, result rig.Result) {
					result.Expect(t, status, leaks...)
					require.Empty(t, result.Report.Warnings)
				})
			})
		}
	}
}

func TestMallocx(t *testing.T) {
	underAllocator(t, "jemalloc", "hosts/mallocx.c", nil, func(t *testing.T, result rig.Result) {
		result.Expect(t, 23, "definite 300 1 in lose_mallocx", "definite 5000 1 in lose_rallocx")
	})
}

func TestAllocatorPreloadedFirstIsNotClean(t *testing.T) {
	result := rig.Alone(t, rig.Compile(t, "trees/leaf.c")).With("LD_PRELOAD=" + allocator(t, "jemalloc") + ":" + rig.Library()).Run(t)
	result.Expect(t, 125)
	require.Equal(t, model.Error, result.Report.Verdict)
	require.Contains(t, result.Stderr, "put libmemtrack.so first")
}

func TestReplacedOperatorNew(t *testing.T) {
	check := func(t *testing.T, result rig.Result) {
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Len(t, result.Report.Leaks, 1)
		require.EqualValues(t, 44, result.Report.Leaks[0].Bytes)
		require.Contains(t, functions(result.Report.Leaks[0]), "lose_array")
	}
	program := rig.Compile(t, "hosts/replaced_new.cc")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, program).Run(t)
		check(t, result)
		require.Equal(t, "3 2\n", result.Stdout)
	})
	for name := range allocators {
		t.Run(name, func(t *testing.T) { underAllocator(t, name, "hosts/replaced_new.cc", nil, check) })
	}
}

func functions(leak model.Leak) (names []string) {
	for _, frame := range leak.Stack {
		names = append(names, rig.Unqualified(frame.Function))
	}
	return names
}

func TestRust(t *testing.T) {
	t.Parallel()
	program := rig.CompileWith(t, "rustc", "hosts/forget.rs", "-g")
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		result := way(t, program).Run(t)
		result.Expect(t, 23, "definite 321 1 in forget_box")
		require.Equal(t, "ok\n", result.Stdout)
	})
}

func TestCgo(t *testing.T) {
	t.Parallel()
	program := filepath.Join(rig.Directory(t), "cgo")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program, rig.Repository("test", "c", "hosts", "testdata", "cgo.go"))
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	messages, err := build.CombinedOutput()
	require.NoError(t, err, "%s", messages)
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		for status, argv := range map[int][]string{23: {program}, 3: {program, "exit"}} {
			result := way(t, argv...).Run(t)
			result.Expect(t, status, "definite 432 1 in lose_in_c")
			require.Equal(t, "ok\n", result.Stdout)
		}
	})
}
