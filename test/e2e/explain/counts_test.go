package explain

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/base/funcname"
	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// historyOf gives the member, the count that was left, and each change with the program's function that made it.
func historyOf(loss *model.Loss) (history []string) {
	r := loss.References
	if r == nil {
		return nil
	}
	history = []string{fmt.Sprint(r.Member, " is ", r.Left)}
	for _, c := range r.Changes {
		own := max(slices.IndexFunc(c.Stack, func(f model.Frame) bool { return f.Own }), 0)
		history = append(history, fmt.Sprint(c.From, ">", c.To, " ", funcname.Plain(c.Stack[own].Function)))
	}
	return history
}

func eachBuild(t *testing.T, compilers []string, source string, check func(t *testing.T, program string)) {
	t.Helper()
	for _, compiler := range compilers {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(compiler+level, func(t *testing.T) {
				t.Parallel()
				check(t, rig.CompileWith(t, compiler, "explain/"+source, level, "-g", "-pthread"))
			})
		}
	}
}

func TestACountedBlockHasItsHistory(t *testing.T) {
	borrowed := []string{"1>2 object_ref", "2>1 object_unref"}
	eachBuild(t, []string{"gcc", "clang"}, "counted.c", func(t *testing.T, program string) {
		for name, want := range map[string][]string{
			"extra":    slices.Concat([]string{"base.refcount is 1"}, slices.Repeat(borrowed, 4)),
			"busy":     {"base.refcount is 1"},
			"retained": {"count is 2", "0>1 bag_retain", "1>2 bag_retain"},
			"length":   nil,
			"threaded": {"refs is 1", "0>1 work"},
		} {
			t.Run(name, func(t *testing.T) {
				loss := lossOf(t, program, name)
				require.Equal(t, want, historyOf(loss))
				if name == "extra" {
					require.Equal(t, "keep", loss.References.Changes[6].Stack[1].Function)
				}
			})
		}
	})
}

func TestCountsWithNoWatchpointGetAnotherRun(t *testing.T) {
	testenv.Watchpoints(t)
	program := rig.CompileWith(t, "gcc", "explain/counted.c", "-O0", "-g", "-pthread")
	result := rig.Collect(t, "--explain", "--", program, "four").Run(t)
	require.Len(t, result.Report.Leaks, 4, result.Stderr)
	for _, leak := range result.Report.Leaks {
		require.True(t, leak.LostAt.IsPlaced(), result.Stderr)
		require.Equal(t, []string{
			"base.refcount is 1", "0>1 string_new", "1>2 object_ref", "2>1 object_unref", "1>2 object_ref", "2>1 object_unref",
		}, historyOf(leak.LostAt))
	}
}

func TestASharedPointerHasItsUseCount(t *testing.T) {
	eachBuild(t, []string{"g++", "clang++"}, "counted.cc", func(t *testing.T, program string) {
		require.Equal(t, []string{"use_count() is 1", "0>1 shared", "1>2 attach", "2>1 shared"},
			historyOf(lossOf(t, program, "shared")))
	})
}

func TestAGObjectHasItsCountWithoutDebugInformation(t *testing.T) {
	testenv.File(t, "libglib2.0-dev", "/usr/include/glib-2.0/glib-object.h")
	flags, err := exec.Command(testenv.Program(t, "pkg-config"), "--cflags", "--libs", "gobject-2.0").Output()
	require.NoError(t, err)
	program := rig.CompileWith(t, "gcc", "explain/counted_gobject.c", append(strings.Fields(string(flags)), "-g")...)
	history := historyOf(lossOf(t, program, "gobject"))
	require.NotEmpty(t, history)
	require.Equal(t, "ref_count is 1", history[0])
	require.Subset(t, history, []string{"1>2 keep", "2>1 gobject"})
}
