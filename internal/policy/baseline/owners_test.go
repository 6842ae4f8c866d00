package baseline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
)

func TestAKnownOwnerMayHoldBlocksFromRewrittenCode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "box.c")
	source := func(fill string) {
		text := "void " + fill + "(struct box *b) {\nb->" + fill + " = malloc(1);\n}\n" +
			"void lose(void) {\nstruct box *b = malloc(8);\n" + fill + "(b);\n}\nvoid other(void) {\nmalloc(8);\n}\n"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
	leaks := func(owner model.Frame, fill string, blocks uint64) []Leak {
		holder, held := leak(model.Definite, 1, owner), leak(model.Indirect, blocks, call(fill, path, 2), call("pack", "/gone/p.c", 1))
		holder.HolderID, held.LostWith = 1, []model.Portion{{HolderID: 1, Blocks: blocks}}
		return []Leak{holder, held}
	}
	known, unknown := call("lose", path, 5), call("other", path, 9)
	var b Baseline
	source("label")
	b.Add(leaks(known, "label", 2), "")
	source("tag")
	assert.Equal(t, []bool{true, true}, b.Compare(leaks(known, "tag", 2), false, "").Known)
	assert.Equal(t, []bool{true, false}, b.Compare(leaks(known, "tag", 3), false, "").Known)
	assert.Equal(t, []bool{false, false}, b.Compare(leaks(unknown, "tag", 2), false, "").Known)

	// A new test reaches the old leak, and its blocks do not count against the old test's.
	from := func(test string, id int, fill string) []Leak {
		both := leaks(known, fill, 2)
		for _, l := range both {
			l.Stack = append(l.Stack, call(test, "/gone/t.c", 1))
		}
		both[0].HolderID, both[1].LostWith[0].HolderID = id, id
		return both
	}
	b = Baseline{}
	source("label")
	b.Add(from("test_old", 1, "label"), "")
	source("tag")
	assert.NotContains(t, b.Compare(append(from("test_old", 1, "tag"), from("test_new", 2, "tag")...), false, "").Known, false)
}

// ring returns a lost cycle of an axle and a wheel, which a function drops and a test calls.
func ring(path, test string, dropsAt int, wheelFirst bool) []Leak {
	dropper, caller := call("spin", path, dropsAt), call(test, "/gone/t.c", 1)
	axle := leak(model.Definite, 1, call("axle_new", path, 2), dropper, caller)
	wheel := leak(model.Indirect, 1, call("wheel_new", path, 5), call("spin", path, 9), caller)
	owner, held := axle, wheel
	if wheelFirst {
		owner, held = wheel, axle
	}
	owner.Kind, owner.HolderID = model.Definite, 1
	held.Kind, held.LostWith = model.Indirect, []model.Portion{{HolderID: 1, Blocks: 1}}
	return []Leak{axle, wheel}
}

func TestANewTestMayLoseAnOldCycleTheOtherWayRound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ring.c")
	const source = "void *axle_new(void) {\nreturn malloc(8);\n}\nvoid wheel_new(void) {\nlatest = malloc(9);\n}\n" +
		"void spin(void) {\nvoid *axle = axle_new();\nwheel_new();\nvoid *spare = axle_new();\n}\n"
	require.NoError(t, os.WriteFile(path, []byte(source), 0o644))
	var b Baseline
	b.Add(ring(path, "test_old", 8, false), "")
	assert.Equal(t, []bool{true, true}, b.Compare(ring(path, "test_new", 8, true), false, "").Known)
	assert.Contains(t, b.Compare(ring(path, "test_new", 10, true), false, "").Known, false)
}

func TestABlockThatIsOnlySometimesHeldCanBeAccepted(t *testing.T) {
	as := func(kind model.Kind) []Leak { return []Leak{leak(kind, 1, call("load", "/gone/a.c", 1))} }
	var b Baseline
	b.Add(as(model.Indirect), "")
	assert.False(t, b.Compare(as(model.Definite), false, "").Known[0])
	b.Add(as(model.Definite), "")
	for _, kind := range []model.Kind{model.Definite, model.Indirect} {
		assert.True(t, b.Compare(as(kind), true, "").Known[0], kind)
	}
}

func TestFrameworksAndRecursionAreNoPartOfARoute(t *testing.T) {
	through := func(names ...string) []Leak {
		var stack []model.Frame
		for _, name := range names {
			frame := call(name, "/gone/a.cc", 1)
			frame.LinkageName = "_Zexternal"
			stack = append(stack, frame)
		}
		return []Leak{leak(model.Definite, 1, stack...)}
	}
	var b Baseline
	b.Add(through("make", "value", "array", "value", "TestBody", "testing::Test::Run", "main"), "")
	assert.Equal(t, []string{"make", "value", "TestBody", "main"}, functions(b.entries[0].places))
	assert.True(t, b.Compare(through("make", "value", "TestBody", "testing::internal::Handle", "main"), true, "").Known[0])
	assert.False(t, b.Compare(through("make", "value", "helper", "TestBody", "main"), true, "").Known[0])
}
