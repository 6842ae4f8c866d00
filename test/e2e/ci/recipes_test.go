package ci

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

// recipes returns the code blocks under a heading of docs/ci.md.
func recipes(t *testing.T, heading string, count int) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(rig.ReadFile(t, rig.Repository("docs", "ci.md")), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, match := range regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	require.Len(t, blocks, count, "every recipe needs a test")
	return blocks
}

// project returns a copy of a small project with one leaking test, or skips the test if a build tool is missing.
func project(t *testing.T, programs ...string) string {
	t.Helper()
	for _, name := range programs {
		testenv.Program(t, name)
	}
	dir := rig.Directory(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS(rig.Repository("test", "c", "ci", "project"))))
	return dir
}

// shell runs a script, and returns all that it printed.
func shell(t *testing.T, dir string, status int, script string) string {
	t.Helper()
	result := requireStatus(t, status, in(dir, "/bin/sh", "-ec", script).Run(t))
	return result.Stdout + result.Stderr
}

const noLeaks = "memtrack-baseline 1\n"

func TestMakeRecipe(t *testing.T) {
	t.Parallel()
	dir, blocks := project(t), recipes(t, "Plain make", 2)
	shell(t, dir, 0, blocks[0])
	shell(t, dir, 0, blocks[1])
	write(t, dir, "leaks.baseline", noLeaks)
	require.Contains(t, shell(t, dir, 23, blocks[1]), "cart.c:5")
}

func TestCTestRecipes(t *testing.T) {
	t.Parallel()
	dir, blocks := project(t, "cmake", "ctest"), recipes(t, "CTest", 2)
	output := shell(t, dir, 16, blocks[0])
	require.Regexp(t, `1 tests failed out of 3(?s:.*)FAILED:\s+2 - leaky`, output)
	require.Regexp(t, `Memory checking results:\nMemory Leak - 1\n\s*Errors`, output)

	// CTest's own options show reachable blocks, and count each as a potential leak.
	output = shell(t, dir, 0, "cmake -B build -DMEMORYCHECK_COMMAND_OPTIONS= && ctest --test-dir build -T memcheck")
	require.Regexp(t, `Memory checking results:\nMemory Leak - 1\s*$`, output)

	write(t, dir, "leaks.baseline", noLeaks)
	require.Contains(t, shell(t, dir, 23, blocks[1]), "FAIL  1 ")
}

func TestMesonRecipes(t *testing.T) {
	t.Parallel()
	dir, blocks := project(t, "meson", "ninja"), recipes(t, "Meson", 2)
	require.Regexp(t, `leaky +FAIL(?s:.*)Ok: +2\s(?s:.*)\nFail: +1\s(?s:.*)Skipped: +1\s`, shell(t, dir, 1, blocks[0]))
	write(t, dir, "leaks.baseline", noLeaks)
	require.Contains(t, shell(t, dir, 23, blocks[1]), "leaky.c:6")
}

func TestAutomakeRecipes(t *testing.T) {
	t.Parallel()
	testenv.File(t, "autoconf-archive", "/usr/share/aclocal/ax_valgrind_check.m4")
	dir, blocks := project(t, "autoreconf", "automake", "libtoolize"), recipes(t, "Automake", 2)
	shell(t, dir, 0, "autoreconf -i")
	const results = `PASS: tidy\nFAIL: leaky\nSKIP: skipped\nPASS: script.sh\n`
	outcomes := func(output string) string {
		return strings.Join(regexp.MustCompile(`(?m)^[A-Z]+: \S+\n`).FindAllString(output, -1), "")
	}

	output := shell(t, dir, 2, blocks[1])
	require.Regexp(t, results, outcomes(output))
	require.Regexp(t, `(?m)^VALGRIND_ENABLED = yes$`, rig.ReadFile(t, dir, "Makefile"))
	require.Regexp(t, `(?m)^valgrind_enabled_tools = +memcheck$`, rig.ReadFile(t, dir, "Makefile"))

	require.Regexp(t, results, outcomes(shell(t, dir, 2, blocks[0])))
	require.Contains(t, rig.ReadFile(t, dir, "leaky"), "temporary wrapper script")
	require.Contains(t, rig.ReadFile(t, dir, "leaky.log"), "24 bytes in 1 blocks are definitely lost")
	require.NotContains(t, rig.ReadFile(t, dir, "tidy.log"), "==")
}

