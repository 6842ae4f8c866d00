package trees

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

// failingPrograms returns the names of the programs that have gating leaks.
func failingPrograms(t *testing.T, result rig.Result) (names []string) {
	t.Helper()
	require.NotNil(t, result.Report, result.Stderr)
	for _, leak := range result.Report.Leaks {
		if leak.Gating {
			names = append(names, filepath.Base(result.Report.Processes[leak.Process-1].Exe))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func output(t *testing.T, name string, arguments ...string) string {
	t.Helper()
	text, err := exec.Command(name, arguments...).CombinedOutput()
	require.NoError(t, err, "%s", text)
	return strings.TrimSpace(string(text))
}

func TestMakeCheckFailsOnTheLeakingTestAlone(t *testing.T) {
	t.Parallel()
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		project := copyProject(t)
		result := way(t, "make", "-C", project, "-j2", "check", "CC=gcc").Run(t)
		result.Expect(t, 23, "definite 10 1 in text_copy")
		require.Equal(t, []string{"test_forgetful"}, failingPrograms(t, result))
		require.Empty(t, result.Report.Errors)
		require.Empty(t, result.Report.Warnings)
		require.FileExists(t, filepath.Join(project, "test_forgetful.passed"), "only the root's status changes")

		result = way(t, "make", "-C", copyProject(t), "-j2", "check", "CC=gcc", "TESTS=test_copy test_empty").Run(t)
		result.Expect(t, 0)
		require.Equal(t, model.Clean, result.Report.Verdict)
	})
}

func TestCompilerOutsideTheSystem(t *testing.T) {
	t.Parallel()
	// The driver finds the rest of the compiler by its own path, so the copy is told where that is.
	driver := filepath.Join(rig.Directory(t), "opt", "gcc")
	output(t, "install", "-D", testenv.Program(t, "gcc"), driver)
	compiler := "CC=" + driver + " -B" + filepath.Dir(output(t, "gcc", "-print-prog-name=cc1")) +
		" -B" + filepath.Dir(output(t, "gcc", "-print-libgcc-file-name"))
	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		check := func(setting func(project string) string) []string {
			project := copyProject(t)
			result := way(t, "make", "-C", project, "-j2", "check", compiler).With(setting(project)).Run(t)
			require.Equal(t, 23, result.Status, result.Stderr)
			return failingPrograms(t, result)
		}
		require.Equal(t, []string{"gcc", "test_forgetful"}, check(func(string) string { return "MEMTRACK_SKIP=" }))
		require.Equal(t, []string{"test_forgetful"}, check(func(string) string { return "MEMTRACK_SKIP=*/opt/*" }))
		require.Equal(t, []string{"test_forgetful"}, check(func(project string) string { return "MEMTRACK_ONLY=" + project + "/*" }))
	})
}

func TestPythonExtension(t *testing.T) {
	t.Parallel()
	python := testenv.File(t, "python3", "/usr/bin/python3")
	headers := output(t, python, "-c", "import sysconfig; print(sysconfig.get_path('include'))")
	testenv.File(t, "python3-dev", filepath.Join(headers, "Python.h"))
	module := rig.Compile(t, "trees/extension.c", "-shared", "-fPIC", "-I"+headers)
	require.NoError(t, os.Rename(module, module+".so"))
	const leak, script = "definite 123 1 in lose_in_extension", "import extension; extension.leak()"
	path := "PYTHONPATH=" + filepath.Dir(module)

	rig.EachWay(t, func(t *testing.T, way stage.Way) {
		require.Equal(t, []string{leak}, way(t, python, "-c", script).With(path).Run(t).Leaks(t))
		way(t, python, "-c", script).With(path, "MEMTRACK_ONLY=*/extension.so").Run(t).Expect(t, 23, leak)
		way(t, python, "-c", "import extension").With(path, "MEMTRACK_ONLY=*/extension.so").Run(t).Expect(t, 0)
		way(t, "sh", "-c", `"$@"; true`, "sh", python, "-c", script).With(path).Run(t).Expect(t, 23, leak)
	})
	leaf := rig.Compile(t, "trees/leaf.c")
	both := []string{"--", "sh", "-c", `"$0" leak; "$@"`, leaf, python, "-c", script}
	run := func(flags ...string) rig.Result { return rig.Collect(t, append(flags, both...)...).With(path).Run(t) }
	run().Expect(t, 23, leak, leafLeak)
	run("--skip", "*.so").Expect(t, 23, leafLeak)
	run("--only", "*.so", "--skip", "/usr/*", "--skip", "/lib*").Expect(t, 23, leak)
	run("--only", "/nowhere/*").Expect(t, 125)
}

func copyProject(t *testing.T) string {
	directory := rig.Directory(t)
	require.NoError(t, os.CopyFS(directory, os.DirFS(rig.Repository("test", "c", "trees", "project"))))
	return directory
}
