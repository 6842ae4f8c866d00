package stage

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func gVisor(state string) []string {
	wrapper := []string{"runsc", "--network=none", "--ignore-cgroups", "--root=" + state}
	if os.Geteuid() != 0 {
		wrapper = append(wrapper, "--rootless")
	}
	return append(wrapper, "do")
}

var gVisorStarts = sync.OnceValue(func() bool {
	state, err := os.MkdirTemp("", "runsc")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(state) }()
	wrapper := gVisor(state)
	return exec.Command(wrapper[0], append(wrapper[1:], "true")...).Run() == nil
})

// RunUnderGVisor runs the whole of a command in a sandbox of gVisor's, without a network.
func RunUnderGVisor(t testing.TB, c rig.Command) rig.Result {
	t.Helper()
	testenv.Program(t, "runsc")
	if !gVisorStarts() {
		testenv.Missing(t, "the right to start a sandbox with runsc")
	}
	// What the sandbox writes to files stays in it, so the report comes out after the program's own output.
	const separator = "=== report ==="
	script := `"$@"; status=$?; printf '` + separator + `'; cat "$0"; exit $status`
	path := c.Report
	c.Report = ""
	result := Within(c, slices.Concat(gVisor(rig.Directory(t)), []string{"sh", "-c", script, path})...).Run(t)
	var report string
	result.Stdout, report, _ = strings.Cut(result.Stdout, separator)
	if report != "" {
		result.Report = rig.ReadReport(t, rig.WriteFile(t, path, report, 0o644))
	}
	return result
}
