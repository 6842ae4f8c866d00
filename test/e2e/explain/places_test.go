// Package explain tests where --explain says that a block's last pointer went.
package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// An expectation is what a comment in a program says of one of its cases. holder is empty if any name will do.
type expectation struct {
	name, how, holder string
	line              int
}

var marker = regexp.MustCompile(`// (\w+): (overwritten|holder-freed|out-of-scope|discarded) ?(.*)$`)

func expectationsOf(t *testing.T, source string) (found []expectation) {
	t.Helper()
	for i, line := range strings.Split(rig.ReadFile(t, rig.Repository("test", "c", source)), "\n") {
		if m := marker.FindStringSubmatch(line); m != nil {
			found = append(found, expectation{m[1], m[2], m[3], i + 1})
		}
	}
	require.NotEmpty(t, found)
	return found
}

// lossesOf runs a case, and returns the losses of its definite leaks.
func lossesOf(t *testing.T, program, name string) (losses []*model.Loss) {
	t.Helper()
	testenv.Watchpoints(t)
	result := rig.Collect(t, "--explain", "--", program, name).Run(t)
	require.NotNil(t, result.Report, result.Stderr)
	for _, leak := range result.Report.Leaks {
		if leak.Kind == model.Definite {
			require.NotNil(t, leak.LostAt, result.Stderr)
			losses = append(losses, leak.LostAt)
		}
	}
	return losses
}

// lossOf is for a case with one definite leak.
func lossOf(t *testing.T, program, name string) *model.Loss {
	t.Helper()
	losses := lossesOf(t, program, name)
	require.Len(t, losses, 1)
	return losses[0]
}

// placeOf returns the user's innermost frame.
func placeOf(t *testing.T, loss *model.Loss) model.Frame {
	t.Helper()
	own := slices.IndexFunc(loss.Stack, func(f model.Frame) bool { return f.Own })
	require.GreaterOrEqual(t, own, 0, "%+v", loss)
	return loss.Stack[own]
}

func (e expectation) check(t *testing.T, program string) {
	t.Helper()
	loss := lossOf(t, program, e.name)
	holder := loss.Holder
	if e.holder == "" {
		holder = ""
	}
	require.Equal(t, fmt.Sprint(e.how, " ", e.holder, " at ", e.line),
		fmt.Sprint(loss.How, " ", holder, " at ", placeOf(t, loss).Line), "%+v", loss)
}

func TestEachWayToLoseABlock(t *testing.T) {
	for _, source := range []string{
		"overwritten.c", "holder_freed.c", "out_of_scope.c", "discarded.c", "moves.c", "threads.c", "smart.cc",
	} {
		compilers := []string{"gcc", "clang"}
		if strings.HasSuffix(source, ".cc") {
			compilers = []string{"g++", "clang++"}
		}
		for _, compiler := range compilers {
			for _, level := range []string{"-O0", "-O2"} {
				t.Run(source+"/"+compiler+level, func(t *testing.T) {
					t.Parallel()
					program := rig.CompileWith(t, compiler, "explain/"+source, level, "-g", "-pthread")
					for _, e := range expectationsOf(t, "explain/"+source) {
						t.Run(e.name, func(t *testing.T) { e.check(t, program) })
					}
				})
			}
		}
	}
}

func TestAPointerThatMovesTooOftenGetsNoPlace(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	loss := lossOf(t, rig.Compile(t, "explain/moves.c"), "too_busy")
	const reason = "its pointer is copied or written too often to follow"
	require.Equal(t, &model.Loss{How: model.Unexplained, Reason: reason}, loss)
}

func TestCodeWithoutDebugInformationGetsItsFunction(t *testing.T) {
	for _, c := range []struct {
		source, name, function string
		how                    model.How
	}{
		{"overwritten.c", "member", "retitle", model.Overwritten},
		{"overwritten.c", "global", "global", model.Overwritten},
		{"holder_freed.c", "member", "message_free", model.HolderFreed},
		{"holder_freed.c", "moved_array", "moved_array", model.HolderFreed},
		{"out_of_scope.c", "early_return", "load", model.OutOfScope},
		{"out_of_scope.c", "parameter", "consume", model.OutOfScope},
		{"out_of_scope.c", "in_struct", "print", model.OutOfScope},
		{"out_of_scope.c", "long_jump", "fail", model.OutOfScope},
		{"discarded.c", "tested", "tested", model.Discarded},
	} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(c.source+"/"+c.name+level, func(t *testing.T) {
				t.Parallel()
				loss := lossOf(t, rig.CompileWith(t, "gcc", "explain/"+c.source, level), c.name)
				function, _, _ := strings.Cut(placeOf(t, loss).Function, ".")
				require.Equal(t, fmt.Sprint(c.how, " in ", c.function), fmt.Sprint(loss.How, " in ", function))
			})
		}
	}
}

func TestBlocksThatAreFollowedTogetherGetTheirOwnPlaces(t *testing.T) {
	testenv.Watchpoints(t)
	const source = "explain/several.c"
	var want []string
	for _, e := range expectationsOf(t, source) {
		want = append(want, fmt.Sprint(e.how, " at ", e.line))
		if e.how == string(model.HolderFreed) {
			want = append(want, want[len(want)-1])
		}
	}
	for _, level := range []string{"-O0", "-O2"} {
		var found []string
		for _, loss := range lossesOf(t, rig.CompileWith(t, "gcc", source, level, "-g"), "together") {
			found = append(found, fmt.Sprint(loss.How, " at ", placeOf(t, loss).Line))
		}
		require.ElementsMatch(t, want, found, level)
	}
}
