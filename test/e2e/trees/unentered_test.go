package trees

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestAStaticTestAmongDynamicOnesIsNotCalledClean(t *testing.T) {
	const source = "leaks/clean_program_using_libc.c"
	static, dynamic := rig.Compile(t, source, "-static"), rig.Compile(t, source)
	script := []string{"sh", "-c", `"$0" && "$1"`, static, dynamic}
	rig.EachWay(t, func(t *testing.T, way func(testing.TB, ...string) rig.Command) {
		result := way(t, script...).Run(t)
		require.Equal(t, model.Error, result.Report.Verdict)
		require.Contains(t, result.Stderr, "statically linked")
		skipped := way(t, script...).With("MEMTRACK_SKIP=" + static).Run(t)
		require.Equal(t, model.Clean, skipped.Report.Verdict, skipped.Stderr)
	})
	require.Equal(t, 125, rig.Collect(t, script...).Run(t).Status)
}
