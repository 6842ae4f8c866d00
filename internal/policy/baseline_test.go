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

// shop has an old leak of each shape: dropped where it is made, through a wrapper, deep, and in a forgotten field.
var shop = project{
	"src/shop.c": `#include <stdlib.h>
#include <string.h>
struct cart { char *name; };
volatile int work;

__attribute__((noinline)) void *xmalloc(size_t n) {
    return malloc(n);
}

int load_config(const char *path) {
    char *text = malloc(1001);
    strcpy(text, path);
    return strlen(text);
}

void parse(int flag) {
    char *word = xmalloc(1002);
    word[0] = flag;
}

static void deepest(void) { malloc(1003); work++; }
static void deeper(void) { deepest(); work++; }
void deep(void) { deeper(); work++; }

struct cart *cart_new(void) {
    struct cart *cart = malloc(sizeof *cart);
    cart->name = malloc(1004);
    return cart;
}

void serve(void) {
    work++;
}
`,
	"src/shop.h": "#include <stdlib.h>\nvoid *xmalloc(size_t), parse(int), deep(void), serve(void);\n" +
		"int load_config(const char *);\nstruct cart *cart_new(void);\nextern volatile int work;\n",
	"tests/suite.c": `#include "../src/shop.h"
static void first(void) {
    load_config("a");
    parse(1);
    deep();
    free(cart_new());
    xmalloc(1005);
    work++;
}
int main(void) {
    first();
    serve();
    return 0;
}
`,
}

