package cli

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestCMakeProjectFailsOnlyOnANewLeak(t *testing.T) {
	t.Parallel()
	cmake, ctest := testenv.Program(t, "cmake"), testenv.Program(t, "ctest")
	original := rig.ReadFile(t, "testdata/shop/src/shop.c")
	// Each change is built in a new checkout, as each run of CI would.
	checkOut := func(source, buildType string) string {
		directory := rig.Directory(t)
		require.NoError(t, os.CopyFS(directory, os.DirFS("testdata/shop")))
		rig.WriteFile(t, directory+"/src/shop.c", source, 0o644)
		rig.Command{Dir: directory, Argv: []string{cmake, "-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=" + buildType}}.Succeed(t)
		rig.Command{Dir: directory, Argv: []string{cmake, "--build", "build"}}.Succeed(t)
		return directory
	}
	check := func(directory string, flags ...string) rig.Result {
		return rig.Collect(t, append(flags, "--", ctest, "--test-dir", "build", "-j2")...).In(directory).Run(t)
	}
	old := []string{"definite 4 1 in load_prices", "definite 64 1 in add_to_cart", "definite 80 1 in print_receipt"}
	baseline := rig.Directory(t) + "/leaks.baseline"

	first := checkOut(original, "Debug")
	check(first).Expect(t, 23, old...)
	check(first, "--write-baseline", baseline).Expect(t, 0, old...)
	require.Len(t, linesWith(rig.ReadFile(t, baseline), "leak "), 3)
	check(first, "--baseline", baseline).Expect(t, 0, old...)

	moved := "/* A new comment\n   of two lines. */\n" + strings.ReplaceAll(original, ") {\n", ")\n{\n\n")
	result := check(checkOut(moved, "RelWithDebInfo"), "--baseline", baseline, "--report", "github")
	result.Expect(t, 0, old...)
	require.Contains(t, result.Stderr, "no new leaks")
	require.Empty(t, linesWith(result.Stdout, "::"))

	// The new leak goes into a function that leaks already, so the baseline knows its fingerprint.
	before, rest, found := strings.Cut(moved, "    return puts(label)")
	require.True(t, found)
	line := strings.Count(before, "\n") + 1
	last := checkOut(before+"    puts(strdup(item));\n    return puts(label)"+rest, "Debug")
	result = check(last, "--baseline", baseline, "--report", "sarif=leaks.sarif", "--report", "github")
	require.Equal(t, 23, result.Status, result.Stderr)
	require.Contains(t, result.Stdout, "100% tests passed")
	require.Contains(t, result.Stderr, "1 new leak, 4 B in 1 block")
	require.Equal(t, []string{fmt.Sprint("src/shop.c:", line)}, regexp.MustCompile(`src/shop\.c:\d+`).FindAllString(result.Stderr, -1))
	require.Equal(t, []place{{"src/shop.c", line}}, sarifPlaces(t, rig.ReadFile(t, last, "leaks.sarif")))
	annotations := linesWith(result.Stdout, "::")
	require.Len(t, annotations, 1)
	require.Contains(t, annotations[0], fmt.Sprintf("::error file=src/shop.c,line=%d,", line))
}
