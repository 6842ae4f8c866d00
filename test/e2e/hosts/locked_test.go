package hosts

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/hosts/stage"
	"memtrack/test/e2e/rig"
)

func TestMlockallWorksAsItDoesNatively(t *testing.T) {
	t.Parallel()
	if exec.Command("sh", "-c", "ulimit -l 8192").Run() != nil {
		testenv.Missing(t, "a hard limit of 8 MiB on locked memory")
	}
	locker := rig.Compile(t, "hosts/locker.c")
	for _, c := range []struct{ words, kibibytes, answer string }{
		{"current", "8192", "success"},
		{"future", "8192", "success"},
		{"current,future", "8192", "success"},
		{"current,onfault", "8192", "success"},
		{"current,future,onfault", "8192", "success"},
		{"current,future,confined", "8192", "success"},
		{"current,future,large", "8192", "Cannot allocate memory"},
		{"current,future", "0", "Operation not permitted"},
		{"onfault", "8192", "Invalid argument"},
	} {
		t.Run(c.words+" within "+c.kibibytes, func(t *testing.T) {
			run := func(t *testing.T, command rig.Command) rig.Result {
				return stage.Within(command, stage.After("ulimit -l "+c.kibibytes)...).Unprivileged().Run(t)
			}
			native := run(t, rig.Command{Argv: []string{locker, c.words}})
			require.Zero(t, native.Status, native.Stderr)
			require.True(t, strings.HasPrefix(native.Stdout, c.answer+"\n"), native.Stdout)
			rig.EachWay(t, func(t *testing.T, way stage.Way) {
				result := run(t, way(t, locker, c.words))
				require.Equal(t, native.Stdout, result.Stdout, result.Stderr)
				result.Expect(t, 23, append([]string{"definite 240 24 in lose_in_thread"}, tenantLeaks...)...)
				require.Empty(t, result.Report.Errors)
			})
		})
	}
}