func writeBaseline(t *testing.T, path string, run *model.Run) string {
	t.Helper()
	p := newPolicy(t, Config{WriteBaseline: path})
	p.Judge(run, Run)
	require.Equal(t, model.Clean, run.Verdict)
	require.NoError(t, p.SaveBaseline(run))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestBaselineTellsNewLeaksFromOld(t *testing.T) {
	testenv.Slow(t)
	const lib, suite = "src/shop.c", "tests/suite.c"
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	text := writeBaseline(t, path, shop.run(t, "suite", "gcc -g"))
	moved := shop.with(lib, "\n\n/* Moved. */\n"+strings.ReplaceAll(shop[lib], ") {\n", ")\n{\n\twork++;\n")).with(suite, "\n"+shop[suite])
	newTest := func(body string) project {
		return moved.edited(t, suite, "int main(void) {", "static void second(void) {\n"+body+"\nwork++; }\nint main(void) {\nsecond();")
	}
	otherProgram := shop.with(suite, "").with("src/extra.c",
		"#include \"shop.h\"\nstatic void go(void) { parse(2); work++; }\nint main(void) { load_config(\"b\"); go(); return 0; }\n")
	const loadConfig = "int load_config(const char *path) {\n    char *text = malloc(1001);\n    strcpy(text, path);\n    return strlen(text);\n}\n"

	for name, tc := range map[string]struct {
		project           project
		program, compiler string
		counts            bool
		want              []uint64
		unmet             int
		warning           string
	}{
		"another checkout":        {project: shop, counts: true},
		"moved lines":             {project: moved, counts: true},
		"inlining, a tail call":   {project: moved, compiler: "gcc -g -O2", counts: true},
		"another compiler":        {project: moved, compiler: "clang -g -O2", counts: true},
		"no debug information":    {project: moved, compiler: "gcc"},
		"a renamed program":       {project: moved, program: "renamed", counts: true},
		"an edited statement":     {project: moved.edited(t, lib, "char *text = malloc(1001)", "char *text = (char *)malloc(1001)")},
		"a reformatted statement": {project: moved.edited(t, lib, "char *text = malloc(1001)", "char * text =\n\tmalloc( // Why.\n1001)")},
		"a function moved to another file": {project: shop.edited(t, lib, loadConfig, "").
			with("src/config.c", "#include <stdlib.h>\n#include <string.h>\n"+loadConfig)},
		"a new test reaches old leaks":     {project: newTest(`load_config("b"); parse(2); deep();`)},
		"a new caller reaches an old leak": {project: moved.edited(t, lib, "void serve(void)\n{", "void serve(void)\n{ parse(2);")},
		"a new program reaches old leaks":  {project: otherProgram, program: "extra", unmet: 3},
		"a fixed leak":                     {project: moved.edited(t, lib, "malloc(1003);", ""), unmet: 1},

		"a new function leaks": {project: moved.edited(t, lib, "void serve(void)\n{", "void serve(void)\n{ malloc(1100);"), want: []uint64{1100}},
		"a new line in an old function": {
			project: moved.edited(t, lib, "    char *text =", "    char *more = malloc(1100);\n    char *text ="), want: []uint64{1100},
		},
		"a new line through an old wrapper": {
			project: moved.edited(t, lib, "    word[0] =", "    xmalloc(1100);\n    word[0] ="), want: []uint64{1100},
		},
		"a new line through a tail call": {
			project: moved.edited(t, lib, "    word[0] =", "    xmalloc(1100);\n    word[0] ="), compiler: "gcc -g -O2", want: []uint64{1100},
		},
		"a new test forgets what a wrapper returns":     {project: newTest("xmalloc(1100);"), want: []uint64{1100}},
		"a new test forgets a field as an old one does": {project: newTest("free(cart_new());"), want: []uint64{1004}},
		"one line fixed and another leaking": {
			project: shop.edited(t, lib, "char *text = malloc(1001);", "if (!path) { char *text = malloc(1001); }\nchar *text = malloc(1100);").
				edited(t, lib, "if (!path) { ", "if (!path) {\n"),
			want: []uint64{1100}, unmet: 1,
		},
		"an edited line beside a new one": {
			project: moved.edited(t, lib, "char *text = malloc(1001);", "char *text = (char *)malloc(1001);\nmalloc(1100);"),
			want:    []uint64{1001, 1100}, warning: "in load_config leaks from more source lines",
		},
		"a new line without debug information": {
			project:  moved.edited(t, lib, "    char *text =", "    malloc(1100);\n    char *text ="),
			compiler: "gcc", want: []uint64{1001, 1100}, warning: "in load_config leaks from more source lines",
		},
		"more blocks": {project: moved.edited(t, suite, "    deep();", "for (int i = 0; i < 3; i++) deep();")},
		"more blocks, counted": {
			project: moved.edited(t, suite, "    deep();", "for (int i = 0; i < 3; i++) deep();"), counts: true,
			want: []uint64{1003}, warning: "in deepest leaks 3 blocks in suite, and the baseline has 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			unjudged := tc.project.run(t, cmp.Or(tc.program, "suite"), cmp.Or(tc.compiler, "gcc -g"))
			fresh := func() *model.Run {
				return &model.Run{Processes: unjudged.Processes, Leaks: slices.Clone(unjudged.Leaks)}
			}
			run := judgedBy(t, Config{Baseline: path, BaselineCounts: tc.counts}, fresh())
			assert.Equal(t, tc.want, gating(run), "%s\n%s", describeLeaks(run), text)
			assert.Len(t, run.UnmetBaseline, tc.unmet)
			assert.Equal(t, tc.warning != "", len(run.Warnings) > 0)
			assert.Contains(t, strings.Join(run.Warnings, "\n"), tc.warning)

			// Whatever a run adds to a baseline lets that run pass.
			grown := filepath.Join(t.TempDir(), "grown")
			require.NoError(t, os.WriteFile(grown, []byte(text), 0o644))
			writeBaseline(t, grown, fresh())
			assert.Empty(t, gating(judgedBy(t, Config{Baseline: grown, BaselineCounts: true}, fresh())))
		})
	}
	t.Run("moved lines leave the file as it is", func(t *testing.T) {
		t.Parallel()
		assert.Equal(t, text, writeBaseline(t, filepath.Join(t.TempDir(), "again"), moved.run(t, "suite", "gcc -g")))
	})
}

