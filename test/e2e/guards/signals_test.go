// Package guards tests what happens when the heap is guarded and a program makes a bad access.
package guards

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// counted returns the bad accesses that fail a run.
func counted(t *testing.T, result rig.Result) (defects []model.Defect) {
	t.Helper()
	require.NotNil(t, result.Report, result.Stderr)
	for _, d := range result.Report.Defects {
		if d.Gating && d.Check() == model.CheckAccesses {
			defects = append(defects, d)
		}
	}
	return defects
}

func TestAProgramSeesItsSignalsAsItDoesNatively(t *testing.T) {
	program := rig.Compile(t, "guards/signals.c", "-lrt")
	source := rig.ReadFile(t, rig.Repository("test", "c", "guards", "signals.c"))
	cases := regexp.MustCompile(`CASE\((\w+)\)`).FindAllStringSubmatch(source[strings.Index(source, "int main("):], -1)
	require.NotEmpty(t, cases)
	for _, match := range cases {
		name := match[1]
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			native := rig.Command{Argv: []string{program, name}}.Run(t)
			require.NotEqual(t, 2, native.Status)
			result := rig.Collect(t, "--fail-on", "bad-access", program, name).Run(t)
			assert.Equal(t, native.Stdout, result.Stdout)
			var found, want []string
			for _, d := range counted(t, result) {
				found = append(found, string(d.Kind)+" in "+d.Stack[0].Function)
			}
			if strings.HasPrefix(name, "stale") {
				want = []string{"use-after-free in read_stale"}
			} else if strings.HasPrefix(name, "wild") {
				want = []string{"wild-access in touch"}
			}
			assert.Equal(t, want, found, result.Stderr)
			if native.Signal != 0 {
				assert.Equal(t, native.Signal, result.Signal)
			} else if want == nil {
				assert.Zero(t, result.Status, result.Stderr)
			}
		})
	}
}
