package hosts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// glibFlags returns what pkg-config prints for these arguments.
func glibFlags(t *testing.T, arguments ...string) []string {
	testenv.File(t, "libglib2.0-dev", "/usr/include/glib-2.0/gio/gio.h")
	argv := append([]string{testenv.Program(t, "pkg-config"), "--cflags"}, arguments...)
	return strings.Fields(rig.Command{Argv: argv}.Succeed(t).Stdout)
}

// hasSlicePool reports whether the installed GLib is older than 2.76.
func hasSlicePool(t *testing.T) bool {
	argv := []string{testenv.Program(t, "pkg-config"), "--atleast-version=2.76", "glib-2.0"}
	return rig.Command{Argv: argv}.Run(t).Status != 0
}

var sliceLeaks = []string{"definite 2400 100 in lose_objects", "definite 40 1 in lose_slice"}

func TestLostSlicesAreFound(t *testing.T) {
	t.Parallel()
	flags := glibFlags(t, "--libs", "gio-2.0")
	program := rig.Compile(t, "allocators/slices.c", flags...)
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		for _, argv := range [][]string{{program, "lose"}, {"sh", "-c", program + " lose; true"}} {
			result := way(t, argv...).Run(t)
			expectOnly(t, result, sliceLeaks...)
			require.Equal(t, "unset\nunset\nunset\n", result.Stdout)
		}
	})
	plugin := rig.Compile(t, "allocators/slices.c", append(flags, asPlugin...)...)
	for _, mode := range []string{"now", "deep"} {
		expectOnly(t, rig.Collect(t, opened(t, plugin, mode)...).Run(t), sliceLeaks...)
	}
}

func TestLostSlicesOfAStaticGLibAreFound(t *testing.T) {
	t.Parallel()
	archive := testenv.File(t, "libglib2.0-dev", "/usr/lib/x86_64-linux-gnu/libglib-2.0.a")
	flags := append([]string{archive, "-Wl,--as-needed"}, glibFlags(t, "--static", "--libs", "glib-2.0")...)
	program := rig.Compile(t, "allocators/static_slices.c", flags...)
	result := rig.Collect(t, program).Run(t)
	require.Equal(t, 23, result.Status, result.Stderr)
	require.EqualValues(t, 40, result.Report.Leaks[0].Bytes)
	require.Equal(t, "unset\n", result.Stdout)
}

func TestACleanGLibProgramIsClean(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/slices.c", glibFlags(t, "--libs", "gio-2.0")...)
	argv := []string{rig.Product("memtrack-valgrind"), "--leak-check=full", "--error-exitcode=1", program}
	rig.Command{Argv: argv}.Succeed(t)
	result := rig.Command{Argv: append(argv, "lose")}.Run(t)
	require.Equal(t, 1, result.Status)
	require.Contains(t, result.Stderr, "definitely lost: 2,440 bytes in 101 blocks")
}

func TestOnlyGLibsOwnQuarkTablesAreSuppressed(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/quarks.c", glibFlags(t, "--libs", "glib-2.0")...)
	result := rig.Collect(t, program).Run(t)
	var counted []string
	var suppressed uint64
	for _, leak := range result.Report.Leaks {
		if leak.SuppressedBy == "" {
			counted = append(counted, rig.OwnFunction(leak.Stack))
		} else {
			suppressed += leak.Blocks
		}
	}
	require.ElementsMatch(t, []string{"lose_buffer", "lose_string"}, counted)
	// Later versions tell LeakSanitizer's interface to ignore the tables.
	if hasSlicePool(t) {
		require.EqualValues(t, 3, suppressed)
		argv := []string{rig.Product("memtrack-valgrind"), "--default-suppressions=no", program}
		require.Contains(t, rig.Command{Argv: argv}.Succeed(t).Stderr, "definitely lost: 131,072 bytes in 5 blocks")
	}
}