func TestGitLabRecipe(t *testing.T) {
	t.Parallel()
	dir := project(t)
	require.NoError(t, os.Mkdir(filepath.Join(dir, ".git"), 0o755))
	var jobs map[string]struct {
		Script    []string
		Artifacts struct{ Reports map[string]string }
	}
	require.NoError(t, yaml.Unmarshal([]byte(recipes(t, "GitLab", 1)[0]), &jobs))
	write(t, dir, "leaks.baseline", noLeaks)
	shell(t, dir, 23, strings.Join(jobs["leaks"].Script, "\n"))
	reports := jobs["leaks"].Artifacts.Reports
	require.Regexp(t, `"path": ?"leaky.c"`, rig.ReadFile(t, dir, reports["codequality"]))
	require.Contains(t, rig.ReadFile(t, dir, reports["junit"]), "<failure")
}

func TestGitHubRecipes(t *testing.T) {
	t.Parallel()
	dir, blocks := project(t), recipes(t, "GitHub Actions", 2)
	t.Run("the workflow passes actionlint", func(t *testing.T) {
		// With the action in place, its inputs are checked too.
		for _, folder := range []string{".git", ".github/workflows", "third_party/memtrack"} {
			require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
		}
		write(t, dir, "third_party/memtrack/action.yml", rig.ReadFile(t, rig.Repository("action.yml")))
		write(t, dir, ".github/workflows/leaks.yml", blocks[0])
		requireStatus(t, 0, in(dir, testenv.Program(t, "actionlint")).Run(t))
	})
	t.Run("the command annotates the line", func(t *testing.T) {
		write(t, dir, "leaks.baseline", noLeaks)
		require.Regexp(t, `(?m)^::error file=\S*leaky.c,line=6,`, shell(t, dir, 23, "make CFLAGS=-g\n"+blocks[1]))
	})
}

func TestShardsRecipe(t *testing.T) {
	t.Parallel()
	dir, blocks := project(t), recipes(t, "Shards", 2)
	write(t, dir, "leaks.baseline", noLeaks)
	for _, shard := range []string{"1", "2"} {
		shell(t, dir, 23, "make CFLAGS=-g; SHARD="+shard+"\n"+blocks[0])
	}
	require.Contains(t, shell(t, dir, 23, blocks[1]), "48 B in 2 blocks")
	require.Contains(t, rig.ReadFile(t, dir, "leaks.sarif"), "cart.c")
}

func TestOnlyANewLeakFails(t *testing.T) {
	t.Parallel()
	dir, source := project(t, "cmake", "ctest"), rig.ReadFile(t, rig.Repository("test/c/ci/old_leaks.c"))
	write(t, dir, "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nenable_testing()\n"+
		"add_executable(app app.c)\nadd_test(NAME app COMMAND app)\n")
	check := func(status int, source, flags string) string {
		write(t, dir, "app.c", source)
		return shell(t, dir, status, "cmake -B build -DCMAKE_BUILD_TYPE=Debug; cmake --build build --clean-first\n"+
			"collect run "+flags+" -- ctest --test-dir build")
	}
	check(0, source, "--write-baseline leaks.baseline")
	require.Equal(t, 3, strings.Count(rig.ReadFile(t, dir, "leaks.baseline"), "\nleak "))
	moved := "\n\n\n" + source
	check(0, moved, "--baseline leaks.baseline")
	check(23, strings.Replace(moved, "/* more */", `strcpy(malloc(48), getenv("PATH") ? "new" : "");`, 1),
		"--baseline leaks.baseline --report text=text --report sarif=sarif --report github=github")
	for format, line := range map[string]string{
		"text": `> greet +\S*app.c:(\d+)|> \w+ +\S*app.c`, "sarif": `(?s)"ruleId".*?"startLine": ?(\d+)`, "github": `::error file=\S*app.c,line=(\d+)`,
	} {
		matches := regexp.MustCompile(line).FindAllStringSubmatch(rig.ReadFile(t, dir, format), -1)
		require.Len(t, matches, 1, format)
		require.Equal(t, "17", matches[0][1], format)
	}
}
