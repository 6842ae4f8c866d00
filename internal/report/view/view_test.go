package view

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv/sample"
)

func TestMain(m *testing.M) {
	sample.IgnoreCI()
	m.Run()
}

func stackText(full bool, stack ...model.Frame) string {
	return "\n" + strings.Join(Lines(Rows(stack, false, full), FindRepository(sample.Root), full), "\n")
}

func TestStackLayout(t *testing.T) {
	header := func(function string) model.Frame {
		return model.Frame{Function: function, File: "/usr/include/c++/vector", Line: 9, Module: "/app", Inlined: true}
	}
	vector := []model.Frame{
		sample.Hook("operator new(unsigned long)"), header("std::allocator<int>::allocate(unsigned long)"),
		header("std::vector<int, std::allocator<int> >::push_back(int const&)"), sample.Own("shop::load(int)", "shop.cc", 6),
	}
	require.Equal(t, `
    ... 3 library frames (operator new ... std::vector::push_back)
  > shop::load(int)  shop.cc:6`, stackText(false, vector...))
	require.Contains(t, stackText(true, vector...), "::push_back(int const&)  /usr/include/c++/vector:9 (inlined)")

	recursion := []model.Frame{sample.Hook("malloc"), sample.Own("leaf", "a.c", 1)}
	for range 50 {
		recursion = append(recursion, sample.Own("expr", "a.c", 2), sample.Own("term", "a.c", 3))
	}
	require.Equal(t, `
    malloc
  > leaf  a.c:1
    expr  a.c:2
    term  a.c:3
    ... 98 more frames of this recursion
    main  a.c:4`, stackText(false, append(recursion, sample.Own("main", "a.c", 4))...))
	require.Equal(t, 102, strings.Count(stackText(true, recursion...), "\n"))

	deep := []model.Frame{sample.Hook("malloc")}
	for i := range 40 {
		deep = append(deep, sample.Own("f", "a.c", i+1))
	}
	require.Contains(t, stackText(false, deep...), "a.c:12\n    ... 27 more frames\n    f  a.c:40")

	require.Equal(t, `
    malloc
  > ???  sort+0x77
    ???  0x7f00`, stackText(false, sample.Hook("malloc"), model.Frame{Module: "/usr/bin/sort", Address: 0x77}, model.Frame{Address: 0x7f00}))
}

func TestIntervalsAddAsIndependentErrors(t *testing.T) {
	var total Estimate
	total.Add(100, &model.Interval{Low: 70, High: 160})
	total.Add(100, &model.Interval{Low: 60, High: 180})
	require.Equal(t, &model.Interval{Low: 150, High: 300}, total.Interval())
}

func TestPathsAreRelativeToTheRepository(t *testing.T) {
	dir := t.TempDir()
	for _, file := range []string{"repo/.git/HEAD", "repo/sub/.git", "repo/sub/b.c", "repo/src/a.c", "repo/build/app", "plain/c.c"} {
		sample.WriteFile(t, filepath.Join(dir, file), "")
	}
	require.NoError(t, os.Symlink("repo", dir+"/link"))
	for name, tc := range map[string]struct{ cwd, variable, flag, file, want string }{
		"from a build directory":      {cwd: "repo/build", file: dir + "/repo/build/../src/a.c", want: "src/a.c"},
		"from outside":                {cwd: ".", file: dir + "/repo/src/a.c", want: "src/a.c"},
		"in a submodule":              {cwd: "repo", file: dir + "/repo/sub/b.c", want: "sub/b.c"},
		"built through a link":        {cwd: "repo", flag: ".", file: dir + "/link/src/a.c", want: "src/a.c"},
		"no repository":               {cwd: "plain", file: dir + "/plain/c.c", want: "c.c"},
		"a sibling with a like name":  {cwd: "repo", flag: ".", file: dir + "/repo2/a.c"},
		"GitHub's checkout":           {cwd: ".", variable: "GITHUB_WORKSPACE", file: dir + "/plain/c.c", want: "plain/c.c"},
		"GitLab's checkout":           {cwd: "plain", variable: "CI_PROJECT_DIR", file: dir + "/plain/c.c", want: "plain/c.c"},
		"a checkout in a directory":   {cwd: ".", variable: "GITHUB_WORKSPACE", file: dir + "/repo/sub/b.c", want: "sub/b.c"},
		"the flag beats the variable": {cwd: ".", variable: "CI_PROJECT_DIR", flag: "repo/src", file: dir + "/repo/src/a.c", want: "a.c"},
		"a mapped prefix":             {cwd: "repo", file: "./src/a.c", want: "src/a.c"},
		"mapped, built below the top": {cwd: "repo/build", file: "../src/a.c", want: "src/a.c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(filepath.Join(dir, tc.cwd))
			if tc.variable != "" {
				t.Setenv(tc.variable, dir)
			}
			require.Equal(t, tc.want, FindRepository(tc.flag).Relative(tc.file))
		})
	}
}
