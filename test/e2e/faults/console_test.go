package faults

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"memtrack/test/e2e/rig"
)

func TestAListenerThatCannotPrintHoldsNoProgramUp(t *testing.T) {
	directory, program := rig.Directory(t), rig.Compile(t, "leaks/lost_list_and_tree.c")
	rig.Command{Argv: []string{"sh", "-c", `"$0" listen 2>&1 | sleep 1000`, rig.Product("collect")}, Dir: directory}.Start(t)
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(directory, "memtrack", "collect.sock"))
		return err == nil
	}, rig.Timeout, time.Millisecond)
	// Each report takes about 8 KiB of the pipe's 64.
	for range 14 {
		result := rig.Command{Argv: []string{program}, Dir: directory, Env: []string{"LD_PRELOAD=" + rig.Library()}}.Run(t)
		require.Equal(t, 23, result.Status)
	}
}