func TestTheUsersSliceFlagsStillWork(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/slices.c", glibFlags(t, "--libs", "gio-2.0")...)
	result := rig.Collect(t, program, "lose").With("G_SLICE=always-malloc").Run(t)
	expectOnly(t, result, sliceLeaks...)
	require.Equal(t, strings.Repeat("always-malloc\n", 3), result.Stdout)
	if hasSlicePool(t) {
		const debugging = "G_SLICE=debug-blocks"
		require.Contains(t, rig.Collect(t, program, "misuse").With(debugging).Run(t).Stderr, "GSlice: MemChecker")
		require.Contains(t, rig.Collect(t, program).With(debugging).Succeed(t).Stderr, "take debug-blocks out of G_SLICE")
	}
}

func TestSlicesAreSampledUnlessTheUserSetsTheirFlags(t *testing.T) {
	t.Parallel()
	program := rig.Compile(t, "allocators/slices.c", glibFlags(t, "--libs", "gio-2.0")...)
	objects := func(variables ...string) (blocks uint64) {
		for _, leak := range rig.Collect(t, "--sample", "2", program, "lose").With(variables...).Succeed(t).Report.Leaks {
			if rig.Unqualified(rig.OwnFunction(leak.Stack)) == "lose_objects" {
				blocks += leak.Blocks
			}
		}
		return blocks
	}
	require.InDelta(t, 100, objects(), 10)
	require.Equal(t, hasSlicePool(t), objects("G_SLICE=") < 50)
}

func TestAPoolGetsOneHint(t *testing.T) {
	t.Parallel()
	python := testenv.File(t, "python3", "/usr/bin/python3")
	plugin := rig.Compile(t, "allocators/python_pool.c", "-shared", "-fPIC")
	loads := python + ` -c 'import ctypes; ctypes.PyDLL("` + plugin + `").run()'`

	result := rig.Collect(t, "sh", "-c", loads+"; "+loads).Succeed(t)
	require.Equal(t, model.Clean, result.Report.Verdict)
	require.Len(t, result.Report.Warnings, 1)
	require.Equal(t, 1, strings.Count(result.Stderr, "set PYTHONMALLOC=malloc"))

	t.Run("following it finds the leak", func(t *testing.T) {
		result := rig.Collect(t, "sh", "-c", loads).With("PYTHONMALLOC=malloc").Run(t)
		require.Equal(t, 23, result.Status, result.Stderr)
		require.Contains(t, result.Stderr, "lose_in_pool")
		require.Empty(t, result.Report.Warnings)
	})
	t.Run("not for a test driver", func(t *testing.T) {
		program := rig.Compile(t, "allocators/free_sized.c")
		result := rig.Collect(t, python, "-c", "import subprocess, sys; subprocess.run(sys.argv[1])", program).Run(t)
		expectOnly(t, result, "definite 77 1 in lose_one")
	})
	t.Run("in the stand-in's log, unless that is quiet", func(t *testing.T) {
		for option, hints := range map[string]int{"--leak-check=full": 1, "-q": 0} {
			argv := []string{rig.Product("memtrack-valgrind"), option, "sh", "-c", loads + "; " + loads}
			log := rig.Command{Argv: argv}.Succeed(t).Stderr
			require.Equal(t, hints, strings.Count(log, "set PYTHONMALLOC=malloc"), log)
		}
	})
	t.Run("the library alone stays silent", func(t *testing.T) {
		result := rig.Alone(t, "sh", "-c", loads).Succeed(t)
		require.Empty(t, result.Stderr)
		require.Len(t, result.Report.Warnings, 1)
	})
}

func TestPHPsPoolGetsAHint(t *testing.T) {
	t.Parallel()
	argv := []string{"--only", "*", "--fail-on", "none", testenv.Program(t, "php"), "-n", "-r", "echo 1;"}
	require.Equal(t, 1, strings.Count(rig.Collect(t, argv...).Succeed(t).Stderr, "set USE_ZEND_ALLOC=0"))
	require.Empty(t, rig.Collect(t, argv...).With("USE_ZEND_ALLOC=0").Succeed(t).Report.Warnings)
}
