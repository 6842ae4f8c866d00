package owners

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/policy/suppress"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func isSuppressedBy(name string) func(model.Leak) bool {
	return func(leak model.Leak) bool { return leak.SuppressedBy == name }
}

func TestFailOnReachableLeavesOutWhatTheStandardLibrariesKeep(t *testing.T) {
	t.Parallel()
	for source, keeps := range map[string]string{
		"owners/libc_keeps.c": "malloc strdup asprintf realpath fopen opendir regcomp getaddrinfo iconv_open newlocale " +
			"open_memstream",
		"owners/cxx_keeps.cc": "new string",
	} {
		program := rig.Compile(t, source, "-ldl")
		result := rig.Collect(t, "--fail-on", "reachable", "--show", "all", program).Succeed(t)
		require.True(t, slices.ContainsFunc(result.Report.Leaks, isSuppressedBy(model.KeptByRuntime)))
		require.Regexp(t, `PASS  no leaks  (?s).*not counted: .* \(kept by the standard library\)`, result.Stderr)
		for kept := range strings.FieldsSeq(keeps) {
			t.Run(kept, func(t *testing.T) {
				result := rig.Collect(t, "--fail-on", "reachable", program, kept).Run(t)
				require.Equal(t, 23, result.Status, result.Stderr)
			})
		}
	}
}

func TestUnknownModuleMatchesAnUnloadedOne(t *testing.T) {
	t.Parallel()
	host, plugin := rig.Compile(t, "owners/unloading.c", "-ldl"), compileModule(t, "owners/unloading.c", "-DPLUGIN")
	file := rig.WriteFile(t, filepath.Join(rig.Directory(t), "lsan.supp"), "leak:<unknown module>\n", 0o644)
	const leak = "definite 350 1 in start"
	rig.Collect(t, "--suppressions", file, host, plugin, "unload").Run(t).Expect(t, 0, leak)
	rig.Collect(t, "--suppressions", file, host, plugin).Run(t).Expect(t, 23, leak)
	rig.Collect(t, host, plugin, "unload").Run(t).Expect(t, 23, leak)
}

func TestFontconfig(t *testing.T) {
	t.Parallel()
	testenv.File(t, "libfontconfig-dev", "/usr/include/fontconfig/fontconfig.h")
	program := rig.Compile(t, "owners/fonts.c", "-lfontconfig")
	result := rig.Collect(t, program).Succeed(t)
	require.True(t, slices.ContainsFunc(result.Report.Leaks, isSuppressedBy(suppress.Fontconfig)))
	require.Regexp(t, `not counted: .* \(held by fontconfig\)`, result.Stderr)
	for _, lost := range []string{"pattern", "characters", "objects", "string", "name"} {
		t.Run(lost, func(t *testing.T) { requireFailsIn(t, rig.Collect(t, program, lost).Run(t), "lose") })
	}
	for defaults, status := range map[string]int{"yes": 0, "no": 1} {
		argv := []string{rig.Product("memtrack-valgrind"), "--leak-check=full", "--error-exitcode=1"}
		result := rig.Command{Argv: append(argv, "--default-suppressions="+defaults, program)}.Run(t)
		require.Equal(t, status, result.Status, result.Stderr)
	}
}
