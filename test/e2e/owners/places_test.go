package owners

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

const leakOfMain = "definite 123 1 in main"

func TestAProjectInUsrSrcIsTheUsers(t *testing.T) {
	t.Parallel()
	testenv.File(t, "/usr/src", "/usr/src")
	project := filepath.Dir(rig.Compile(t, "owners/leak.c"))
	wrapper := append(stage.Unshare(t, "--mount"), stage.After("mount --bind "+project+" /usr/src")...)
	const script = "/usr/src/leak; true"
	stage.Within(rig.Collect(t, "sh", "-c", script), wrapper...).Run(t).Expect(t, 23, leakOfMain)

	standIn := []string{rig.Product("memtrack-valgrind"), "--leak-check=full", "--error-exitcode=1", "sh", "-c", script}
	result := stage.Within(rig.Command{Argv: standIn}, wrapper...).Run(t)
	require.Equal(t, 1, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, "123 bytes in 1 blocks are definitely lost")
}

func TestACondaEnvironmentIsTheSystems(t *testing.T) {
	t.Parallel()
	program, prefix := rig.Compile(t, "owners/leak.c"), rig.Directory(t)
	tool, built := install(t, program, prefix, "bin", "tool"), install(t, program, prefix, "build", "test")
	suite := func(other string, flags ...string) rig.Result {
		return rig.Collect(t, append(flags, "sh", "-c", `"$0" 0; "$1"; true`, program, other)...).Run(t)
	}
	suite(tool).Expect(t, 23, leakOfMain)

	require.NoError(t, os.Mkdir(filepath.Join(prefix, "conda-meta"), 0o755))
	result := suite(tool)
	result.Expect(t, 0)
	require.Contains(t, result.Stderr, "not yours: 123 B leaked by tool")
	suite(built).Expect(t, 23, leakOfMain)
	suite(tool, "--only", prefix).Expect(t, 23, leakOfMain)
	rig.Collect(t, tool).Run(t).Expect(t, 23, leakOfMain)
}
