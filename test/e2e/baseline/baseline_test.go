// Package baseline tests what a baseline makes of the owners of leaks, and of the places that --explain finds.
package baseline

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The sizes of the program's blocks.
const (
	window, crate, label, contents, manifest = 101, 102, 103, 104, 105

	oldTests = "never-closes closes abandons0 fills reads1"
)

// A gate is a baseline, and the compiler and flags of the runs that use it.
type gate struct {
	path, compiler string
	flags          []string
}

func newGate(t *testing.T, compiler, tests string, flags ...string) gate {
	t.Helper()
	g := gate{filepath.Join(rig.Directory(t), "leaks.baseline"), compiler, flags}
	result := g.collect(t, "--write-baseline", tests)
	require.Zero(t, result.Status, result.Stderr)
	return g
}

// collect takes the words that start with a dash for the compiler, and the others for the program.
func (g gate) collect(t *testing.T, flag, words string) rig.Result {
	t.Helper()
	compiler, tests := append(strings.Fields(g.compiler), "-g", "-fno-builtin"), []string{}
	for word := range strings.FieldsSeq(words) {
		if strings.HasPrefix(word, "-") {
			compiler = append(compiler, word)
		} else {
			tests = append(tests, word)
		}
	}
	program := rig.CompileWith(t, compiler[0], "baseline/depot.c", compiler[1:]...)
	return rig.Collect(t, slices.Concat(g.flags, []string{flag, g.path, program}, tests)...).Run(t)
}

// expect checks which blocks fail a run, and returns its text report.
func (g gate) expect(t *testing.T, words string, sizes ...uint64) string {
	t.Helper()
	result := g.collect(t, "--baseline", words)
	var failing []uint64
	for _, leak := range result.Report.Leaks {
		if leak.Gating {
			failing = append(failing, leak.Bytes/leak.Blocks)
		}
	}
	assert.ElementsMatch(t, sizes, failing, "%s %v: %s\n%s%s", g.compiler, g.flags, words, result.Stderr, rig.ReadFile(t, g.path))
	assert.Equal(t, 23*min(1, len(sizes)), result.Status)
	return result.Stderr
}

func eachBuild(t *testing.T, test func(t *testing.T, compiler string)) {
	t.Parallel()
	for _, compiler := range []string{"gcc -O0", "gcc -O2", "clang -O0", "clang -O2"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			test(t, compiler)
		})
	}
}

func TestTheSourceDecides(t *testing.T) {
	eachBuild(t, func(t *testing.T, compiler string) {
		g := newGate(t, "gcc -O0", oldTests)
		g.compiler = compiler
		assert.NotContains(t, g.expect(t, oldTests+" fills-too"), "not met")
		assert.Contains(t, g.expect(t, oldTests+" -DKEEPS_WINDOW", window), "a new route to a known site")
		// The source cannot say whether this is the old error path.
		assert.Contains(t, g.expect(t, oldTests+" reads-too1", manifest), "a new route to a known site")
	})
}

func TestABlockThatWasOnlyHeldMayNotBeLostByItself(t *testing.T) {
	t.Parallel()
	g := newGate(t, "gcc -O0", "abandons0")
	assert.Contains(t, g.expect(t, "abandons1", label), "is lost by itself")
	// The reverse loses the label as before, and the crate as well.
	newGate(t, "gcc -O0", "abandons1").expect(t, "abandons0", crate)
}

func TestEitherBlockOfACycleMayBeTheDefiniteOne(t *testing.T) {
	t.Parallel()
	g := newGate(t, "gcc -O0", "cycle0", "--baseline-counts")
	definite := func(test string) uint64 {
		leaks := g.collect(t, "--baseline", test).Report.Leaks
		return leaks[slices.IndexFunc(leaks, func(leak model.Leak) bool { return leak.Kind == model.Definite })].Bytes
	}
	require.NotEqual(t, definite("cycle0"), definite("cycle1"))
	assert.NotContains(t, g.expect(t, "cycle1"), "not met")
}

func TestThePlaceOfLossDecides(t *testing.T) {
	testenv.PtraceChild(t)
	testenv.Watchpoints(t)
	eachBuild(t, func(t *testing.T, compiler string) {
		g := newGate(t, "gcc -O0", oldTests, "--explain")
		require.Contains(t, rig.ReadFile(t, g.path), " lost out-of-scope in read_manifest test/c/baseline/depot.c copy=1/2 | return NULL;")
		g.compiler = compiler
		g.expect(t, oldTests+" fills-too reads-too1")
		g.expect(t, oldTests+" -DKEEPS_WINDOW", window)
		g.expect(t, oldTests+" reads-too2 -DKEEPS_MANIFEST", manifest)
		if strings.HasSuffix(compiler, "-O0") { // An optimiser may share one exit between the two returns.
			assert.Contains(t, g.expect(t, "reads2 -DKEEPS_MANIFEST", manifest), "is lost in another place")
		}
	})
}

func TestExplainMayBeOnEitherSideAlone(t *testing.T) {
	t.Parallel()
	testenv.PtraceChild(t)
	testenv.Watchpoints(t)
	explained, plain := newGate(t, "gcc -O0", oldTests, "--explain"), newGate(t, "gcc -O0", oldTests)
	explained.flags, plain.flags = plain.flags, explained.flags
	for _, g := range []gate{explained, plain} {
		g.expect(t, oldTests+" fills-too")
		g.expect(t, oldTests+" -DKEEPS_WINDOW", window)
	}
	// An update adds the places to the entries that are there, and one without --explain keeps them.
	want := rig.ReadFile(t, explained.path)
	for _, g := range []gate{explained, plain} {
		g.collect(t, "--write-baseline", oldTests)
		assert.Equal(t, want, rig.ReadFile(t, g.path))
	}
}
