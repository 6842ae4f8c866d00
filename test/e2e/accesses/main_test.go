// Package accesses tests --accesses and --access-log, by whichever source the machine has.
package accesses

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/testenv"
	"memtrack/test/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// sampling returns `collect run --accesses`, or skips the test if the kernel allows no source.
func sampling(t *testing.T, arguments ...string) rig.Command {
	t.Helper()
	testenv.PerfEvents(t)
	return rig.Collect(t, append([]string{"--accesses"}, arguments...)...)
}

func accessesOf(t *testing.T, result rig.Result) *model.Accesses {
	t.Helper()
	require.Equal(t, 0, result.Status, result.Stderr)
	require.Empty(t, result.Report.Warnings)
	var sum uint64
	for _, entry := range result.Report.Accesses.Entries {
		sum += entry.Samples()
	}
	require.Equal(t, result.Report.Accesses.Samples, sum)
	require.NotZero(t, sum, result.Stderr)
	return result.Report.Accesses
}

// name gives "heap struct node.next" or "static table".
func name(entry model.Access) string {
	return strings.TrimSuffix(string(entry.Location)+" "+cmp.Or(entry.Symbol, entry.Type)+"."+entry.Member, ".")
}

func byName(accesses *model.Accesses) map[string]model.Access {
	sums := map[string]model.Access{}
	for _, entry := range accesses.Entries {
		sum := sums[name(entry)]
		entry.Loads, entry.Stores = entry.Loads+sum.Loads, entry.Stores+sum.Stores
		sums[name(entry)] = entry
	}
	return sums
}

// requireShares allows each share to be off by ten points.
func requireShares(t *testing.T, result rig.Result, want map[string]float64) {
	t.Helper()
	accesses := accessesOf(t, result)
	for data, share := range want {
		entry := byName(accesses)[data]
		require.NotZero(t, entry.Samples(), "%s in %s", data, result.Stderr)
		require.InDelta(t, share, 100*float64(entry.Samples())/float64(accesses.Samples), 10, "%s in %s", data, result.Stderr)
	}
}
