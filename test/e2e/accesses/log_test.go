package accesses

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestTheLogHasALineForEachSampleWithBothStacks(t *testing.T) {
	log := filepath.Join(rig.Directory(t), "accesses.jsonl")
	result := sampling(t, "--access-log", log, rig.Compile(t, "accesses/scenes.c", "-O2", "-fno-optimize-sibling-calls"), "reuse").Run(t)
	accesses := accessesOf(t, result)
	text, err := os.ReadFile(log)
	require.NoError(t, err)

	var lines, apples uint64
	for line := range strings.Lines(string(text)) {
		var sample struct {
			Version, PID         int
			Source               model.AccessSource
			Access, Type, Member string
			Inferred             bool
			Address              model.Address
			Block                struct {
				Address model.Address
				Size    uint64
			}
			Stack           []model.Frame
			AllocationStack []model.Frame `json:"allocation_stack"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &sample))
		require.Equal(t, []any{1, accesses.Source, result.Report.Processes[0].PID}, []any{sample.Version, sample.Source, sample.PID})
		lines++
		if sample.Type != "struct apple" || sample.Inferred {
			continue
		}
		apples++
		require.Equal(t, []string{"load", "pips", "reuse"}, []string{sample.Access, sample.Member, rig.OwnFunction(sample.AllocationStack)})
		require.Less(t, uint64(sample.Address-sample.Block.Address), sample.Block.Size)
		require.True(t, slices.ContainsFunc(sample.Stack, func(frame model.Frame) bool { return frame.Function == "main" }), line)
	}
	require.Equal(t, accesses.Samples, lines)
	require.NotZero(t, apples)
}

func TestALogThatCannotBeWrittenFailsTheRun(t *testing.T) {
	program := rig.Compile(t, "accesses/scenes.c")
	for path, cause := range map[string]string{"/nonexistent/log": "no such file", "/dev/full": "no space left"} {
		result := sampling(t, "--access-log", path, program, "execed").Run(t)
		require.Equal(t, 125, result.Status, result.Stderr)
		require.Regexp(t, "--access-log: .*"+cause, result.Stderr)
	}
}
