// Package inventory tests that the inventory accounts for all of a process's memory, and says so when it cannot.
package inventory

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const mib = 1 << 20

// atExit runs a program under `collect run --inventory`, with any flags before it.
func atExit(t *testing.T, arguments ...string) rig.Command {
	return rig.Collect(t, append([]string{"--inventory", "--fail-on", "none"}, arguments...)...)
}

// inventoryOf returns the inventory of a report's last process, after checking the sums that every inventory must keep.
func inventoryOf(t *testing.T, result rig.Result) *model.Inventory {
	t.Helper()
	require.Zero(t, result.Status, result.Stderr)
	require.NotNil(t, result.Report, result.Stderr)
	inventory := result.Report.Processes[len(result.Report.Processes)-1].Inventory
	require.NotNil(t, inventory, result.Stderr)
	var mapped, resident uint64
	for _, row := range inventory.Mappings {
		mapped, resident = mapped+row.MappedBytes, resident+*row.ResidentBytes
	}
	require.Equal(t, *inventory.VMSizeBytes, mapped, result.Stderr)
	// Most kernels keep VmRSS only roughly, in a counter for each processor or thread.
	require.InDelta(t, *inventory.VMRSSBytes, resident, float64(resident/20+uint64(runtime.NumCPU()+4)*mib), result.Stderr)
	if inventory.UnaccountedBytes != nil {
		require.EqualValues(t, inventory.SystemBytes, int64(inventory.LiveBytes+*inventory.SlopBytes+*inventory.FreeBytes)+*inventory.UnaccountedBytes)
	}
	return inventory
}

func requireBalanced(t *testing.T, inventory *model.Inventory) {
	t.Helper()
	require.Empty(t, inventory.Unclaimed)
	require.Equal(t, new(int64(0)), inventory.UnaccountedBytes)
	require.Empty(t, inventory.Notes)
}

func row(inventory *model.Inventory, use model.MemoryUse) model.MemoryRow {
	return inventory.Mappings[slices.IndexFunc(inventory.Mappings, func(row model.MemoryRow) bool { return row.Use == use })]
}

// printed returns the first figure that a test program printed under a name.
func printed(t *testing.T, result rig.Result, name string) uint64 {
	t.Helper()
	words := strings.Fields(result.Stdout)
	require.Contains(t, words, name)
	value, err := strconv.ParseUint(words[slices.Index(words, name)+1], 10, 64)
	require.NoError(t, err)
	return value
}

// caller names the function that called the allocator.
func caller(site model.WastefulSite) string { return rig.Unqualified(site.Stack[1].Function) }
