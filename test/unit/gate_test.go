package unit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/app/options"
	"memtrack/internal/policy"
)

// namedPaths returns a program in each directory that one of the two rules names, and in a directory beside it.
func namedPaths(t *testing.T) (paths []string) {
	for _, source := range []string{"../../internal/policy/system.go", filepath.Join(preload, "life_gate.c")} {
		text, err := os.ReadFile(source)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`"(/[\w./-]*\w)/?"`).FindAllStringSubmatch(string(text), -1) {
			paths = append(paths, match[1]+"/app", match[1]+"foo/app", "/work"+match[1]+"/app")
		}
	}
	require.Contains(t, paths, "/nix/store/app")
	return paths
}

// A root whose collector cannot start has to decide by itself whether it fails.
func TestTheCAndGoGatesAgree(t *testing.T) {
	program := filepath.Join(t.TempDir(), "gate")
	gcc(t, "-O1", "-o", program, "testdata/gate.c", filepath.Join(preload, "life_gate.c"))
	paths := namedPaths(t)
	directory, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(directory)
	for _, name := range []string{
		"build/app", "build/sub/tool", "builds/app", "env/conda-meta/history", "env/bin/make", "env/conda-bld/app",
		"env/src/app", "Cellar/jq/1.7/INSTALL_RECEIPT.json", "Cellar/jq/1.7/bin/jq", "Cellar/mine/1/app",
		"env/app", "env/build/app", "env/li/app", "env/plugins/app", "env/x86_64-conda-linux-gnu/bin/ld", "env/a/b-linux",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, nil, 0o644))
		paths = append(paths, filepath.Join(directory, name))
	}
	require.NoError(t, os.Symlink("build", "link"))

	for _, settings := range []string{
		"", "FAIL_ON=none", "FAIL_ON= None ", "FAIL_ON=all", "FAIL_ON=none,growth", "ERROR_EXITCODE=0", "ERROR_EXITCODE=10",
		"SAMPLE=1", "SAMPLE=1B", "SAMPLE=1K", "SAMPLE=16", "SAMPLE=16;FAIL_ON=definite", "SAMPLE=16;FAIL_ON=growth",
		"ONLY=*/app", "ONLY=build", "ONLY=link/", "ONLY=./build/app,env/bin", "ONLY=link/*/t??l", "ONLY=b*", "ONLY=/",
		"ONLY=/usr/*", "ONLY=/u[rs]r/*", "SKIP=*/sub/*", "SKIP=missing", "ONLY=.;SKIP=" + directory + "/link/app",
	} {
		command := exec.Command(program, paths...)
		command.Env = []string{}
		variables := map[string]string{}
		for setting := range strings.SplitSeq(settings, ";") {
			name, value, _ := strings.Cut("MEMTRACK_"+setting, "=")
			variables[name], command.Env = value, append(command.Env, name+"="+value)
		}
		loaded, err := options.Load(func(name string) string { return variables[name] }, nil)
		require.NoError(t, err)
		rules, err := policy.New(loaded.PolicyConfig())
		require.NoError(t, err)
		var wanted strings.Builder
		fmt.Fprintln(&wanted, "can fail:", rules.CanFail())
		for _, path := range paths {
			fmt.Fprintf(&wanted, "%s: %t\n", path, rules.OwnsModule(path))
		}
		output, err := command.Output()
		require.NoError(t, err)
		require.Equal(t, wanted.String(), string(output), settings)
	}
}
