package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
)

// forest has old leaks whose fingerprints say too little: behind constructors, in a recursion and on an error path.
var forest = project{
	"tree.c": `#include <stdlib.h>
#define OUTLINE __attribute__((noinline))
volatile int work;
void *latest;

OUTLINE static void *pool_alloc(size_t size) {
    return malloc(size);
}
OUTLINE static void *leaf_make(size_t size) {
    return pool_alloc(size);
}
OUTLINE void *leaf_new(size_t size) {
    return leaf_make(size);
}

void branch(int depth);
OUTLINE void twig(int depth) {
    if (depth == 0)
        latest = leaf_new(1002);
    else
        branch(depth - 1);
    work++;
}
OUTLINE void branch(int depth) {
    twig(depth);
    work++;
}

OUTLINE int prune(int how) {
    char *scratch = leaf_new(1003);
    if (how == 1)
        return -1;
    work += scratch[0];
    free(scratch);
    return 0;
}

OUTLINE void drop_last(void) {
    leaf_new(1004);
}
`,
	"main.c": `#include <stddef.h>
void *leaf_new(size_t), branch(int), drop_last(void);
int prune(int);
extern volatile int work;
__attribute__((noinline)) static void plant(void) {
    leaf_new(1001);
    branch(2);
    prune(1);
    drop_last();
    work++;
}
int main(void) {
    plant();
    return 0;
}
`,
}

func TestBaselineComparesRoutes(t *testing.T) {
	testenv.Slow(t)
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	text := writeBaseline(t, path, forest.run(t, "app", "gcc -g"))
	calling := func(p project, body string) project {
		return p.edited(t, "main.c", "int main(void) {",
			"__attribute__((noinline)) static void grow(void) {\n"+body+"\nwork++; }\nint main(void) {\ngrow();")
	}
	secondExit := forest.edited(t, "tree.c", "    work += scratch", "    if (how == 2)\n        return -2;\n    work += scratch")
	renamed := forest.with("tree.c", strings.ReplaceAll(forest["tree.c"], "leaf_make", "leaf_build"))
	extracted := forest.edited(t, "tree.c", "OUTLINE void *leaf_new(size_t size) {\n    return leaf_make(size);\n",
		"void *leaf_new_with(size_t size, int flags) {\n    void *leaf = leaf_make(size);\n    work += flags;\n    return leaf;\n}\n"+
			"void *leaf_new(size_t size) {\n    return leaf_new_with(size, 0);\n")
	rewritten := forest.edited(t, "tree.c", "return leaf_make(size);", "return malloc(size);")

	for name, tc := range map[string]struct {
		project  project
		compiler string
		// want holds the leaks that fail, which are new routes to known sites unless a warning gives another reason.
		want  []uint64
		unmet int
	}{
		"tail calls":                          {project: forest, compiler: "gcc -g -O2"},
		"another compiler's tail calls":       {project: forest, compiler: "clang -g -O2"},
		"a deeper recursion":                  {project: forest.edited(t, "main.c", "branch(2)", "branch(9)")},
		"no recursion":                        {project: forest.edited(t, "main.c", "branch(2)", "branch(0)")},
		"a new test takes the old error path": {project: calling(forest, "prune(1);")},
		"a new test, and tail calls":          {project: calling(forest, "prune(1);\ndrop_last();"), compiler: "gcc -g -O2"},
		"an exit that no test takes":          {project: secondExit},
		"a renamed constructor":               {project: renamed},
		"an extracted constructor":            {project: extracted},
		"a rewritten constructor":             {project: rewritten},

		"a new caller drops a block":   {project: calling(forest, "leaf_new(1100);"), want: []uint64{1100}},
		"the same in a renamed world":  {project: calling(renamed, "leaf_new(1100);"), want: []uint64{1100}},
		"a new route to a global":      {project: calling(forest, "branch(1);"), want: []uint64{1002}},
		"a new test takes a new exit":  {project: calling(secondExit, "prune(2);"), want: []uint64{1003}},
		"the usual path stops freeing": {project: calling(forest.edited(t, "tree.c", "free(scratch);", ""), "prune(0);"), want: []uint64{1003}},
		"the same under an old test": {
			project: forest.edited(t, "tree.c", "free(scratch);", "").edited(t, "main.c", "prune(1);", "prune(1);\nprune(0);"), want: []uint64{1003, 1003},
		},
		"the leak moves to a new function": {project: calling(forest.edited(t, "main.c", "leaf_new(1001);", ""), "leaf_new(1001);"), want: []uint64{1001}, unmet: 1},
		"a new caller drops what was dropped inside": {
			project: calling(forest.edited(t, "tree.c", "void drop_last(void) {\n    leaf_new", "void *drop_last(void) {\n    return leaf_new"),
				"drop_last();"),
			want: []uint64{1004},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unjudged := tc.project.run(t, "app", cmp.Or(tc.compiler, "gcc -g"))
			fresh := func() *model.Run {
				return &model.Run{Processes: unjudged.Processes, Leaks: slices.Clone(unjudged.Leaks)}
			}
			run := judgedBy(t, Config{Baseline: path}, fresh())
			assert.Equal(t, tc.want, gating(run), "%s\n%s", describeLeaks(run), text)
			assert.Len(t, run.UnmetBaseline, tc.unmet)
			for _, leak := range run.Leaks {
				assert.Equal(t, leak.Gating && !strings.Contains(name, "renamed") && run.Warnings == nil, leak.NewRoute)
			}

			// An update lets the run pass, and a second one changes nothing.
			grown := filepath.Join(t.TempDir(), "grown")
			require.NoError(t, os.WriteFile(grown, []byte(text), 0o644))
			updated := writeBaseline(t, grown, fresh())
			assert.Empty(t, gating(judgedBy(t, Config{Baseline: grown, BaselineCounts: true}, fresh())), updated)
			assert.Equal(t, updated, writeBaseline(t, grown, fresh()))
			if tc.want == nil {
				assert.Equal(t, strings.Count(text, "\nleak "), strings.Count(updated, "\nleak "), updated)
			}
		})
	}
}

