package ends

import (
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestAStuckRunHasOneHangWhereItIsStuck(t *testing.T) {
	program := rig.Compile(t, "ends/hangs.c")
	for scenario, function := range map[string]string{
		"spin": "spin", "churn": "churn", "lock": "lock_and_unlock", "pause": "idle",
		"read": "read_for_ever", "child": "read_for_ever",
	} {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			run := sweep(t, "--timeout", "2s", "--function", "fail", "--", program, scenario)
			hang := only(t, run, model.Hang)
			require.Equal(t, function, rig.OwnFunction(hang.Stack))
			require.InDelta(t, 2, hang.Seconds, 0)
			require.Equal(t, scenario == "child", run.ProcessesByID()[hang.Process].Parent != nil)
		})
	}
}