func TestBaselineWrittenWithOptimisationServesADebugBuild(t *testing.T) {
	testenv.Slow(t)
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	writeBaseline(t, path, shop.run(t, "suite", "gcc -g -O2"))
	run := judgedBy(t, Config{Baseline: path}, shop.run(t, "suite", "gcc -g -O0"))
	assert.Equal(t, model.Clean, run.Verdict)
	assert.Empty(t, run.UnmetBaseline)
}

func TestBaselineKeepsEachProgramsMainApart(t *testing.T) {
	testenv.Slow(t)
	leaky := func(size string) string {
		return "#include <stdlib.h>\nint main(void) {\n    malloc(" + size + ");\n    return 0;\n}\n"
	}
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	writeBaseline(t, path, project{"one/main.c": leaky("1001")}.run(t, "a", "gcc -g"))
	assert.Equal(t, []uint64{1001}, gating(judgedBy(t, Config{Baseline: path}, project{"b.c": leaky("1001")}.run(t, "b", "gcc -g"))))
	assert.Equal(t, []uint64{1002}, gating(judgedBy(t, Config{Baseline: path}, project{"two/main.c": leaky("1002")}.run(t, "b", "gcc -g"))))
	assert.Equal(t, []uint64{1001}, gating(judgedBy(t, Config{Baseline: path}, project{"two/main.c": leaky("1001")}.run(t, "b", "gcc"))))
}

func TestBaselineCountsCopiesOfAStatement(t *testing.T) {
	testenv.Slow(t)
	copies := func(count int) *model.Run {
		body := strings.Repeat("    malloc(++size);\n", count)
		return project{"a.c": "#include <stdlib.h>\nint main(void) {\n    int size = 1000;\n" + body + "}\n"}.run(t, "a", "gcc -g")
	}
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	// Two tests reach one copy each.
	for i := range 2 {
		run := copies(2)
		run.Leaks = slices.Delete(run.Leaks, i, i+1)
		writeBaseline(t, path, run)
	}
	assert.Empty(t, gating(judgedBy(t, Config{Baseline: path}, copies(2))))
	assert.Equal(t, []uint64{1003}, gating(judgedBy(t, Config{Baseline: path}, copies(3))))
}

func TestBaselineTakesOnlyWhatCouldFailTheRun(t *testing.T) {
	suppressed := leakOf(1, model.Definite, frames(app, "suppressed")...)
	suppressed.SuppressedBy = "known"
	run := &model.Run{
		Processes: []model.Process{root(app), child(2, 1, sortExe)},
		Leaks: []model.Leak{
			leakOf(1, model.Definite, frames(app, "lost")...), leakOf(1, model.Reachable, frames(app, "cached")...),
			leakOf(2, model.Definite, frames(sortExe, "foreign")...), suppressed,
		},
	}
	path := filepath.Join(t.TempDir(), "leaks.baseline")
	p := newPolicy(t, Config{WriteBaseline: path, Baseline: path, FailKinds: noKinds})
	p.Judge(run, Run)
	require.NoError(t, p.SaveBaseline(run))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(text), "\nleak "))
	assert.Contains(t, string(text), "at lost ")
}

func TestBadFilesAreRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(dir, "notes.txt")
	require.NoError(t, os.WriteFile(other, []byte("precious\n"), 0o644))
	for _, tc := range []struct {
		config Config
		want   string
	}{
		{Config{Baseline: dir + "/none"}, "create it with --write-baseline"},
		{Config{Baseline: other}, "notes.txt:1: this is not a baseline"},
		{Config{WriteBaseline: other}, "notes.txt:1: this is not a baseline"},
		{Config{WriteBaseline: dir + "/no/to"}, "create its directory"},
		{Config{WriteBaseline: "/dev/null"}, "not a regular file"},
		{Config{BaselineCounts: true}, "add --baseline FILE"},
		{Config{Suppressions: []string{dir}}, "is a directory"},
		{Config{Suppressions: []string{other}}, `notes.txt:1: "precious" starts no suppression`},
	} {
		_, err := New(tc.config)
		assert.ErrorContains(t, err, tc.want)
	}
}