// At -O2 the innermost call of value is a jump, so that list seems to call the constructor.
func TestBaselineAllowsForATailCallInARecursion(t *testing.T) {
	testenv.Slow(t)
	parser := project{"a.c": `#include <stdlib.h>
volatile int work;
void *value(int);
__attribute__((noinline)) void *number(void) {
    void *block = malloc(1001);
    work++;
    return block;
}
__attribute__((noinline)) void *list(int depth) {
    void *item = value(depth - 1);
    work++;
    return item;
}
__attribute__((noinline)) void *value(int depth) {
    if (depth == 0)
        return number();
    void *nested = list(depth);
    work++;
    return nested;
}
int main(void) {
    value(3);
    return 0;
}
`}
	for _, builds := range [][2]string{{"gcc -g -O0", "gcc -g -O2"}, {"gcc -g -O2", "gcc -g -O0"}} {
		path := filepath.Join(t.TempDir(), "leaks.baseline")
		text := writeBaseline(t, path, parser.run(t, "app", builds[0]))
		run := judgedBy(t, Config{Baseline: path}, parser.run(t, "app", builds[1]))
		assert.Empty(t, gating(run), "%s\n%s", describeLeaks(run), text)
	}
}

func TestBaselineServesEveryBuild(t *testing.T) {
	testenv.Slow(t)
	regressed := forest.edited(t, "main.c", "    plant();", "    plant();\n    leaf_new(1100);")
	for _, writer := range []string{"gcc -g -O0", "gcc -g -O2", "clang -g -O2"} {
		t.Run(writer, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "leaks.baseline")
			text := writeBaseline(t, path, forest.run(t, "app", writer))
			for _, reader := range []string{"gcc -g -O0", "gcc -g -O2", "clang -g -O0"} {
				run := judgedBy(t, Config{Baseline: path, BaselineCounts: true}, regressed.run(t, "app", reader))
				assert.Equal(t, []uint64{1100}, gating(run), "%s\n%s\n%s", reader, describeLeaks(run), text)
				assert.Empty(t, run.UnmetBaseline, reader)
			}
		})
	}
}
