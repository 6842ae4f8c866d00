// Package inventory tests that the books of a process's memory balance, and that they fail to when they should.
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

// booksOf returns the inventory of a report's last process, having checked what holds of every inventory.
func booksOf(t *testing.T, result rig.Result) *model.Inventory {
	t.Helper()
	require.Zero(t, result.Status, result.Stderr)
	require.NotNil(t, result.Report, result.Stderr)
	books := result.Report.Processes[len(result.Report.Processes)-1].Inventory
	require.NotNil(t, books, result.Stderr)
	var mapped, resident uint64
	for _, row := range books.Mappings {
		mapped, resident = mapped+row.MappedBytes, resident+*row.ResidentBytes
	}
	require.Equal(t, *books.VMSizeBytes, mapped, result.Stderr)
	// Most kernels keep VmRSS only roughly, in a counter for each processor or thread.
	require.InDelta(t, *books.VMRSSBytes, resident, float64(resident/20+uint64(runtime.NumCPU()+4)*mib), result.Stderr)
	if books.UnaccountedBytes != nil {
		require.EqualValues(t, books.SystemBytes, int64(books.LiveBytes+*books.SlopBytes+*books.FreeBytes)+*books.UnaccountedBytes)
	}
	return books
}

func requireBalanced(t *testing.T, books *model.Inventory) {
	t.Helper()
	require.Empty(t, books.Unclaimed)
	require.Equal(t, new(int64(0)), books.UnaccountedBytes)
	require.Empty(t, books.Notes)
}

func row(books *model.Inventory, use model.MemoryUse) model.MemoryRow {
	return books.Mappings[slices.IndexFunc(books.Mappings, func(row model.MemoryRow) bool { return row.Use == use })]
}

// said returns the first figure that a test program printed under a name.
func said(t *testing.T, result rig.Result, name string) uint64 {
	t.Helper()
	words := strings.Fields(result.Stdout)
	require.Contains(t, words, name)
	value, err := strconv.ParseUint(words[slices.Index(words, name)+1], 10, 64)
	require.NoError(t, err)
	return value
}

// caller names the function that called the allocator.
func caller(site model.WastefulSite) string { return rig.Unqualified(site.Stack[1].Function) }
