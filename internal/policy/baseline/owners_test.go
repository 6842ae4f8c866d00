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
